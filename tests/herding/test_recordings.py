import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from heeler import herding

DOGS = [[1.5, -2], [4.5, 2], [5.5, 2]]
SHEEP = [[10, 20.25, 30, 40], [11, 21, 31, 41], [12, 22, 32, 42]]
STORED = Path(__file__).parents[1] / "stored"


def csv(rows, separator=",", decimal=".", quote=""):
    cells = ([quote + str(value).replace(".", decimal) + quote for value in row] for row in rows)
    return "".join(separator.join(row) + "\n" for row in cells)


def write_game(folder, spell=csv, **files):
    folder.mkdir(parents=True)
    texts = {"pos": spell(DOGS), "sheep_pos": spell(SHEEP), "target_pos": spell([[7.5, 8]])} | files
    for name, text in texts.items():
        if text is not None:
            (folder / f"{name}.csv").write_text(text, encoding="utf-8", newline="")
    return folder


def test_a_collected_game_replays_from_its_seed_and_actions(tmp_path):
    made = herding.collect(tmp_path, 11, seed=4, num_dogs=2, dog_speed=(1.5, 2.5))
    episodes = herding.load_demos(tmp_path)
    assert (made.wins, made.steps) == (11, sum(episode.steps for episode in episodes))
    episode = episodes[9]
    assert episode.meta["seed"] == json.loads((tmp_path / "10/meta.json").read_text())["seed"]
    assert episode.meta["player"] == "scripted expert"
    env = herding.HerdingEnv(episode.config)
    observation, _ = env.reset(seed=episode.meta["seed"])
    np.testing.assert_array_equal(observation[4:-2], episode.sheep[0].ravel())
    for action in episode.actions[:40]:
        observation = env.step(action)[0]
    np.testing.assert_allclose(observation[:4], episode.dogs[40].ravel(), atol=1e-3)
    assert np.linalg.norm(episode.sheep[-1] - episode.goal, axis=1).max() <= 15


def test_saving_loses_no_bit(tmp_path):
    played = herding.play_episodes(herding.load_policy("expert"), episodes=2)
    for before, after in zip(
        played, herding.load_demos(herding.save_demos(played, tmp_path)), strict=True
    ):
        np.testing.assert_equal(vars(before) | {"source": after.source}, vars(after))


def test_demonstrations_and_evaluations_share_no_game(tmp_path):
    herding.collect(tmp_path, 20, seed=0, step_limit=1)
    played = herding.play_episodes(herding.load_policy("expert"), episodes=20, seed=0)
    assert len({episode.meta["seed"] for episode in herding.load_demos(tmp_path) + played}) == 40


def test_the_original_games_diagonals_are_cut_to_one(tmp_path):
    (episode,) = herding.load_demos(write_game(tmp_path / "1"))
    np.testing.assert_allclose(episode.actions, [[0.6, 0.8], [0.5, 0]])
    assert episode.config.num_sheep == 2


