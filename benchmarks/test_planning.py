"""Planning against the size of the map, the tree and the batch. race_planners.py has the peers."""

import functools
import itertools

import numpy as np
import pytest

from examples import from_ompl
from heeler import planning

SIDES = [256, 1024, 4096]
town = functools.cache(lambda side: planning.streets(side, seed=2027).blocked)


@pytest.mark.parametrize("radius", [0, 2])
@pytest.mark.parametrize("side", SIDES)
def test_preparing_a_map(benchmark, side, radius):
    benchmark.group = "preparing a town"
    benchmark.pedantic(planning.GridWorld, (town(side), radius), rounds=5)


@pytest.mark.parametrize(
    ("planner", "radius"), [("grid_search", 0), ("grid_search", 2), ("rrt_connect", 0)]
)
@pytest.mark.parametrize("side", SIDES)
def test_crossing_a_town(benchmark, side, planner, radius):
    benchmark.group = "a shortened path across a town; read the median"
    problems = iter(planning.make_problems(planning.GridWorld(town(side), radius), 50, seed=2027))
    benchmark.pedantic(lambda: planning.plan(*next(problems)[:3], planner), rounds=50)


@pytest.mark.parametrize("planner", ["rrt", "rrt_connect", "est", "rrt_star"])
@pytest.mark.parametrize("nodes", [1000, 10_000, 100_000, 1_000_000])
def test_growing_trees(benchmark, nodes, planner):
    benchmark.group = f"growing {nodes:,} nodes beside a wall that hides the goal"
    problem = planning.GridWorld(np.eye(256, dtype=bool)), (200.5, 9.5), (9.5, 200.5)
    seeds = itertools.count()
    benchmark.pedantic(
        lambda: planning.plan(*problem, planner, max_nodes=nodes, time_limit=99, seed=next(seeds)),
        rounds=max(1, min(30, 300_000 // nodes)),
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch(benchmark, threads):
    benchmark.group = "plan_many: 1,000 small flytraps with est"
    problems = planning.make_problems("flytrap", 1000, seed=2027)
    benchmark(planning.plan_many, problems, "est", "flytrap", num_threads=threads)


BALLS = np.random.default_rng(0).uniform(0.25, 1, (10, 3))


def clear_of_balls(states):
    return (((states[..., None, :] - BALLS) ** 2).sum(axis=-1) > 0.05**2).all(axis=-1)


FUNCTIONS = {
    "two lines of arithmetic": (from_ompl.is_valid, from_ompl.are_valid),
    "ten balls more, in NumPy": (
        lambda s: from_ompl.is_valid(s) and bool(clear_of_balls(np.array([s[0], s[1], s[2]]))),
        lambda states: from_ompl.are_valid(states) & clear_of_balls(states),
    ),
}


@pytest.mark.parametrize("player", ["heeler", "OMPL's wheel"])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_users_function(benchmark, function, player):
    benchmark.group = f"examples/from_ompl.py, unshortened, with {function}; read the median"
    (single, batched), seeds = FUNCTIONS[function], itertools.count()
    solvers = {
        "heeler": lambda: from_ompl.solve_with_heeler(batched, seed=next(seeds), shorten=False),
        "OMPL's wheel": lambda: from_ompl.solve_with_ompl(single),
    }
    benchmark.pedantic(solvers[player], rounds=500)
