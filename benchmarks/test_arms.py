"""The shipped arm's calls, against the size of the batch and the scene."""

import itertools

import numpy as np
import pytest

from heeler import planning

ROBOT = planning.load_robot()
WORLD = planning.ArmWorld(ROBOT, planning.table_scene(2027))
STATES = np.random.default_rng(2027).uniform(WORLD.low, WORLD.high, (100_001, 7))


@pytest.mark.parametrize("count", [1, 100_000])
@pytest.mark.parametrize("call", ["forward_kinematics", "is_valid", "edges_are_free"])
def test_a_batch(benchmark, call, count):
    benchmark.group = f"{count:,} random states of the arm over a table, on one thread"
    states = (STATES[:count], STATES[1 : count + 1])[: 1 + (call == "edges_are_free")]
    benchmark(getattr(WORLD, call), *states, num_threads=1)


@pytest.mark.parametrize("goal", ["state", "pose"])
def test_a_plan_over_a_table(benchmark, goal):
    benchmark.group = "a shortened plan over a table; read the median"
    problems = planning.make_problems("table", 200, 2027)
    jobs = iter(
        [(w, s, g if goal == "state" else w.forward_kinematics(g)) for w, s, g, _ in problems]
    )
    benchmark.pedantic(lambda: planning.plan(*next(jobs)), rounds=200)


@pytest.mark.parametrize("count", [10, 1000])
@pytest.mark.parametrize("work", ["move", "plan"])
def test_many_objects(benchmark, work, count):
    benchmark.group = f"{count:,} small boxes round the arm; read the median"
    world, rng = planning.ArmWorld(ROBOT), np.random.default_rng(2027)
    for index, (bearing, out, z) in enumerate(rng.uniform((-3, 0.5, 0), (3, 1.5, 1), (count, 3))):
        world.scene.add_box(
            str(index), [0.03] * 3, (out * np.cos(bearing), out * np.sin(bearing), z)
        )
    if work == "move":
        benchmark(lambda: (world.scene.move("0", (2, 0, 0)), world.core))
    else:
        problems = itertools.cycle(planning.make_problems(world, 100, 2027))
        benchmark.pedantic(lambda: planning.plan(*next(problems)[:3]), rounds=100)
