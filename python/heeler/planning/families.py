"""Generated worlds, and the families of problems that the shipped samplers were trained on."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from heeler.envs import checked_seed, whole_number
from heeler.planning.arm.problems import random_problems
from heeler.planning.arm.tables import table_problems
from heeler.planning.arm.world import ArmWorld
from heeler.planning.grid import GridWorld, check_map_size
from heeler.planning.worlds import PendulumWorld, Problem
from heeler.settings import unknown

# What problems can be drawn from.
Drawn = str | GridWorld | ArmWorld

MAX_PROBLEMS = 1_000_000
STREET_MAPS = 32  # at most, in one set of problems


def flytrap(side: int = 51, trap: int = 11, offset: int = 0, turns: int = 0) -> GridWorld:
    """A square ring `trap` cells wide in the middle of a map, with one long tunnel out of it.

    The tunnel opens towards +x, `offset` rows from the middle. The map is then turned by `turns`
    quarter turns.
    """
    blocked, _, _ = _trap_cells(side, trap, offset)
    return GridWorld(np.rot90(blocked, whole_number("turns", turns, -4, 4)))


def _trap_cells(side: int, trap: int, offset: int) -> NDArray[np.bool_]:
    """[3, side, side]: what is blocked, what is inside but clear of the tunnel, and the outside."""
    side = whole_number("side", side, 9, 10_000)
    trap = whole_number("trap", trap, 7, side - 2)
    offset = whole_number("offset", offset, 3 - trap // 2, (trap - 1) // 2 - 3)
    low = (side - trap) // 2
    high, tunnel = low + trap - 1, low + trap // 2 + offset
    blocked, inside, outside = cells = np.zeros((3, side, side), np.bool_)
    blocked[low : high + 1, low : high + 1] = True
    outside[:] = ~blocked
    inside[low + 1 : high, low + 1 : high] = True
    inside[tunnel - 1 : tunnel + 2] = False
    blocked[inside] = False
    blocked[low + 1 : high, low + 1] = blocked[tunnel, low + 1 : high + 1] = False
    return cells


def streets(side: int = 256, seed: int = 0) -> GridWorld:
    """A town: districts of slanted blocks, with avenues between them, parks and dead ends."""
    check_map_size(side := whole_number("side", side, 16, 10_000), side)
    rng = np.random.default_rng(checked_seed(seed))
    blocked = np.zeros((side, side), np.bool_)
    # Each square of the coarse grid holds one district's centre, so its cells need nine of them.
    span = 110
    count = -(-side // span)
    corners = np.indices((count + 2, count + 2)).transpose(1, 2, 0) - 1
    centres = (corners + rng.random(corners.shape)) * span
    angles, widths = rng.uniform(0, np.pi, corners.shape[:2]), rng.uniform(2, 12, corners.shape[:2])
    pitches = rng.uniform(18, 55, corners.shape)
    fates, parks = rng.random((64, 64, 4)), rng.uniform(0.2, 0.7)
    for i, j in np.ndindex(count, count):
        patch = blocked[i * span : (i + 1) * span, j * span : (j + 1) * span]
        y, x = np.indices(patch.shape) + np.reshape([i * span, j * span], (2, 1, 1))
        near = centres[i : i + 3, j : j + 3].reshape(9, 2, 1, 1)
        distances = np.hypot(y - near[:, 0], x - near[:, 1])
        first, second = np.partition(distances, 1, axis=0)[:2]
        own = tuple(np.add(np.divmod(distances.argmin(axis=0), 3), np.reshape([i, j], (2, 1, 1))))
        cos, sin, width = np.cos(angles[own]), np.sin(angles[own]), widths[own]
        u, along = np.divmod(x * cos + y * sin, pitches[own][..., 0])
        v, across = np.divmod(y * cos - x * sin, pitches[own][..., 1])
        fate = fates[u.astype(int) % 64, v.astype(int) % 64]
        built = ((along > width) | (fate[..., 0] < 0.3)) & ((across > width) | (fate[..., 1] < 0.3))
        # Some blocks are a yard with buildings on three sides.
        yard = (along > width + 6) & (across > width + 6) & (along < pitches[own][..., 0] - 6)
        built &= ~yard | (fate[..., 3] > 0.4)
        patch[:] = built & (fate[..., 2] > parks) & (second - first > 5)
    return GridWorld(blocked)


def _trap_problems(
    side: int, trap: int, count: int, rng: np.random.Generator, training: bool
) -> list[Problem]:
    """Training sees tunnels that open towards +x at even offsets. Tests see none of either."""
    most = trap // 2 - 3
    offsets = [offset for offset in range(-most, most + 1) if offset % 2 != training]
    traps = []
    for offset in offsets:
        for turns in [0] if training else [1, 2, 3]:
            blocked, *ends = np.rot90(_trap_cells(side, trap, offset), turns, axes=(1, 2))
            traps.append((GridWorld(blocked), [np.argwhere(cells.T) + 0.5 for cells in ends]))
    problems = []
    for index in range(count):
        world, (inside, outside) = traps[index % len(traps)]
        problems.append(Problem(world, rng.choice(inside), rng.choice(outside)))
    return problems


def _street_problems(count: int, rng: np.random.Generator, training: bool) -> list[Problem]:
    towns = [streets(seed=int(rng.integers(2**63))) for _ in range(min(count, STREET_MAPS))]
    found = [far_apart(town, -(-count // len(towns)), rng) for town in towns]
    return [problem for batch in zip(*found, strict=True) for problem in batch][:count]


def far_apart(world: GridWorld, count: int, rng: np.random.Generator) -> list[Problem]:
    """Problems that can be solved: each is the widest of a few pairs of cells' centres."""
    free = np.flatnonzero(world.distance_field() > world.radius + 1e-3 * world.resolution)
    problems: list[Problem] = []
    for _ in range(200 if len(free) else 0):
        rows, columns = np.divmod(rng.choice(free, (2, max(count, 64), 4)), world.blocked.shape[1])
        starts, goals = world.from_cells(np.stack([columns, rows], axis=-1) + 0.5)
        widths = np.linalg.norm(starts - goals, axis=-1) * world.connects(starts, goals)
        for pairs, pair in enumerate(widths.argmax(axis=1)):
            if widths[pairs, pair]:
                problems.append(Problem(world, starts[pairs, pair], goals[pairs, pair]))
        if len(problems) >= count:
            return problems[:count]
    raise ValueError("the map has too little connected free space to draw problems from")