@pytest.mark.parametrize(
    "spell",
    [
        lambda rows: csv(rows, ";", ","),
        lambda rows: csv(rows, "\t"),
        lambda rows: csv(rows, "  "),
        lambda rows: csv(rows, ", "),
        lambda rows: csv(rows, ",", ",", '"'),
        lambda rows: "\ufeff" + csv(rows).replace("\n", "\r\n"),
        lambda rows: "Game 3, first try\n\nX,Y\n" + csv(rows),
        lambda rows: "2 dogs\n" + csv(rows),
        lambda rows: "\n" + csv(rows).replace("\n", ",,\n,,,\n\n"),
        lambda rows: csv([range(len(rows[0])), *rows]),
        lambda rows: csv([["", *range(len(rows[0]))], *([i, *row] for i, row in enumerate(rows))]),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, spell):
    (episode,) = herding.load_demos(write_game(tmp_path / "1", spell))
    assert episode.dogs.reshape(3, 2).tolist() == DOGS
    assert episode.sheep.reshape(3, 4).tolist() == SHEEP
    assert episode.goal.tolist() == [7.5, 8]


@pytest.mark.parametrize(("columns", "goal"), [(4, [0, 149]), (7, [0, 149]), (9, [8, 9])])
def test_the_older_layout_has_one_dog(tmp_path, columns, goal):
    rows = [[*dog, *range(3, columns + 1)] for dog in DOGS]
    (episode,) = herding.load_demos(write_game(tmp_path / "1", pos=csv(rows), target_pos=None))
    assert (episode.dogs[:, 0].tolist(), episode.goal.tolist()) == (DOGS, goal)


def test_games_come_in_the_order_of_their_numbers(tmp_path):
    for number in (10, 2, 9):
        write_game(tmp_path / str(number), target_pos=f"{number},0")
    (tmp_path / "2/pos.csv").rename(tmp_path / "2/POS.CSV")
    write_game(tmp_path / ".partial-1-11", pos="")
    assert [episode.goal[0] for episode in herding.load_demos(tmp_path)] == [2, 9, 10]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"sheep_pos": None}, "sheep_pos.csv is missing"),
        ({"pos": ""}, "no rows of numbers"),
        ({"pos": "1,2\n3,4\n"}, "has 2 rows, but sheep_pos.csv has 3"),
        ({"pos": "x,y\n1,2\n\n3,oops\n5,6\n"}, "pos.csv, line 4: column 2"),
        ({"pos": "1,2\n3,4\n5\n"}, "line 3: column 2"),
        ({"pos": "#N/A,2\n3,4\n5,6\n"}, "line 1: column 1"),
        ({"pos": "NA,NA\n3,4\n5,6\n"}, "line 1: column 1"),
        ({"sheep_pos": "5,,7,\n" * 3}, "line 1: column 2"),
        ({"pos": "nan,2\n3,4\n5,6\n"}, "line 1: column 1"),
        ({"pos": "\n1,2\n3,4,5\n5,6\n"}, "line 3: more columns"),
        ({"pos": "1,2,3\n" * 3}, "not pairs"),
        ({"target_pos": "1,2\n3,4\n"}, "one x and one y"),
    ],
)
def test_a_broken_recording_is_named(tmp_path, files, message):
    with pytest.raises(ValueError, match=message):
        herding.load_demos(write_game(tmp_path / "1", **files))


def test_a_recording_of_format_1_opens_and_a_later_one_is_refused(tmp_path):
    (episode,) = herding.load_demos(STORED / "recording-v1")
    assert (episode.steps, episode.config.num_sheep, episode.meta["won"]) == (3, 2, False)
    shutil.copytree(STORED / "recording-v1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "1/meta.json").write_text('{"format_version": 2}')
    with pytest.raises(ValueError, match=r"format version 2.*upgrade heeler"):
        herding.load_demos(tmp_path)


@pytest.mark.parametrize("cut", [1, 5, 9, 14])
def test_a_last_row_that_is_cut_off_is_named(tmp_path, cut):
    herding.save_demos(herding.play_episodes("expert", step_limit=30), tmp_path)
    file = tmp_path / "1" / "sheep_pos.csv"
    text = file.read_text()
    file.write_text(text[:-1])
    assert herding.load_demos(tmp_path)[0].steps == 30
    file.write_text(text[: -1 - cut])
    with pytest.raises(ValueError, match=r"sheep_pos\.csv, line 31"):
        herding.load_demos(tmp_path)
    file.write_text("x,y\n" + "".join(text.splitlines(keepends=True)[:-cut]))
    with pytest.raises(ValueError, match=rf"sheep_pos\.csv ends at line {32 - cut},"):
        herding.load_demos(tmp_path)


def test_a_folder_of_folders_of_games_loads(tmp_path):
    for sheep in (10, 9):
        games = herding.play_episodes("expert", 2, step_limit=2, num_sheep=sheep)
        herding.save_demos(games, tmp_path / str(sheep))
    assert [game.sheep.shape[1] for game in herding.load_demos(tmp_path)] == [9, 9, 10, 10]


def test_damage_that_leaves_numbers_is_noticed(tmp_path):
    folder = herding.collect(tmp_path / "games.zarr", 1, num_dogs=2).folder / "1"
    np.savetxt(folder / "pos.csv", 1000 * np.loadtxt(folder / "pos.csv", delimiter=","), "%d", ",")
    with pytest.raises(ValueError, match=r"1: a dog moves .* decimal points"):
        herding.train(folder.parent, tmp_path / "run")
    (folder / "target_pos.csv").write_text("0.00000000,14")
    with pytest.raises(ValueError, match="line 1: the row seems cut off"):
        herding.load_demos(folder)
    for name in ("target_pos.csv", "meta.json"):
        (folder / name).unlink()
    with pytest.raises(ValueError, match=r"target_pos\.csv is missing"):
        herding.load_demos(folder)
