import collections
import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from heeler import pursuit
from heeler.pursuit.city import SHIPPED
from tests.reference import pursuit as reference


def test_level_0_takes_shortest_routes_and_breaks_ties_evenly(noisy_city):
    city = noisy_city((13, 17), 6)
    exact = reference.Map(city.text)
    envs = gym.make_vec(
        "heeler/Pursuit-v0", 300, map=city, autoreset_mode="disabled", terminate_on_win=False
    )
    envs.reset(seed=0)
    lengths = [
        exact.distances("evader", tuple(s["goal"]))[tuple(s["evader"])] for s in envs.get_state()
    ]
    arrived = np.array([envs.step(np.zeros((300, 2), int))[4]["escaped"] for _ in range(60)])
    assert (arrived.argmax(axis=0) + 1).tolist() == lengths

    envs = gym.make_vec("heeler/Pursuit-v0", 4000, map=np.zeros((9, 9)), starts=[[(0, 0), (8, 8)]])
    envs.reset(seed=0)
    for _ in range(2):
        envs.step(np.zeros((4000, 2), int))
    assert np.bincount(envs.get_state()["evader"][:, 0]) / 4000 == pytest.approx(
        [0.25, 0.5, 0.25], abs=0.03
    )


def test_the_random_players_use_all_moves_evenly():
    observations = pursuit.Games(5000).reset(seed=0)[0]
    team = pursuit.load_team("random")(observations["scout"])
    evader = pursuit.load_evader("random")(observations["evader"])
    for actions, count in ((team[:, 0], 13), (team[:, 1], 5), (evader, 5)):
        assert np.bincount(actions) / 5000 == pytest.approx([1 / count] * count, abs=0.02)


def test_the_scripted_team_is_a_serious_baseline_on_any_map():
    maps = [pursuit.generate_city(25, 11), pursuit.generate_city((18, 30), 12)]
    rates = [
        pursuit.evaluate(team, episodes=600, map=maps).capture_rate
        for team in ("random", "scripted")
    ]
    assert rates[1] > max(0.5, 2 * rates[0])
    large = pursuit.generate_city(80, 13)
    rates = [
        pursuit.evaluate(team, episodes=100, map=large).capture_rate
        for team in ("random", "scripted")
    ]
    assert rates[1] > rates[0] + 0.15


def test_the_shipped_ladder_is_real_and_adapting_pays():
    levels = ["level0", "level1", "level2"]
    teams = [*levels, "adaptive", "switcher", "generalist"]
    table = pursuit.evaluate_all(teams, episodes=500, seed=31, starts="random")
    rates = {
        team: np.array([cell.capture_rate for cell in row])
        for team, row in table.rows("random").items()
    }
    for k in (0, 1):
        assert (
            rates[levels[k]][k] - 0.1 > rates[levels[k]][k + 1] < rates[levels[k + 1]][k + 1] - 0.1
        )
    best = max(rates[level].mean() for level in levels)
    assert rates["adaptive"].mean() > best + 0.03
    assert min(rates["switcher"].mean(), rates["generalist"].mean()) > best + 0.08
    assert table.accuracy["online"].summary()["final_accuracy"] > 0.7


def test_a_policy_in_a_loop_of_ones_own_plays_as_well_as_in_evaluate():
    games = pursuit.Games(400)
    team, evader = pursuit.load_team("adaptive"), pursuit.load_evader("level1")
    observations, info = games.reset(seed=0)
    ends = collections.Counter()
    for _ in range(300):
        team.reset(info["first"])
        evader.reset(info["first"])
        scout, interceptor = team(observations["scout"]).T
        actions = {
            "scout": scout,
            "interceptor": interceptor,
            "evader": evader(observations["evader"]),
        }
        observations, _, terminated, truncated, info = games.step(actions)
        ends.update(info["captured"][terminated | truncated].tolist())
    expected = pursuit.evaluate("adaptive", "level1", 1000).capture_rate
    assert ends[True] / ends.total() == pytest.approx(expected, abs=0.08)


