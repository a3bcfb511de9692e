"""Pursuit through each of its interfaces, beside EnvPool's MiniGrid."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

from heeler import pursuit

PURSUIT, EVASION = "heeler/Pursuit-v0", "heeler/Evasion-v0"
WORLDS = 1024
MAPS = {
    "city": lambda: "city",
    "25, generated": lambda: pursuit.generate_city(25, 2027),
    "25, empty": lambda: np.zeros((25, 25)),
    "25, noise": lambda: np.random.default_rng(2027).choice(5, (25, 25), p=[0.6] + [0.1] * 4),
    "256": lambda: pursuit.generate_city(256, 2027),
    "1024": lambda: pursuit.generate_city(1024, 2027),
}


def time_steps(benchmark, step, draw, rounds):
    """Random actions, drawn off the clock."""
    actions = itertools.cycle([draw() for _ in range(101)])
    benchmark.pedantic(
        step, setup=lambda: ((next(actions),), {}), rounds=rounds, warmup_rounds=rounds // 2
    )


def time_env(benchmark, envs, rounds):
    envs.reset(seed=2027)
    time_steps(benchmark, envs.step, envs.action_space.sample, rounds)


@pytest.mark.parametrize("player", ["envpool", *MAPS, "city, 2 threads", "city, same_step"])
def test_against_level_0(benchmark, player):
    benchmark.group = f"a step of {WORLDS} grid worlds"
    if player == "envpool":
        envpool = pytest.importorskip("envpool")
        envs = envpool.make_gymnasium("MiniGrid-FourRooms-v0", num_envs=WORLDS, num_threads=1)
        envs.reset()
        rng = np.random.default_rng(0)
        return time_steps(
            benchmark, envs.step, lambda: rng.integers(3, size=WORLDS, dtype=np.int32), 500
        )
    options = {
        "num_threads": 2 if "threads" in player else 1,
        "map": MAPS.get(player, MAPS["city"])(),
    }
    options["autoreset_mode"] = "same_step" if "same_step" in player else "next_step"
    return time_env(benchmark, gym.make_vec(PURSUIT, WORLDS, **options), 20_000)


OPPONENTS = [
    (PURSUIT, "level1"),
    *((EVASION, t) for t in ("random", "scripted", "level0", "adaptive")),
]


def against(name, opponent):
    return {"evader" if name == PURSUIT else "team": opponent, "num_threads": 1}


@pytest.mark.parametrize(("name", "opponent"), OPPONENTS)
def test_against_others(benchmark, name, opponent):
    benchmark.group = f"a step of {WORLDS} games against other players"
    time_env(benchmark, gym.make_vec(name, WORLDS, **against(name, opponent)), 200)


@pytest.mark.parametrize(("name", "opponent"), [(PURSUIT, "level0"), *OPPONENTS])
def test_one_game(benchmark, name, opponent):
    benchmark.group = "a step of one game"
    env = gym.make(name, **against(name, opponent))
    env.reset(seed=0)
    time_steps(
        benchmark,
        lambda action: any(env.step(action)[2:4]) and env.reset(),
        env.action_space.sample,
        5000,
    )


def test_pettingzoo(benchmark):
    benchmark.group = "a step of one game"
    env = pursuit.parallel_env()
    env.reset(seed=0)

    def draw():
        return {role: env.action_space(role).sample() for role in env.possible_agents}

    time_steps(
        benchmark, lambda actions: (env.step(actions), env.agents or env.reset()), draw, 5000
    )


def test_all_roles(benchmark):
    benchmark.group = f"a step of {WORLDS} games against other players"
    games, rng = pursuit.Games(WORLDS, num_threads=1), np.random.default_rng(0)
    observations, _ = games.reset(seed=0)
    time_steps(
        benchmark,
        games.step,
        lambda: {role: rng.integers(5, size=WORLDS) for role in observations},
        5000,
    )


@pytest.mark.parametrize("side", [25, 256, 1024])
def test_preparing_a_map(benchmark, side):
    benchmark.group = "preparing a map and starting its first games"
    terrain = pursuit.generate_city(side, 2027).terrain
    benchmark.pedantic(
        lambda: pursuit.Games(64, map=terrain, num_threads=1).reset(seed=0), rounds=3
    )
