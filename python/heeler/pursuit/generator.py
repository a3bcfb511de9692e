"""Makes cities: blocks of buildings, with roofed passages through them and cover at their ends."""

import numpy as np
from numpy.typing import NDArray

from heeler._core import pursuit as core
from heeler.envs import checked_seed, whole_number
from heeler.pursuit.city import BUILDING, CANOPY, OPEN, ROOFED, UNDERGROWTH, City

BUILDING_SHARE, COVER_SHARE = 0.17, 0.045  # the latter for each of the three kinds
MIN_SIDE = 8


def generate_city(size: int | tuple[int, int] = 25, seed: int = 0) -> City:
    """`size` is the side, or the rows and columns.

    The border, the middle and a lane around each block have no buildings, so all starts connect.
    """
    sides = size if isinstance(size, tuple | list) and len(size) == 2 else (size, size)
    rows, columns = (whole_number("a city's side", n, MIN_SIDE, core.MAX_SIDE) for n in sides)
    builder = _Builder(rows, columns, np.random.default_rng(checked_seed(seed)))
    builder.raise_blocks()
    builder.plant_cover()
    return City(builder.terrain, f"generated city {seed}")


class _Builder:
    def __init__(self, rows: int, columns: int, rng: np.random.Generator) -> None:
        self.terrain = np.zeros((rows, columns), np.uint8)
        self._rng = rng
        # How many cells of each kind are still to be placed.
        self._wanted = np.array([0, BUILDING_SHARE, *[COVER_SHARE] * 3]) * rows * columns
        self._mouths: list[tuple[int, int]] = []  # of the passages
        self._kept_open = np.ones((rows, columns), np.bool_)
        self._kept_open[1:-1, 1:-1] = False
        self._kept_open[
            (rows - 3) // 2 : (rows + 4) // 2, (columns - 3) // 2 : (columns + 4) // 2
        ] = True

    def raise_blocks(self) -> None:
        taken = self._kept_open.copy()
        for _ in range(4 * self.terrain.size):
            if self._wanted[BUILDING] < 2:
                return
            passage = self._wanted[ROOFED] > 1 and (
                self._wanted[ROOFED] / COVER_SHARE >= 0.8 * self._wanted[BUILDING] / BUILDING_SHARE
            )
            # A passage runs along the block's first axis, before the block is turned.
            low, high = ((3, 3), (7, 5)) if passage else ((1, 2), (4, 4))
            block: NDArray[np.uint8] = np.full(self._rng.integers(low, high), BUILDING, np.uint8)
            if passage:
                block[:, lane := int(self._rng.integers(1, block.shape[1] - 1))] = ROOFED
            turned = self._rng.random() < 0.5
            height, width = block.T.shape if turned else block.shape
            top, left = self._rng.integers(1, np.subtract(self.terrain.shape, (height, width)))
            plot = np.s_[top : top + height, left : left + width]
            counts = np.bincount(block.ravel(), minlength=5)
            if taken[plot].any() or (counts > self._wanted + 2).any():
                continue
            self.terrain[plot] = block.T if turned else block
            self._wanted -= counts
            taken[top - 1 : top + height + 1, left - 1 : left + width + 1] = True
            if passage:
                ends = [(lane, -1), (lane, width)] if turned else [(-1, lane), (height, lane)]
                self._mouths += [(top + row, left + column) for row, column in ends]

    def plant_cover(self) -> None:
        for _ in range(self.terrain.size):
            kind = CANOPY if self._wanted[CANOPY] > self._wanted[UNDERGROWTH] else UNDERGROWTH
            if self._wanted[kind] < 1:
                return
            near = self._mouths.pop() if self._mouths else self._rng.integers(self.terrain.shape)
            size = self._rng.integers(2, 4, 2)
            top, left = np.maximum(np.subtract(near, self._rng.integers(size)), 0)
            patch = np.s_[top : top + size[0], left : left + size[1]]
            free: NDArray[np.bool_] = (self.terrain[patch] == OPEN) & ~self._kept_open[patch]
            if free.sum() <= self._wanted[kind] + 2:
                self.terrain[patch][free] = kind
                self._wanted[kind] -= free.sum()