def _pendulum_problems(count: int, rng: np.random.Generator, training: bool) -> list[Problem]:
    world = PendulumWorld()
    return [Problem(world, world.HANGING, world.UPRIGHT)] * count


FAMILIES: dict[str, Callable[[int, np.random.Generator, bool], list[Problem]]] = {
    "flytrap": functools.partial(_trap_problems, 51, 11),
    "flytrap_large": functools.partial(_trap_problems, 17, 15),
    "streets": _street_problems,
    "pendulum": _pendulum_problems,
    "table": table_problems,
}


def make_problems(
    family: Drawn, count: int = 100, seed: int = 0, *, training: bool = False
) -> list[Problem]:
    """Problems of a shipped family, or between random places on your own map or arm.

    Those for `training` are never those for testing, whatever the seeds.
    """
    count = whole_number("the number of problems", count, 1, MAX_PROBLEMS)
    rng = np.random.default_rng([checked_seed(seed), bool(training)])
    if isinstance(family, GridWorld):
        return far_apart(family, count, rng)
    if isinstance(family, ArmWorld):
        return random_problems(family, count, rng)
    if not isinstance(family, str):
        raise ValueError(
            f"problems are drawn from a family's name, a map or an arm, not from {family!r:.60}"
        )
    if family not in FAMILIES:
        raise unknown("family", family, FAMILIES)
    return FAMILIES[family](count, rng, bool(training))
