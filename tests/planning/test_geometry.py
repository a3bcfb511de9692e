"""The core's exact geometry and grid_search, against brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heeler import planning
from tests.reference import grids

seeds = st.integers(0, 2**32)
radii = st.sampled_from([0, 0.2, 0.499, 0.5, 0.6, 0.7, 0.71, 1, 1.11, 1.41, 1.58, 1.8, 2.23])


def random_world(rng, radius, most=22):
    blocked = rng.random(rng.integers(6, most, 2)) < rng.uniform(0.1, 0.4) / (1 + 2 * radius) ** 2
    return planning.GridWorld(blocked, radius)


def free_states(world, rng, count):
    states = rng.random((3000, 2)) * world.blocked.shape[::-1]
    return states[world.clearance(states) > 1e-5][:count]


@given(seeds, radii)
def test_edges_and_clearances_are_exact(seed, radius):
    rng = np.random.default_rng(seed)
    world = random_world(rng, radius)
    starts = rng.uniform(-0.5, np.add(world.blocked.shape[::-1], 0.5), (120, 2))
    ends = starts + rng.normal(0, 3, starts.shape)
    for points in (starts, ends):  # along sides, through corners, and of no length
        points[:60] = np.round(points[:60] * 2) / 2
    ends[:5] = starts[:5]
    gaps = np.array(
        [grids.edge_distance(world.blocked, *e) for e in zip(starts, ends, strict=True)]
    )
    np.testing.assert_array_equal(world.edges_are_free(starts, ends), gaps > radius + 1e-9)
    gaps = [grids.edge_distance(world.blocked, p, p) - radius for p in starts]
    np.testing.assert_allclose(world.clearance(starts), gaps, atol=1e-12)


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (63, 2), (62, 62), (65, 130)])
def test_the_distance_field_is_exact(shape):
    world = planning.GridWorld(np.random.default_rng(0).random(shape) < 0.02, resolution=0.5)
    centres = world.from_cells(np.indices(shape).T.swapaxes(0, 1)[..., ::-1] + 0.5)
    np.testing.assert_allclose(world.distance_field(), world.clearance(centres), rtol=1e-6)


@pytest.mark.parametrize("column", [1, 55, 56, 57, 63, 64, 112, 113, 198])
def test_a_long_edge_meets_a_single_cell(column):
    blocked = np.zeros((3, 200), bool)
    blocked[1, column] = True
    for cells, order in ((blocked, 1), (blocked.T, -1)):
        starts, ends = np.array([[(0.5, 1.5), (0.5, 0.5)], [(199.5, 1.5), (199.5, 0.9)]])[
            ..., ::order
        ]
        assert planning.GridWorld(cells).edges_are_free(starts, ends).tolist() == [False, True]


@settings(max_examples=150)
@given(seeds, radii)
def test_grid_search_finds_a_path_just_where_there_is_one(seed, radius):
    rng = np.random.default_rng(seed)
    world = random_world(rng, radius)
    states = free_states(world, rng, 8)
    for start, goal in zip(states[::2], states[1::2], strict=False):
        reachable = grids.connected(world.blocked, radius, start, goal)
        assert world.connects(start, goal) == reachable
        for shorten in (False, True):
            result = planning.plan(world, start, goal, shorten=shorten)
            assert result.solved == reachable
            if reachable:
                assert grids.path_distance(world.blocked, result.path) > radius
            else:
                assert "unreachable" in result.reason


@pytest.mark.parametrize(("dx", "dy"), [(1, 1), (2, 1), (3, 1), (3, 2), (1, 4), (0, 2), (7, 3)])
def test_a_robot_passes_a_slanted_gap_that_is_a_hair_wider_than_itself(dx, dy):
    blocked = np.zeros((40, 40), bool)
    blocked[:18, 17] = blocked[18 + dy :, 18 + dx - (not dx)] = True
    half = np.hypot(dx, dy) / 2
    start, goal = (6.5, 30.5), (33.5, 6.5)
    result = planning.plan(planning.GridWorld(blocked, half - 1e-5), start, goal)
    assert grids.path_distance(blocked, result.path) > half - 1e-5
    assert not planning.plan(planning.GridWorld(blocked, half), start, goal).solved


@given(seeds)
def test_grid_search_is_no_longer_than_the_best_path_of_eight_moves(seed):
    rng = np.random.default_rng(seed)
    world = random_world(rng, 0, most=90)
    start, goal = rng.choice(np.argwhere(~world.blocked.T), 2)
    optimum = grids.octile_distance(world.blocked, start, goal)
    plain, tight = (planning.plan(world, start + 0.5, goal + 0.5, shorten=s) for s in (False, True))
    assert tight.length - 1e-9 <= plain.length <= optimum * 1.005 + 1e-9
    assert plain.solved == np.isfinite(optimum)


@settings(max_examples=60)
@given(seeds, radii, st.sampled_from(planning.GridWorld.planners), st.booleans())
def test_no_path_touches_a_wall_in_any_frame(seed, radius, planner, shorten):
    rng = np.random.default_rng(seed)
    cells = random_world(rng, radius)
    size, (x, y, yaw) = 0.05, rng.uniform(-3, 3, 3) * (1e5, 1e6, 1)
    world = planning.GridWorld(cells.blocked, radius * size, resolution=size, origin=(x, y, yaw))
    turn = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
    states = free_states(cells, rng, 8) * size @ turn + (x, y)
    sampler = "uniform" if planner == "grid_search" else str(rng.choice(["uniform", "streets"]))
    options = {"shorten": shorten, "seed": seed, "max_samples": 5000, "refine": 300}
    for start, goal in zip(states[::2], states[1::2], strict=False):
        result = planning.plan(world, start, goal, planner, sampler, **options)
        if result.solved:
            np.testing.assert_array_equal(result.path[[0, -1]], [start, goal])
            path = (result.path - (x, y)) @ turn.T / size
            assert grids.path_distance(world.blocked, path) > radius


@pytest.mark.parametrize("planner", planning.GridWorld.planners)
def test_nothing_slips_through_a_diagonal_wall_one_cell_thick(planner):
    blocked = np.eye(20, dtype=bool)
    ends = (12.5, 7.5), (7.5, 12.5)  # the line between them runs through a corner
    assert not planning.plan(planning.GridWorld(blocked), *ends, planner, max_samples=30_000).solved
    blocked[17, 17] = False
    for shorten in (False, True):
        path = planning.plan(planning.GridWorld(blocked), *ends, planner, shorten=shorten).path
        assert grids.path_distance(blocked, path) > 0