class Counting:
    """Waits for three steps of each game, and then takes a shortest route."""

    ages = 0

    def reset(self, mask):
        self.ages = 0 if mask is None else np.where(mask, 0, self.ages)

    def __call__(self, observations):
        self.ages = self.ages + 1
        return (pursuit.fields(observations, "evader")["nearer"].argmax(1) + 1) * (self.ages > 3)


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_a_users_opponent_is_reset_with_each_game_also_in_a_mixture(mode):
    envs = gym.make_vec(
        "heeler/Pursuit-v0",
        400,
        evader=[(Counting, 3), ("level0", 1)],
        autoreset_mode=mode,
        starts=[[(0, 0), (0, 4)]],
    )
    envs.reset(seed=0)
    lengths, ages = collections.Counter(), np.zeros(400, int)
    for _ in range(60):
        _, _, terminated, _, info = envs.step(np.zeros((400, 2), int))
        lengths.update((ages + 1)[terminated].tolist())
        ages = np.where(info["first"], 0, ages + 1)
    assert lengths.keys() == {4, 7}
    assert lengths[7] / lengths.total() == pytest.approx(0.75, abs=0.05)


def test_a_users_policy_can_play_batches_of_several_sizes():
    assert pursuit.evaluate("random", Counting(), 2100).steps.min() > 3


def test_a_users_bad_actions_are_named():
    with pytest.raises(ValueError, match="must return its actions alone, not None"):
        pursuit.evaluate(lambda observations: None, episodes=5)
    with pytest.raises(ValueError, match=r"team's policy must have shape \(5, 2\), not \(5,\)"):
        pursuit.evaluate(lambda observations: np.zeros(len(observations)), episodes=5)
    with pytest.raises(ValueError, match="evader's action in world 0 must be from 0 to 4, not 9"):
        pursuit.evaluate("random", lambda observations: np.full(len(observations), 9), 5)


def test_an_evaluation_depends_on_its_seed_alone():
    few = pursuit.evaluate("adaptive", "level2", 70, seed=4, num_threads=1)
    many = pursuit.evaluate("adaptive", "level2", 2100, seed=4, num_threads=2)
    assert np.array_equal(few.steps, many.steps[:70])
    assert not np.array_equal(many.steps[:52], many.steps[2048:])
    assert not np.array_equal(few.steps, pursuit.evaluate("adaptive", "level2", 70, seed=5).steps)


def test_the_figures_of_a_known_game():
    def still(observations):
        return np.zeros((len(observations), 2))

    # The evader passes along the top of the scout's square, which is in columns 6 to 14.
    options = {
        "map": np.zeros((21, 21)),
        "starts": [[(6, 0), (6, 20)]],
        "pursuer_starts": [(10, 10)],
    }
    result = pursuit.evaluate(still, episodes=9, interceptor_view=(1, 1), **options)
    assert (result.escape_rate, result.seen_rate, result.mean_first_sight) == (1, 1, 6)
    assert result.time_in_view == pytest.approx(9 / 21)
    summary = pursuit.evaluate(still, episodes=9, step_limit=3, **options).summary()
    assert (summary["draw_count"], summary["first_sight"]) == (9, None)


def test_weights_that_do_not_fit_are_named(tmp_path):
    with pytest.raises(ValueError, match="weights of the evader, not the team"):
        pursuit.load_team(SHIPPED / "evader1.safetensors")
    shutil.copy(SHIPPED / "adaptive.safetensors", tmp_path)
    with pytest.raises(ValueError, match=r"team0\.safetensors is missing"):
        pursuit.load_team(tmp_path / "adaptive.safetensors")
    (tmp_path / "cut.safetensors").write_bytes((SHIPPED / "team0.safetensors").read_bytes()[:9000])
    with pytest.raises(ValueError, match="truncated"):
        pursuit.load_team(tmp_path / "cut.safetensors")


def test_a_trained_opponent_loads_no_heavy_library():
    code = """
import sys, gymnasium, heeler
envs = gymnasium.make_vec("heeler/Evasion-v0", 2, team="adaptive")
envs.reset()
envs.step([0, 0])
print(sorted({"torch", "pygame", "pandas", "matplotlib"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
