"""A map as a city of boxes, at heights that give each role its limits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from heeler.envs import Flags
from heeler.pursuit.city import BUILDING, CANOPY, ROOFED, UNDERGROWTH, City
from heeler.pursuit.flight.interface import Doubles

CELL = 5.0  # metres
ALTITUDES = np.array([10.5, 6.0, 2.0])  # of the scout, the interceptor and the evader
# Each terrain's name, and the heights that it fills.
SPANS = {
    BUILDING: ("building", 0, 16),
    CANOPY: ("canopy", 8, 12),
    UNDERGROWTH: ("undergrowth", 4, 12),
    ROOFED: ("roofed", 4, 13),
}


class Block(NamedTuple):
    kind: str
    centre: Doubles
    size: Doubles


def places_of(cells: Doubles) -> Doubles:
    """Where each drone hovers, for [..., 3, 2] rows and columns."""
    heights = np.broadcast_to(ALTITUDES, cells.shape[:-1])
    return np.stack([(cells[..., 1] + 0.5) * CELL, -(cells[..., 0] + 0.5) * CELL, heights], axis=-1)


def cells_of(places: Doubles) -> Doubles:
    """The rows and columns of [..., 3] places. A cell's centre is a whole number."""
    return np.stack([-places[..., 1], places[..., 0]], axis=-1) / CELL - 0.5


def blocks_of(city: City) -> list[Block]:
    blocks = []
    for terrain, (kind, low, high) in SPANS.items():
        for top, left, bottom, right in _rectangles(city.terrain == terrain):
            corners = np.array(
                [[left * CELL, -bottom * CELL, low], [right * CELL, -top * CELL, high]]
            )
            blocks.append(Block(kind, corners.mean(axis=0), corners[1] - corners[0]))
    return blocks


def _rectangles(cells: Flags) -> Iterator[tuple[int, int, int, int]]:
    """Each row's runs, joined with the same runs of the rows below."""
    tops: dict[tuple[int, int], int] = {}
    for row, line in enumerate(np.pad(cells, ((0, 1), (1, 1)))):
        edges = np.flatnonzero(np.diff(line)).tolist()
        runs = {run: tops.get(run, row) for run in zip(edges[::2], edges[1::2], strict=True)}
        yield from ((top, run[0], row, run[1]) for run, top in tops.items() if run not in runs)
        tops = runs
