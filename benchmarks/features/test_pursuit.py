"""Each pursuit function at a small and a large size."""

import functools

import gymnasium as gym
import pytest

from heeler import pursuit

sized = pytest.mark.parametrize
SEED = 2027
city_of = functools.cache(lambda side: pursuit.generate_city(side, SEED))


@sized("side", [25, 1024])
@sized("work", ["generate_city", "load_map", "visible", "render"])
def test_maps(timed, tmp_path, work, side):
    (city := city_of(side)).save(path := tmp_path / "city.txt")
    if work == "render":
        (env := gym.make("heeler/Pursuit-v0", map=city, render_mode="rgb_array")).reset(seed=SEED)
        return timed(env.render)
    calls = {
        "generate_city": lambda: pursuit.generate_city(side, SEED),
        "load_map": lambda: pursuit.load_map(path),
        "visible": lambda: city.visible("scout", (side // 2, side // 2)),
    }
    return timed(calls[work])


@sized("worlds", [1, 4096])
@sized("work", ["load_team", "load_evader", "fields"])
def test_a_policys_call(timed, work, worlds):
    seen, _ = pursuit.Games(worlds).reset(seed=SEED)
    if work == "fields":
        return timed(lambda: pursuit.fields(seen["scout"], "team"))
    policy = getattr(pursuit, work)("level1")
    return timed(lambda: policy(seen["scout" if work == "load_team" else "evader"]))


@sized("episodes", [1, 2000])
@sized("team", ["scripted", "adaptive"])
def test_evaluate(timed, team, episodes):
    timed(lambda: pursuit.evaluate(team, "level1", episodes, SEED))


@sized("side", [50, 150])
def test_evaluate_20_games_on_a_new_map(timed, side):
    timed(lambda: pursuit.evaluate("scripted", "level0", 20, SEED, map=city_of(side)))


@sized("episodes", [1, 200])
def test_evaluate_all(timed, episodes):
    timed(lambda: pursuit.evaluate_all(episodes=episodes, seed=SEED))


@sized("side", [25, 100])
def test_save_video(timed, tmp_path, side):
    timed(lambda: pursuit.save_video(tmp_path / "game.mp4", "random", map=city_of(side)))


@sized(("worlds", "side"), [(32, 12), (2048, 100)])
@sized("work", ["train", "train_response"])
def test_four_rollouts(timed, folders, work, worlds, side):
    how = {"map": city_of(side), "worlds": worlds, "steps": 4 * 16 * worlds, "levels": 1}
    against = ["evader", "random"] if work == "train_response" else []
    timed(lambda: getattr(pursuit, work)(*against, next(folders), **how))


@sized("episodes", [1, 24])
def test_fly(timed, episodes):
    timed(lambda: pursuit.fly(episodes=episodes, seed=SEED))


@sized("side", [12, 60])
def test_save_flight_video(timed, tmp_path, side):
    flights = pursuit.fly("random", "level0", 1, SEED, map=city_of(side), step_limit=4)
    timed(lambda: pursuit.save_flight_video(tmp_path / "flight.mp4", flights))
