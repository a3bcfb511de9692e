import gc
import itertools
import pickle
import signal
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

from heeler import _core, planning
from tests.reference import grids, pendulum

SAMPLING = ["rrt", "rrt_connect", "est", "rrt_star"]
TRAP = planning.Problem(planning.flytrap(), (27.5, 22.5), (5.5, 40.5))
SHUT = planning.Problem(planning.GridWorld(np.eye(30, dtype=bool)), (20.5, 3.5), (3.5, 20.5))


def outside_ball(states):
    return np.linalg.norm(states, axis=1) > 0.7


def ball(dims=3):
    world = planning.FunctionWorld([-1] * dims, [1] * dims, outside_ball)
    return planning.Problem(world, np.full(dims, -0.9), np.full(dims, 0.9))


def swing(**numbers):
    world = planning.PendulumWorld(**numbers)
    return planning.Problem(world, world.HANGING, world.UPRIGHT)


def fingerprint(result):
    return result.path.tobytes(), result.samples, result.rejected, result.cost, result.edge_checks


def mean_cost(problems, *how, **options):
    results = planning.plan_many(problems, *how, shorten=False, **options)
    assert all(result.solved for result in results)
    return np.mean([result.cost for result in results])


def test_the_large_flytrap_is_the_papers():
    rows = [
        "".join(".#"[cell] for cell in row.tolist()) for row in planning.flytrap(17, 15).blocked
    ]
    ring, room, wall = "." + "#" * 15 + ".", ".#" + "." * 13 + "#.", ".#." + "#" * 13 + "."
    half = ["." * 17, ring, *[room] * 5, wall]
    assert rows == [*half, ".#" + "." * 15, *half[::-1]]


@pytest.mark.parametrize("family", ["flytrap", "flytrap_large", "streets"])
def test_training_never_sees_a_test_map(family):
    seen, unseen = (
        {p.world.blocked.tobytes() for p in planning.make_problems(family, 20, training=training)}
        for training in (True, False)
    )
    assert not seen & unseen


def test_uniform_costs_are_near_the_papers():
    problems = [TRAP] * 200
    assert 0.75 < mean_cost(problems, "rrt", step=1.5) / 21_466 < 1.3
    assert mean_cost(problems, "rrt_connect", step=1.5) < 1.5 * 13_599
    assert mean_cost(problems, "est", step=4) < 1.5 * 8_015


def test_rrt_star_approaches_the_optimum():
    blocked = np.zeros((40, 40), bool)
    blocked[:30, 18:22] = True
    problem = (planning.GridWorld(blocked), (5, 5), (35, 5))
    optimum = 2 * np.hypot(13, 25) + 4
    excess = [
        np.mean([r.length for r in planning.plan_many([problem] * 6, "rrt_star", **how)]) / optimum
        - 1
        for how in ({"refine": count, "shorten": False} for count in (0, 1000, 30_000))
    ]
    assert 0 < excess[2] < 0.01 < excess[1] < excess[0]
    assert planning.plan(*problem).length < optimum * 1.02


@pytest.mark.parametrize("planner", SAMPLING)
@pytest.mark.parametrize("sampler", ["uniform", "dynamic_domain", "ball_tree", "flytrap"])
def test_the_counts_describe_the_trees_for_every_sampler(planner, sampler):
    options = {"step": 3, "shorten": False, "refine": 0, "keep_trees": True}
    result = planning.plan(*TRAP[:3], planner, sampler, **options)
    assert grids.path_distance(TRAP.world.blocked, result.path) > 0
    assert result.nodes == sum(len(tree.states) for tree in result.trees)
    assert (result.rejected == 0) == (sampler == "uniform")
    assert result.rejected < 0.96 * result.samples
    for states, parents in result.trees:
        assert TRAP.world.edges_are_free(states[1:], states[parents[1:]]).all()
        if planner != "rrt_star":
            assert np.linalg.norm(states[1:] - states[parents[1:]], axis=1).max() < 3 + 1e-6
    if planner in ("rrt", "rrt_connect"):  # each free edge makes a node
        assert result.edge_checks - result.colliding_edges == result.nodes - len(result.trees)


