import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr
from PIL import Image

from heeler import herding, learning
from heeler.herding.frames import with_frames


def foreign_buffer(path, ends, **arrays):
    group = zarr.open_group(path, mode="w", zarr_format=2)
    for name, rows in arrays.items():
        group.create_array(f"data/{name}", data=np.asarray(rows))
    group.create_array("meta/episode_ends", data=np.array(ends))
    return path


def test_mixed_games_go_to_a_buffer_and_back_whole(heeler):
    kinds = [{"num_sheep": 2}, {"num_dogs": 2, "step_limit": 5}, {"random_goal": True}]
    games = [with_frames(*herding.play_episodes("expert", **{"step_limit": 3} | k)) for k in kinds]
    herding.save_demos(games, "games")
    heeler("herd convert games games.zarr")
    group = zarr.open_group("games.zarr", mode="r")
    assert group.metadata.zarr_format == 2
    assert group["meta/episode_ends"][:].tolist() == [4, 10, 14]
    shapes = {name: array.shape[1:] for name, array in group["data"].arrays()}
    assert shapes == {
        "pos": (4,),
        "sheep_pos": (10,),
        "goal": (2,),
        "action": (4,),
        "img": (180, 180, 3),
    }
    np.testing.assert_array_equal(group["data/action"][4:9], games[1].actions)

    back = Path(heeler("herd convert games.zarr --json")["out"])
    for file in (each for each in Path("games").rglob("*") if each.is_file()):
        assert (back / file.relative_to("games")).read_bytes() == file.read_bytes()
    assert "already exists" in heeler("herd convert games games.zarr", status=2)
    shutil.rmtree("games/2/img")
    assert "--no-frames" in heeler("herd convert games other.zarr", status=2)
    assert not Path("other.zarr").exists()


def test_the_originals_buffer_loads_and_trains_also_zipped(heeler):
    rows = np.random.default_rng(0).uniform(0, 150, (9, 14))
    foreign_buffer("a.zarr", [4, 9], pos=rows[:, :2], sheep_pos=rows[:, 2:12], goal=rows[:, 12:])
    shutil.make_archive("a.zarr", "zip", "a.zarr")
    for name in ("a.zarr", "a.zarr.zip"):
        game = herding.load_demos(name)[1]
        np.testing.assert_allclose(game.sheep.reshape(5, 10), rows[4:, 2:12], rtol=1e-6)
    assert heeler("herd train a.zarr --steps 2 --rollouts 0 --json")["steps"] == 2


@pytest.mark.parametrize(
    ("observe", "seen"), [("", (2, 7)), ("--observe b", (2, 4)), ("--observe img", (2, 20, 12, 1))]
)
def test_a_buffer_of_any_task_trains(heeler, observe, seen):
    shapes = {"a": (3,), "b": (2, 2), "img": (20, 12, 1), "action": (5,)}
    rng = np.random.default_rng(0)
    foreign_buffer(
        "a.zarr", [4, 9], **{key: rng.random((9, *each)) for key, each in shapes.items()}
    )
    heeler(f"herd train --data a.zarr --steps 2 --out run {observe}")
    assert learning.ChunkPlayer(learning.DiffusionModel.load("run"))(np.zeros(seen)).shape == (2, 5)


@pytest.mark.parametrize(
    ("ends", "arrays", "message"),
    [
        ([2, 5], {}, "each of the 5 steps"),
        ([3, 3, 4], {}, "must rise"),
        ([4], {"pos": np.zeros((4, 3))}, "not pairs"),
        ([4], {"pos": [[0, 0], [0, 0], [0, np.nan], [0, 0]]}, "row 2 of data/pos is NaN"),
    ],
)
def test_a_bad_buffer_is_named(tmp_path, ends, arrays, message):
    good = {"pos": np.zeros((4, 2)), "sheep_pos": np.ones((4, 2))}
    with pytest.raises(ValueError, match=message):
        herding.load_demos(foreign_buffer(tmp_path / "a.zarr", ends, **good | arrays))


def test_a_damaged_buffer_or_a_missing_extra_is_named(heeler, monkeypatch):
    foreign_buffer("a.zarr", [4], pos=np.ones((4, 2)), sheep_pos=np.ones((4, 2)))
    Path("a.zarr/data/pos/0.0").write_bytes(b"junk")
    assert "damaged" in heeler("herd convert a.zarr", status=2)
    monkeypatch.setitem(sys.modules, "zarr", None)
    assert '".[zarr]"' in heeler("herd convert a.zarr", status=2)


def test_the_originals_frames_are_moved_to_their_rows(tmp_path):
    folder = herding.save_demos(herding.play_episodes("expert", step_limit=3), tmp_path) / "1/img"
    folder.mkdir()
    for number in range(1, 5):
        Image.new("RGB", (4, 4), (number, 0, 0)).save(folder / f"{number}.bmp")
    (game,) = herding.load_demos(tmp_path)
    assert game.frames[:, 0, 0, 0].tolist() == [2, 3, 4, 4]
    (folder / "3.bmp").unlink()
    with pytest.raises(ValueError, match=r"3\.bmp is missing"):
        _ = game.frames


def test_a_buffer_of_format_1_opens():
    stored = Path(__file__).parents[1] / "stored"
    (game,), (same,) = (herding.load_demos(stored / n) for n in ("buffer-v1.zarr", "recording-v1"))
    np.testing.assert_array_equal(game.observations, same.observations)
    assert game.meta == same.meta
