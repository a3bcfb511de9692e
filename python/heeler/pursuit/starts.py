"""Where the games on a map can start, and the core's model of a config."""

import numpy as np
from numpy.typing import NDArray

from heeler._core import pursuit as core
from heeler.pursuit.city import OPEN, City
from heeler.pursuit.config import PursuitConfig

Cells = NDArray[np.int16]
POSTS = 16


def build_model(config: PursuitConfig, threads: int) -> core.Model:
    arenas = [
        (city.core, crossings(city, config), posts(city, config), step_limit(city, config))
        for city in config.cities
    ]
    weights = {name: value for name, value in config if name.endswith("_weight")}
    return core.Model(
        arenas=arenas,
        views=config.sizes,
        capture_range=config.capture_range,
        terminate_on_win=config.terminate_on_win,
        threads=threads,
        **weights,
    )


def step_limit(city: City, config: PursuitConfig) -> int:
    return config.step_limit or 4 * max(city.shape)


def posts(city: City, config: PursuitConfig) -> Cells:
    """Where a pursuer can start: [cells, 2]."""
    if config.pursuer_starts is not None:
        return np.array(config.pursuer_starts, np.int16)
    nearest = _nearest_open(city, (np.array(city.shape) - 1) / 2, POSTS)
    if len(nearest) < POSTS:
        raise ValueError(
            f"{city.name} has no room to start: the pursuers need {POSTS} open cells, "
            f"and it has {len(nearest)}"
        )
    return nearest


def crossings(city: City, config: PursuitConfig) -> Cells:
    """The evader's starts and goals: [pairs, 2, 2]."""
    if not isinstance(config.starts, str):
        return np.array(config.starts, np.int16)
    is_open = city.terrain == OPEN
    if config.starts == "fixed" and is_open.any():
        # Pairs go by where the sites should be, so that a blocked site does not change the set.
        halves = [(r, c) for r in range(3) for c in range(3) if (r, c) != (1, 1)]
        ideal = (np.array(halves) * (np.array(city.shape) - 1) / 2).astype(np.float32)
        cells = np.concatenate([_nearest_open(city, site, 1) for site in ideal])
    else:
        is_open[1:-1, 1:-1] = False
        ideal = cells = np.argwhere(is_open).astype(np.int16)

    least = max(min(city.shape) - 1, 1)
    far = sum(np.abs(axis[:, None] - axis) for axis in ideal.T) >= least
    kind = "sites" if config.starts == "fixed" else "open cells on its border"
    if not np.any(far):
        raise ValueError(f"{city.name} has no room to start: no two {kind} are {least} cells apart")
    regions, number = (
        city.core.regions()[*cells.T],
        np.ravel_multi_index(tuple(cells.T), city.shape),
    )
    usable = far & (regions[:, None] == regions) & (number[:, None] != number)
    if not usable.any():
        start, goal = cells[np.argwhere(far)[0]].tolist()
        raise ValueError(
            f"{city.name} has no route between any two {kind} that are {least} cells apart, "
            f"such as row {start[0]}, column {start[1]} and row {goal[0]}, column {goal[1]}"
        )
    words = np.ascontiguousarray(cells).view(np.int32)  # quicker to pick than pairs of halves
    pairs = [np.broadcast_to(each, usable.shape)[usable] for each in (words, words.T)]
    return np.stack(pairs, axis=1).view(np.int16).reshape(-1, 2, 2)


def _nearest_open(city: City, point: NDArray[np.floating], count: int) -> Cells:
    """Of equally near cells, the one that is read first comes first."""
    rows, columns = np.nonzero(city.terrain == OPEN)
    squares = (rows - point[0]) ** 2 + (columns - point[1]) ** 2
    order = np.argsort(squares, kind="stable")[:count] if count > 1 else [squares.argmin()]
    return np.stack([rows[order], columns[order]], axis=1).astype(np.int16)
