"""Cross-checks with OMPL's own code."""

import contextlib
import sqlite3
import subprocess
import sys

import numpy as np
import pytest

from heeler import planning

pytest.importorskip("ompl")
from ompl import base, geometric, util

from examples import from_ompl


def test_the_example_solves_one_problem_both_ways():
    for path in (from_ompl.solve_with_ompl(), from_ompl.solve_with_heeler()):
        np.testing.assert_allclose(path[[0, -1]], [from_ompl.START, from_ompl.GOAL])
        in_wall = np.linspace(path[:-1], path[1:], 300).reshape(-1, 3)
        in_wall = in_wall[np.abs(in_wall[:, 0] - 0.5) < 0.04]
        assert 0 < np.hypot(in_wall[:, 1] - 0.7, in_wall[:, 2] - 0.7).max() < 0.105


def test_ompl_accepts_our_paths_and_its_rrt_star_ends_at_the_same_length():
    blocked = np.zeros((20, 20), bool)
    blocked[:14, 5:7] = blocked[6:, 12:14] = True
    ends = (2.5, 2.5), (17.5, 17.5)
    util.setLogLevel(util.LogLevel.LOG_WARN)
    space = base.RealVectorStateSpace(2)
    space.setBounds(0, 20 - 1e-9)
    setup = geometric.SimpleSetup(space)
    setup.setStateValidityChecker(lambda state: not blocked[int(state[1]), int(state[0])])
    information = setup.getSpaceInformation()
    information.setStateValidityCheckingResolution(0.002)

    def states(path):
        made = [space.allocState() for _ in path]
        for state, (x, y) in zip(made, path, strict=True):
            state[0], state[1] = x, y
        return made

    setup.setStartAndGoalStates(*states(ends))
    setup.setPlanner(star := geometric.RRTstar(information))
    setup.setup()
    star.solve(base.PlannerTerminationCondition(lambda: star.numIterations() > 2500))
    assert setup.haveExactSolutionPath()

    world = planning.GridWorld(blocked)
    for planner in world.planners:
        path = states(planning.plan(world, *ends, planner).path)
        assert all(map(information.checkMotion, path[:-1], path[1:]))
    ours = planning.plan(world, *ends, "rrt_star", refine=2500, shorten=False)
    assert ours.length == pytest.approx(setup.getSolutionPath().length(), rel=0.08)


def test_ompl_reads_our_benchmark_log(tmp_path):
    evaluations = planning.evaluate("flytrap", ["est", "rrt"], "uniform", count=7, max_samples=4000)
    planning.save_ompl_log(tmp_path / "a.log", evaluations, name='my "trap"\n5 planners')
    command = [sys.executable, "-m", "ompl.ompl_benchmark_statistics", "a.log", "-d", "a.db"]
    subprocess.run(command, cwd=tmp_path, check=True)
    query = "SELECT name, solved, graph_states, time FROM runs"
    query += " JOIN plannerConfigs p ON p.id = plannerid"
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as database:
        assert database.execute(query).fetchall() == [
            (
                f"heeler_{each.planner}_uniform",
                result.solved,
                result.nodes,
                pytest.approx(result.seconds),
            )
            for each in evaluations
            for result in each.results
        ]
