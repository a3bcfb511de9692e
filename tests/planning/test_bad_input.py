import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heeler import planning
from heeler.planning import FunctionWorld, GridWorld, PendulumWorld, plan

TRAP, INSIDE, OUTSIDE = planning.flytrap(), (27.5, 22.5), (5.5, 40.5)
PROBLEM, SWING = (TRAP, INSIDE, OUTSIDE), (PendulumWorld(), (0, 0), (np.pi, 0))
BOX = FunctionWorld([0, 0], [1, 1], lambda states: states[:, 0] < 0.9)
EASY = (BOX, (0.1, 0.1), (0.5, 0.5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plan(TRAP, (20.5, 22.5), OUTSIDE), r"start \(20.5, 22.5\).*row 22, column 20"),
        (lambda: plan(TRAP, INSIDE, (51, 3)), r"goal \(51, 3\) is off the map.*\(51, 51\)"),
        (lambda: plan(TRAP, (21, 22), OUTSIDE), r"touches.*centre of its cell is \(21.5, 22.5\)"),
        (lambda: plan(TRAP, (np.nan, 1.0), OUTSIDE), r"start \(nan, 1\) has a NaN"),
        (lambda: plan(TRAP, INSIDE, [OUTSIDE, (1, np.inf)]), r"goal 1 \(1, inf\)"),
        (lambda: plan(GridWorld(TRAP.blocked, 2), INSIDE, OUTSIDE), "is 1.5 from.*radius is 2"),
        (lambda: plan(TRAP, (1, 2, 3), OUTSIDE), r"start must be 2 numbers, not of shape \(3,\)"),
        (lambda: plan(TRAP, INSIDE, "there"), "goal must be 2 numbers.*'there'"),
        (lambda: plan(TRAP, INSIDE, np.empty((0, 2))), "goal must be"),
        (lambda: plan(TRAP.blocked, INSIDE, OUTSIDE), "world must be"),
        (lambda: plan(*PROBLEM, "rrtconnect"), "did you mean 'rrt_connect'"),
        (lambda: plan(*PROBLEM, "rrt", "flytrp"), "did you mean 'flytrap'"),
        (lambda: plan(*PROBLEM, "rrt", len), "a sampler is"),
        (lambda: plan(*PROBLEM, "rrt", "ball_tree:x"), "threshold"),
        (lambda: plan(*PROBLEM, sampler="flytrap"), "grid_search draws no samples"),
        (lambda: plan(*PROBLEM, "rrt", "pendulum"), "trained on a pendulum world"),
        (lambda: plan(*SWING, "rrt", "dynamic_domain"), "needs clearances"),
        (lambda: plan(*SWING, "rrt_connect"), "does not fit a pendulum world"),
        (lambda: plan(*EASY, "rrt", "streets"), "does not fit a function world"),
        (lambda: plan(*EASY, "grid_search"), "does not fit"),
        (lambda: plan(SWING[0], (0, 11), (1, 0)), "faster than max_speed"),
        (lambda: plan(BOX, (0.95, 0), (0, 0)), r"start \(0.95, 0\) is not valid"),
        (lambda: plan(BOX, (0, 0), (0, 2)), "coordinate 1 must be from 0 to 1"),
        (lambda: plan(*PROBLEM, step=0), "step"),
        (lambda: plan(*PROBLEM, step=[1]), "step"),
        (lambda: plan(*PROBLEM, time_limit=np.nan), "time_limit"),
        (lambda: plan(*PROBLEM, timelimit=1), "did you mean 'time_limit'"),
        (lambda: plan(*PROBLEM, seed=-1), "seed"),
        (lambda: planning.plan_many([PROBLEM, (TRAP, INSIDE, (0, 0))]), "problem 1: the goal"),
        (lambda: planning.plan_many(PROBLEM), "problem 0 must be"),
        (lambda: GridWorld([[0, 0], [0]]), "ragged: row 1 has 1 cells"),
        (lambda: GridWorld([[0, np.nan]]), "nan at row 0, column 1"),
        (lambda: GridWorld([[0, 255]]), "255 at row 0, column 1"),
        (lambda: GridWorld("a.map"), "load_map"),
        (lambda: GridWorld(np.broadcast_to(False, (20_000, 20_000))), "over the limit"),
        (lambda: GridWorld([[0]], -1), "radius"),
        (lambda: GridWorld([[0]], origin=(0, np.nan, 0)), r"origin\[1\] is nan"),
        (lambda: TRAP.clearance([1, 2, 3]), "shape"),
        (lambda: planning.flytrap(offset=3), "offset"),
        (lambda: PendulumWorld(mass=0), "mass"),
        (lambda: PendulumWorld(max_speed=1e9), "limit"),
        (lambda: FunctionWorld([0, 2], [1, 1], len), "coordinate 1"),
        (lambda: FunctionWorld([0], [np.inf], len), r"high\[0\] is inf"),
        (lambda: plan(FunctionWorld([0], [1], lambda s: True), [0], [1]), "batch of 1 states"),
        (lambda: plan(FunctionWorld([0], [1], lambda s: s[:, 0]), [0], [1]), "bools, not float"),
        (lambda: planning.train([EASY], rollouts=2), "nothing to learn"),
        (lambda: planning.train([EASY, PROBLEM]), "one kind of world"),
        (lambda: planning.train("pendulum", imitation="before"), "needs rrt_star"),
        (lambda: planning.train("flytrap", features=["luck"]), "unknown feature"),
        (lambda: planning.train("flytrap", planners=["grid_search"]), "no samples"),
        (lambda: planning.evaluate("flytrap", "grid_search", "flytrap"), "no samples"),
        (lambda: planning.evaluate("flytrap", None, "pendulum"), "trained on a pendulum"),
        (lambda: planning.evaluate(GridWorld([[1]])), "too little"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


numbers = st.floats() | st.floats(0, 12) | st.integers(-1, 12)


@settings(max_examples=300)
@given(st.data(), numbers, numbers, st.sampled_from(GridWorld.planners))
def test_any_numbers_give_a_free_path_a_reason_or_an_error(data, radius, step, planner):
    blocked = np.random.default_rng(data.draw(st.integers(0, 99))).random((12, 12)) < 0.1
    world = GridWorld(blocked)
    with contextlib.suppress(ValueError):
        world = GridWorld(blocked, radius)
    ends = [(data.draw(numbers | st.floats(1, 11)), data.draw(st.floats(1, 11))) for _ in range(2)]
    sampler = (
        "uniform"
        if planner == "grid_search"
        else data.draw(st.sampled_from(["uniform", "streets"]))
    )
    with contextlib.suppress(ValueError):
        result = plan(world, *ends, planner, sampler, step=step, max_samples=300, max_nodes=3000)
        assert result.solved != bool(result.reason)
        assert world.edges_are_free(result.path[:-1], result.path[1:]).all()


def test_the_time_limit_ends_a_search_within_one_long_edge():
    calls = []
    world = planning.FunctionWorld([0], [1], lambda s: calls.append(0) or s[:, 0] >= 0, 1e-7)
    assert not planning.plan(world, [0], [1], time_limit=1e-9).solved
    assert len(calls) < 10


def test_a_sampler_made_by_hand_is_checked():
    with pytest.raises(ValueError, match="a weight is not finite"):
        planning.LearnedSampler("map", ("excess",), {"est": [np.array([[np.nan, 0]])]})
    doubles = planning.LearnedSampler("map", ("excess",), {"est": [np.ones((1, 2))] * 2})
    assert planning.plan(*planning.make_problems("flytrap", 1)[0][:3], "est", doubles).solved