@pytest.mark.parametrize("dims", [1, 2, 3, 7])
@pytest.mark.parametrize("nodes", [3, 17, 1100, 3000])
def test_each_node_grows_from_the_nearest(isa, dims, nodes):
    """With endless steps in an empty box, each sample becomes a child of its nearest node."""
    goal = np.full(dims, 0.99)
    world = planning.FunctionWorld([0] * dims, [1] * dims, valid := Unreachable(goal), resolution=9)
    options = {"step": 9, "max_nodes": nodes, "keep_trees": True}
    states, parents = planning.plan(world, goal / 9, goal, "rrt", **options).trees[0]
    assert len(states) == nodes < valid.calls
    for node in range(1, nodes, 1 + nodes // 400):
        gaps = np.linalg.norm(states[:node] - states[node], axis=1)
        assert gaps[parents[node]] <= gaps.min() * 1.0002 + 3e-7


class Unreachable:
    """The goal passes its first check alone."""

    def __init__(self, goal):
        self.goal, self.calls = goal, 0

    def __call__(self, states):
        self.calls += 1
        return (states != self.goal).any(axis=1) | (self.calls <= 2)


def test_nodes_in_one_long_line_keep_the_index_shallow():
    blocked = np.zeros((3, 3000), bool)
    blocked[:2, 1500] = True
    options = {"step": 0.02, "shorten": False}
    result = planning.plan(planning.GridWorld(blocked), (0.5, 0.5), (2999.5, 0.5), "rrt", **options)
    assert len(result.path) > 100_000


def test_results_depend_on_the_seed_alone(use_isa):
    jobs = [(TRAP, planner, sampler) for planner in SAMPLING for sampler in ("uniform", "flytrap")]
    jobs += [(swing(), "rrt", "pendulum"), (swing(), "est", "uniform"), (ball(), "est", "uniform")]
    for problem, *how in jobs:
        alone = [
            fingerprint(planning.plan(*problem[:3], *how, seed=s, refine=99)) for s in (5, 6, 7)
        ]
        assert len(set(alone)) == 3
        for isa, threads in zip(_core.supported_isas(), itertools.cycle([3, 1]), strict=False):
            use_isa(isa)
            many = planning.plan_many([problem] * 3, *how, seed=5, num_threads=threads, refine=99)
            assert list(map(fingerprint, many)) == alone


@pytest.mark.parametrize("planner", planning.GridWorld.planners)
def test_of_several_goals_it_names_the_one_it_reached(planner):
    blocked = np.eye(30, dtype=bool)
    blocked[:8, 24] = True
    goals = [(3.5, 20.5), (27.5, 2.5), (8.5, 9.5)]
    result = planning.plan(planning.GridWorld(blocked), (20.5, 3.5), goals, planner, refine=500)
    assert (result.goal_index, tuple(result.path[-1])) == (1, goals[1])


@pytest.mark.parametrize("planner", planning.GridWorld.planners)
def test_a_start_that_is_the_goal(planner):
    result = planning.plan(TRAP.world, TRAP.start, TRAP.start, planner)
    assert (result.path.tolist(), result.length) == ([list(TRAP.start)] * 2, 0)


@pytest.mark.parametrize("planner", SAMPLING)
@pytest.mark.parametrize("limit", [{"time_limit": 0.02}, {"max_samples": 999}, {"max_nodes": 99}])
def test_each_limit_ends_a_hopeless_search(planner, limit):
    result = planning.plan(*SHUT[:3], planner, "ball_tree", **limit)
    assert (result.solved, result.path.shape, result.goal_index) == (False, (0, 2), None)
    assert next(iter(limit)).replace("time_", "time ") in result.reason
    assert result.samples <= limit.get("max_samples", np.inf)
    assert result.nodes <= limit.get("max_nodes", np.inf)


@pytest.mark.parametrize("planner", ["rrt", "est"])
@pytest.mark.parametrize(
    ("sampler", "numbers"),
    [
        ("uniform", {}),
        ("pendulum", {}),
        ("uniform", {"length": 0.4, "max_speed": 14, "max_torque": 0.6}),
    ],
)
def test_a_pendulums_path_replays(planner, sampler, numbers):
    problem = swing(**numbers)
    model = problem.world.model
    for result in planning.plan_many([problem] * 3, planner, sampler):
        assert np.abs(result.controls).max() <= model.max_torque
        assert 0.1 <= result.durations.min() <= result.durations.max() <= 0.9
        states, fastest = pendulum.replay(model, (0, 0), result.controls[:, 0], result.durations)
        np.testing.assert_allclose(states, result.path, atol=3e-3)
        assert fastest <= model.max_speed
        assert np.hypot(states[-1, 0] % (2 * np.pi) - np.pi, states[-1, 1]) <= 0.1


@pytest.mark.parametrize("planner", SAMPLING)
@pytest.mark.parametrize("dims", [2, 6])
def test_a_users_function_is_called_on_batches(planner, dims):
    sizes = []
    _, start, goal, _ = ball(dims)
    world = planning.FunctionWorld(
        [-1] * dims, [1] * dims, lambda states: sizes.append(len(states)) or outside_ball(states)
    )
    path = planning.plan(world, start, goal, planner, refine=200).path
    np.testing.assert_array_equal(path[[0, -1]], [start, goal])
    dense = np.concatenate([np.linspace(a, b, 500) for a, b in itertools.pairwise(path)])
    assert np.linalg.norm(dense, axis=1).min() > 0.7 - 1e-4
    assert np.abs(path).max() <= 1
    assert np.mean(sizes) > 30


@pytest.mark.parametrize("calls", [0, 1, 5, 40])
def test_an_exception_in_a_users_function_reaches_the_user(calls):
    def is_valid(states, count=itertools.count()):  # noqa: B008
        if next(count) >= calls:
            raise ValueError("mine")
        return outside_ball(states)

    problem = ball()._replace(world=planning.FunctionWorld([-1] * 3, [1] * 3, is_valid))
    with pytest.raises(ValueError, match=r"^mine$"):
        planning.plan(*problem[:3], "rrt_star")
    with pytest.raises(ValueError, match=r"^mine$"):
        planning.plan_many([TRAP, problem, TRAP], "rrt")


def test_a_users_function_may_plan_and_may_own_its_world():
    class Robot:
        def __init__(self):
            self.world = planning.FunctionWorld([-1, -1], [1, 1], self.is_valid)

        def is_valid(self, states):
            return outside_ball(states) & planning.plan(*TRAP[:3], "est").solved

    robot = Robot()
    assert planning.plan(robot.world, (-0.9, -0.9), (0.9, 0.9)).solved
    alive = weakref.ref(robot)
    del robot
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("planner", SAMPLING)
def test_ctrl_c_stops_a_plan(planner, count):
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        planning.plan_many([SHUT] * count, planner, time_limit=600, max_nodes=10**8)


def test_worlds_samplers_and_results_pickle():
    frame = planning.GridWorld(TRAP.world.blocked, 0.1, resolution=2, origin=(1, 2), y_up=True)
    jobs = [
        (frame, (56, 47), (9, 9), "rrt", planning.load_sampler("flytrap")),
        swing()[:3],
        ball()[:3],
    ]
    for job in jobs:
        result = planning.plan(*pickle.loads(pickle.dumps(job)))
        assert fingerprint(pickle.loads(pickle.dumps(result))) == fingerprint(planning.plan(*job))


def test_a_world_keeps_its_own_cells():
    blocked = np.zeros((5, 5), bool)
    world = planning.GridWorld(blocked)
    blocked[:] = True
    assert not world.blocked.any()
    with pytest.raises(ValueError, match="read-only"):
        world.blocked[0] = True


def test_planning_with_a_shipped_sampler_loads_no_heavy_library():
    code = """
import sys
from heeler import planning
assert planning.plan(*planning.make_problems("flytrap", 1)[0][:3], "est", "flytrap").solved
assert not {"torch", "pandas", "matplotlib"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_each_state_of_a_shortened_path_is_valid_by_the_users_function():
    blocked = np.random.default_rng(1).random((21, 21)) < 0.25

    def is_valid(states):
        return ~blocked[tuple(states.astype(int).T)]

    world = planning.FunctionWorld([0, 0], [20.9, 20.9], is_valid, resolution=0.3)
    drawn = planning.make_problems(planning.GridWorld(blocked.T), 100)
    results = planning.plan_many([(world, start, goal) for _, start, goal, _ in drawn])
    assert is_valid(np.concatenate([result.path for result in results])).all()


@pytest.mark.parametrize("planner", SAMPLING)
def test_a_coordinate_may_be_fixed(planner):
    world = planning.FunctionWorld([-1, -1, 0], [1, 1, 0], outside_ball)
    assert planning.plan(world, (-1, -1, 0), (1, 1, 0), planner, max_samples=2000).solved


def test_the_nearest_goal_in_plain_view_is_the_one_reached():
    world = planning.GridWorld(np.zeros((200, 200), bool))
    assert planning.plan(world, (0.5, 0.5), [(0.5, 115.5), (100.5, 41.5)]).goal_index == 1


def test_grid_search_keeps_to_a_limit_that_it_is_given():
    assert "max_nodes" in planning.plan(*TRAP[:3], max_nodes=2).reason


@pytest.mark.parametrize("limit", [199, 200, 207])
def test_the_counts_are_right_when_max_samples_ends_a_plan(limit):
    result = planning.plan(*TRAP[:3], "rrt", "ball_tree:999", max_samples=limit, keep_trace=True)
    assert result.rejected + result.trace.accepted.sum() == result.samples == limit
