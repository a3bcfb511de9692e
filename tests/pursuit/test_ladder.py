import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from heeler import pursuit
from heeler.learning import train_ppo

STAGES = ["team0", "evader1", "team1", "adaptive", "switcher", "generalist"]
STORED = Path(__file__).parents[1] / "stored"


def test_the_stages_are_there_for_any_level():
    names = [stage.name for stage in pursuit.LadderConfig(levels=3).stages()]
    assert names == [
        "team0",
        "evader1",
        "team1",
        "evader2",
        "team2",
        "evader3",
        "team3",
        *STAGES[3:],
    ]
    assert [stage.name for stage in pursuit.LadderConfig(levels=0).stages()] == ["team0"]


def test_a_small_ladder_learns(tmp_path):
    options = {"steps": 150_000, "worlds": 128, "width": 64, "levels": 1, "horizon": 8}
    run = pursuit.train(tmp_path, map=pursuit.generate_city(18, 2), learning_rate=0.02, **options)
    table = pursuit.evaluate_all(
        ["random", "level0", "level1"], episodes=600, run=run.folder, starts="random"
    )
    random, first, second = (
        [c.capture_rate for c in table.rows("random")[team]] for team in table.teams
    )
    assert first[0] > random[0] + 0.15
    assert first[1] < first[0] - 0.1
    assert second[1] > first[1] + 0.03
    assert run.logs["adaptive"][-1]["accuracy"] > 0.5


def test_a_run_ends_the_same_whenever_it_is_killed(tiny_run, tmp_path):
    folder, city, options = tiny_run
    for limit in range(1000, 16_000, 1400):

        def kill(done, total, limit=limit):
            if done > limit:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            pursuit.train(tmp_path, resume=True, progress=kill, map=city, **options)
    run = pursuit.train(tmp_path, resume=True)
    assert list(run.logs) == STAGES
    for name in STAGES:
        assert (tmp_path / f"{name}.safetensors").read_bytes() == (
            folder / f"{name}.safetensors"
        ).read_bytes()


def test_a_run_is_not_overwritten_or_changed(tiny_run):
    folder = tiny_run[0]
    with pytest.raises(ValueError, match="resume it, or choose a new folder"):
        pursuit.train(folder)
    for options in ({"levels": 2}, {"map": "city"}, {"capture_range": 2}):
        with pytest.raises(ValueError, match=f"cannot resume with {next(iter(options))}="):
            pursuit.train(folder, resume=True, **options)
    with pytest.raises(ValueError, match="trains the whole ladder"):
        pursuit.train_response("evader", "random", folder, resume=True)


def test_a_mistake_leaves_no_folder(tmp_path):
    for options in (
        {"map": np.ones((9, 9))},
        {"device": "abacus"},
        {"step": 5},
        {"horizon": 10**5},
    ):
        with pytest.raises(
            ValueError, match=r"no room|no device|did you mean 'steps'|over the limit"
        ):
            pursuit.train(tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_run_brings_its_own_map_and_players(tiny_run, tmp_path):
    folder, city, _ = tiny_run
    moved = shutil.copytree(folder, tmp_path / "moved", ignore=shutil.ignore_patterns("stages"))
    assert gym.make_vec("heeler/Evasion-v0", 2, team="switcher", run=moved).config.cities == (city,)
    by_name = pursuit.evaluate("generalist", "level1", 50, run=moved)
    assert np.array_equal(by_name.steps, pursuit.evaluate(moved, moved, 50, map=city).steps)
    with pytest.raises(ValueError, match=r"do not fit the shipped city.*12 by 14"):
        pursuit.evaluate(moved, map="city")
    with pytest.raises(ValueError, match="not trained on the shipped city: give their run"):
        pursuit.evaluate(moved)
    with pytest.raises(ValueError, match="unknown team 'level2'"):
        pursuit.evaluate("level2", run=moved)


def test_weights_play_a_map_alike_in_any_list_of_maps(tmp_path):
    maps = [pursuit.generate_city(12, seed) for seed in range(3)]
    train_ppo(
        gym.make_vec("heeler/Evasion-v0", 8, map=maps), tmp_path, steps=2000, learning_rate=0.1
    )
    envs = gym.make_vec("heeler/Pursuit-v0", 400, evader=tmp_path, map=maps)
    alone = gym.make_vec("heeler/Pursuit-v0", 400, evader=tmp_path, map=maps[2])
    envs.reset(seed=0)
    chosen = (state := envs.get_state())["map"] == 2
    state["map"] = 0
    alone.reset(seed=0)
    alone.set_state(state[chosen], chosen)
    for each in (envs, alone):
        each.step(np.zeros((400, 2), int))
    assert np.array_equal(envs.get_state(chosen)["opponent"], alone.get_state(chosen)["opponent"])


def test_a_response_resumes_against_its_own_opponent_only(tmp_path):
    pursuit.train_response("evader", "level0", tmp_path, steps=1, worlds=2)
    assert pursuit.train_response("evader", "level0", tmp_path, resume=True).logs["evader"]
    with pytest.raises(ValueError, match="trains the evader against the weights"):
        pursuit.train_response("evader", "level1", tmp_path, resume=True)


def test_a_fresh_evader_learns_to_exploit_a_team(tmp_path):
    run = pursuit.train_response("evader", "level0", tmp_path, steps=300_000, worlds=256, width=64)
    assert (
        pursuit.evaluate("level0", run.folder, 500).escape_rate
        > pursuit.evaluate("level0", "level0", 500).escape_rate + 0.1
    )


def test_a_run_of_format_version_1_plays_and_resumes(tmp_path):
    folder = shutil.copytree(STORED / "pursuit-run-v1", tmp_path / "run")
    result = pursuit.evaluate("adaptive", "level1", 200, run=folder)
    assert (int(result.captured.sum()), int(result.steps.sum())) == (38, 8376)
    assert pursuit.train(folder, resume=True).logs["generalist"][-1]["steps"] == 4096
