"""One problem, as OMPL's Python users write it and as heeler takes it: pip install ".[ompl]".

A point must get through a round window in a wall across the unit cube.
"""

import math

import numpy as np
from ompl import base, geometric, util

from heeler import planning

START, GOAL = (0.1, 0.1, 0.1), (0.9, 0.1, 0.1)
RESOLUTION = 0.005


def is_valid(state):  # for OMPL: one state at a time
    in_wall = abs(state[0] - 0.5) < 0.05
    return not in_wall or math.hypot(state[1] - 0.7, state[2] - 0.7) < 0.1


def solve_with_ompl(is_valid=is_valid):
    util.setLogLevel(util.LogLevel.LOG_WARN)
    space = base.RealVectorStateSpace(3)
    space.setBounds(0, 1)
    setup = geometric.SimpleSetup(space)
    setup.setStateValidityChecker(is_valid)
    information = setup.getSpaceInformation()
    information.setStateValidityCheckingResolution(RESOLUTION / space.getMaximumExtent())
    start, goal = space.allocState(), space.allocState()
    for axis in range(3):
        start[axis], goal[axis] = START[axis], GOAL[axis]
    setup.setStartAndGoalStates(start, goal)
    setup.setPlanner(geometric.RRTConnect(information))
    setup.solve(0.9)
    assert setup.haveExactSolutionPath()  # solve() is true for a path that falls short, too
    states = setup.getSolutionPath().getStates()
    return np.array([[state[axis] for axis in range(3)] for state in states])


def are_valid(states):  # for heeler: a row for each state
    in_wall = np.abs(states[:, 0] - 0.5) < 0.05
    return ~in_wall | (np.hypot(states[:, 1] - 0.7, states[:, 2] - 0.7) < 0.1)


def solve_with_heeler(are_valid=are_valid, **options):
    world = planning.FunctionWorld([0, 0, 0], [1, 1, 1], are_valid, RESOLUTION)
    result = planning.plan(world, START, GOAL, "rrt_connect", time_limit=0.9, **options)
    assert result.solved, result.reason
    return result.path


if __name__ == "__main__":
    for name, path in (("OMPL", solve_with_ompl()), ("heeler", solve_with_heeler())):
        length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        print(f"{name}: {len(path)} states, length {length:.3f}")
