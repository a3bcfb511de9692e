"""A recording that has lost its goal never gets a wrong one."""

import shutil

import numpy as np
import pytest
import zarr

from heeler import herding

GOAL = (120, 130)


def save_without_metadata(directory, count=1, policy="expert", **options):
    herding.save_demos(herding.play_episodes(policy, count, **options), directory)
    for file in directory.glob("*/meta.json"):
        file.unlink()
    return directory


def test_missing_goal_file_raises_if_sibling_has_one(tmp_path):
    save_without_metadata(tmp_path, 2)
    (tmp_path / "2/target_pos.csv").unlink()
    with pytest.raises(ValueError, match=r"2.target_pos\.csv is missing, though other episodes"):
        herding.load_demos(tmp_path)


@pytest.mark.parametrize("step_limit", [3, 900])
def test_missing_goal_file_raises_if_positions_indicate_another_goal(tmp_path, step_limit):
    save_without_metadata(tmp_path, goal=GOAL, step_limit=step_limit)
    (tmp_path / "1/target_pos.csv").unlink()
    with pytest.raises(ValueError, match=r"target_pos\.csv is missing.*load_demos\(goal=\)"):
        herding.load_demos(tmp_path)
    assert tuple(herding.load_demos(tmp_path, goal=GOAL)[0].goal) == GOAL


@pytest.mark.parametrize("step_limit", [3, 900])
def test_default_goal_is_used_if_positions_fit_it(tmp_path, step_limit):
    save_without_metadata(tmp_path, step_limit=step_limit)
    (tmp_path / "1/target_pos.csv").unlink()
    assert herding.load_demos(tmp_path)[0].goal.tolist() == [0, 149]


@pytest.mark.parametrize(
    "options", [{"goal": (140, 140)}, {"goal": (10, 140)}, {"field_size": 160}], ids=str
)
def test_dog_start_does_not_confirm_the_goal_of_a_herded_flock(tmp_path, options):
    save_without_metadata(tmp_path, 4, dog_area=(0, 145, 4, 149), **options)
    for directory in tmp_path.glob("[0-9]*"):
        (directory / "target_pos.csv").unlink()
        with pytest.raises(ValueError, match=r"target_pos\.csv is missing.*goal="):
            herding.load_demos(directory)


def test_seven_column_layout_rejects_a_contradicted_default_goal(tmp_path):
    save_without_metadata(tmp_path, goal=GOAL)
    (tmp_path / "1/target_pos.csv").unlink()
    dogs = np.loadtxt(tmp_path / "1/pos.csv", delimiter=",")
    np.savetxt(tmp_path / "1/pos.csv", np.pad(dogs, ((0, 0), (0, 5))), delimiter=",")
    with pytest.raises(ValueError, match="do not confirm the default goal"):
        herding.load_demos(tmp_path)


@pytest.mark.parametrize("num_dogs", [2, 3, 4])
def test_several_dogs_are_not_read_as_the_older_layout(tmp_path, num_dogs):
    options = {"num_dogs": num_dogs, "dog_area": (0, 145, 4, 149), "step_limit": 20}
    save_without_metadata(tmp_path, policy="strombom", noise=0, **options)
    (tmp_path / "1/target_pos.csv").unlink()
    if num_dogs > 2:  # Row numbers make 7 or 9 columns.
        dogs = np.loadtxt(tmp_path / "1/pos.csv", delimiter=",")
        np.savetxt(tmp_path / "1/pos.csv", np.c_[np.arange(len(dogs)), dogs], delimiter=",")
    with pytest.raises(ValueError, match="not in the older layout"):
        herding.load_demos(tmp_path)


@pytest.mark.parametrize("lost", ["array", "metadata", "chunk"])
def test_buffer_that_lost_its_goal_raises(tmp_path, lost):
    (episode,) = herding.play_episodes("expert", goal=GOAL)
    group, rows = zarr.open_group(tmp_path, mode="w", zarr_format=2), len(episode.dogs)
    group.create_array("data/pos", data=episode.dogs.reshape(rows, -1))
    group.create_array("data/sheep_pos", data=episode.sheep.reshape(rows, -1))
    group.create_array("data/goal", data=np.tile(episode.goal, (rows, 1)))
    group.create_array("meta/episode_ends", data=np.array([rows]))
    if lost == "array":
        shutil.rmtree(tmp_path / "data/goal")
    else:
        (tmp_path / "data/goal" / {"metadata": ".zarray", "chunk": "0.0"}[lost]).unlink()
    with pytest.raises(ValueError, match=r"data/goal .*is missing"):
        herding.load_demos(tmp_path)


def test_buffer_with_omitted_goal_at_the_origin_loads(tmp_path):
    (episode,) = herding.play_episodes("expert", goal=(0, 0))
    group, rows = zarr.open_group(tmp_path, mode="w", zarr_format=2), len(episode.dogs)
    group.create_array("data/pos", data=episode.dogs.reshape(rows, -1))
    group.create_array("data/sheep_pos", data=episode.sheep.reshape(rows, -1))
    group.create_array("data/goal", shape=(rows, 2), dtype=np.float32)
    group.create_array("meta/episode_ends", data=np.array([rows]))
    assert herding.load_demos(tmp_path)[0].goal.tolist() == [0, 0]
