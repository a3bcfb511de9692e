"""A round robot on an occupancy grid."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heeler._core import planning as native
from heeler.planning.worlds import Doubles, World, finite, number, rows_of


def check_map_size(rows: int, columns: int, source: object = "the map") -> None:
    if rows * columns > native.MAX_CELLS or max(rows, columns) > native.MAX_SIDE:
        raise ValueError(
            f"{source} has {rows:,} by {columns:,} cells, which is over the limit of "
            f"{native.MAX_SIDE:,} a side and {native.MAX_CELLS:,} in all"
        )


class GridWorld(World):
    """`blocked` is bool [rows, columns]. x runs along the columns, and y along the rows.

    Cell (row, column) is the square from (column, row) to (column + 1, row + 1), with its edges and
    corners. All that is off the map is blocked. States, lengths and `radius` are in cells, unless
    `resolution` gives a cell's size and `origin` the x, y and yaw of the first cell's corner.
    `y_up` says that row 0 is the bottom row of pictures and of scenario files.
    """

    kind = "map"
    planners = ("grid_search", "rrt_connect", "rrt", "est", "rrt_star")
    dims = 2

    def __init__(
        self,
        blocked: ArrayLike,
        radius: float = 0.0,
        *,
        resolution: float = 1.0,
        origin: ArrayLike = (0.0, 0.0, 0.0),
        y_up: bool = False,
    ) -> None:
        self._blocked = _cells(blocked)
        radius, resolution = number("radius", radius), number("resolution", resolution)
        place = finite("origin", origin)
        if not 1e-9 <= resolution <= 1e9:
            raise ValueError(f"resolution must be from 1e-9 to 1e9, not {resolution}")
        if not 0 <= radius <= max(self._blocked.shape) * resolution:
            raise ValueError(f"radius must be from 0 to the size of the map, not {radius}")
        if place.shape not in ((2,), (3,)):
            raise ValueError(f"origin must be x, y and yaw, not {origin!r:.60}")
        if np.abs(place[:2]).max() > 2e9 * resolution:  # beyond it, rounding would eat the margin
            raise ValueError(
                f"the origin {place.tolist()} is over the limit of 2e9 cells from zero"
            )
        x, y, yaw = map(float, np.append(place, 0)[:3])
        self._radius, self._resolution, self._origin = radius, resolution, (x, y, yaw)
        self.y_up, self.unit = y_up, "cells" if resolution == 1 and not y_up else "m"
        self._core = native.GridWorld(self._blocked, radius, resolution, x, y, yaw)

    @property
    def core(self) -> native.GridWorld:
        return self._core

    @property
    def blocked(self) -> NDArray[np.bool_]:
        """A read-only copy of the cells. To change a map, make a new world."""
        return self._blocked

    @property
    def radius(self) -> float:
        return self._radius

    @property
    def resolution(self) -> float:
        return self._resolution

    @property
    def origin(self) -> tuple[float, float, float]:
        return self._origin

    def __reduce__(self) -> tuple[Any, ...]:
        frame: dict[str, Any] = {
            "resolution": self.resolution,
            "origin": self.origin,
            "y_up": self.y_up,
        }
        return functools.partial(GridWorld, **frame), (self.blocked, self.radius)

    def __repr__(self) -> str:
        rows, columns = self.blocked.shape
        return f"<GridWorld {rows} x {columns}, cells of {self.resolution}, radius {self.radius}>"

    def list_geometry(self) -> list[ArrayLike]:
        return [np.packbits(self.blocked), self.radius, self.resolution, self.origin]

    def from_cells(self, points: ArrayLike) -> Doubles:
        """The states at [..., 2] places in cells, as (column, row). Centres end in .5."""
        (flat,), shape = rows_of(2, points=points)
        return self._core.from_cells(flat).reshape(*shape, 2)

    def distance_field(self) -> NDArray[np.float32]:
        """[rows, columns]: from each cell's centre to the nearest blocked cell or border."""
        return self._core.distance_field()

    def clearance(self, states: ArrayLike) -> Doubles:
        """For [..., 2] states, the exact gap between the robot's rim and the nearest wall."""
        (flat,), shape = rows_of(2, states=states)
        return self._core.wall_distances(flat).reshape(shape) - self.radius

    def edges_are_free(self, starts: ArrayLike, ends: ArrayLike) -> NDArray[np.bool_]:
        """Whether the robot can go straight from each of [..., 2] states to its end."""
        flat, shape = rows_of(2, starts=starts, ends=ends)
        return self._core.edges_are_free(*flat).reshape(shape)

    def connects(self, starts: ArrayLike, ends: ArrayLike) -> NDArray[np.bool_]:
        """Whether any path leads from each of [..., 2] states to its end."""
        flat, shape = rows_of(2, starts=starts, ends=ends)
        return self._core.connects(*flat).reshape(shape)


def _cells(blocked: Any) -> NDArray[np.bool_]:
    if isinstance(blocked, list | tuple) and all(hasattr(row, "__len__") for row in blocked):
        for index, row in enumerate(blocked):
            if len(row) != len(blocked[0]):
                raise ValueError(
                    f"the map is ragged: row {index} has {len(row)} cells, "
                    f"and row 0 has {len(blocked[0])}"
                )
    given = np.asarray(blocked)
    if given.ndim != 2 or not given.size or given.dtype.kind not in "biuf":
        raise ValueError(
            f"blocked must be a table of bools, not {given.dtype} of shape {given.shape}. "
            "load_map reads files"
        )
    check_map_size(*given.shape)
    cells: NDArray[np.bool_] = given.astype(np.bool_, order="C")
    if given.dtype != np.bool_ and (odd := cells != given).any():
        row, column = np.unravel_index(odd.argmax(), odd.shape)
        raise ValueError(
            f"blocked has {given[row, column]} at row {row}, column {column}, and may have only "
            "0 and 1: compare it with a threshold first"
        )
    cells.flags.writeable = False
    return cells
