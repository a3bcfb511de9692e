"""A map: its terrain, its file, and what can be seen on it."""

import functools
import hashlib
import os
import re
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heeler._core import pursuit as core
from heeler.envs import whole_number
from heeler.files import read_text
from heeler.grids import MOVINGAI_BLOCKED, MOVINGAI_FREE, SEPARATORS, parse_grid
from heeler.pursuit.layouts import FACINGS, ROLES, whole_numbers
from heeler.pursuit.views import Views
from heeler.runs import PathLike, write_text
from heeler.settings import unknown

CHARACTERS = ".#cur"
OPEN, BUILDING, CANOPY, UNDERGROWTH, ROOFED = range(5)
LEGEND = ". is open, # a building, c canopy, u undergrowth and r roofed (or 0 to 4 throughout)"
SHIPPED = Path(__file__).with_name("shipped")
MAX_FILE_BYTES = 8 * core.MAX_SIDE**2

_VALUES = {character: value for value, character in enumerate(CHARACTERS)}
_DIGITS = {str(value): value for value in _VALUES.values()}
# Only under MovingAI's header, as elsewhere these letters are more likely slips.
_MOVINGAI = dict.fromkeys(MOVINGAI_FREE, OPEN) | dict.fromkeys(MOVINGAI_BLOCKED, BUILDING)

MapSource: TypeAlias = "City | PathLike | ArrayLike"


def check_size(rows: int, columns: int, source: object) -> None:
    if not 1 <= min(rows, columns) <= max(rows, columns) <= core.MAX_SIDE:
        raise ValueError(
            f"{source} has {rows:,} by {columns:,} cells, and the limit is 1 to "
            f"{core.MAX_SIDE:,} a side"
        )


class City:
    """`terrain` is [rows, columns], of the characters `.#cur` or of the numbers 0 to 4 for them.

    So an array of bools is a map of buildings. North is towards row 0.
    """

    def __init__(self, terrain: ArrayLike, name: str = "the map") -> None:
        try:
            given = np.asarray(terrain)
        except ValueError:
            raise ValueError(f"{name} has rows of different lengths") from None
        if given.ndim != 2:
            raise ValueError(f"{name} must have rows and columns, not the shape {given.shape}")
        check_size(len(given), given.shape[1], name)
        if given.dtype.kind == "U":
            cells = np.select([given == each for each in CHARACTERS], range(5), -1)
        else:
            cells = whole_numbers(
                f"the cells of {name}", given * 1 if given.dtype == bool else given
            )
        if len(strangers := np.argwhere((cells < OPEN) | (cells > ROOFED))):
            row, column = strangers[0]
            raise ValueError(
                f"{name}, row {row}, column {column}: {given[row, column].item()!r} is not a cell, "
                f"where {LEGEND}"
            )
        self.name = str(name)
        self.terrain = cells.astype(np.uint8)
        self.terrain.flags.writeable = False
        self.core = core.City(self.terrain)

    @classmethod
    def from_text(cls, text: str, name: str = "the map") -> Self:
        values = _MOVINGAI | _VALUES if re.search(r"(?im)^[ \t]*map[ \t]*$", text) else _VALUES
        if re.fullmatch(r"[0-9 \t,;|]+", text.rstrip(SEPARATORS + "\n").rpartition("\n")[2]):
            values = _DIGITS
        return cls(parse_grid(text, name, values, f"a city, where {LEGEND}", check_size), name)

    @property
    def shape(self) -> tuple[int, int]:
        return self.terrain.shape[0], self.terrain.shape[1]

    @property
    def text(self) -> str:
        """What its file holds."""
        characters = np.frombuffer(CHARACTERS.encode(), np.uint8)[self.terrain]
        return "".join(row.tobytes().decode() + "\n" for row in characters)

    @functools.cached_property
    def digest(self) -> str:
        """Trained weights know their maps by this."""
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]

    def save(self, path: PathLike) -> None:
        write_text(path, self.text)

    def visible(
        self, role: str, cell: ArrayLike, facing: str | None = None, views: Views | None = None
    ) -> NDArray[np.bool_]:
        """The cells [rows, columns] that a role sees from the cell (row, column).

        The scout needs no `facing`. `views` may be a `PursuitConfig`.
        """
        if role not in ROLES:
            raise unknown("role", role, ROLES)
        if facing not in FACINGS and (role, facing) != ("scout", None):
            raise unknown("facing", facing, FACINGS)
        place = whole_numbers("a cell's row and column", cell)
        if place.shape != (2,):
            raise ValueError(f"a cell is a row and a column, not {cell!r:.60}")
        row = whole_number("the row", int(place[0]), 0, self.shape[0] - 1)
        column = whole_number("the column", int(place[1]), 0, self.shape[1] - 1)
        if not isinstance(views, Views | None):
            raise ValueError(f"views must be a PursuitConfig, not {views!r:.60}")
        move = FACINGS.index(facing or "north") + 1
        return self.core.visible(ROLES.index(role), row, column, move, (views or _VIEWS).sizes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, City) and np.array_equal(self.terrain, other.terrain)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"City({self.name}, {self.shape[0]} by {self.shape[1]})"

    def __reduce__(self) -> tuple[Any, ...]:
        return City, (self.terrain, self.name)


_VIEWS = Views.model_construct()


def is_rows(source: object) -> bool:
    """Whether it is a list with a string for each row of one map, and not a list of paths."""
    return (
        isinstance(source, list | tuple)
        and all(isinstance(row, str) for row in source)
        and any(re.fullmatch(r"[.#cur]{3,}", row) for row in source)
    )


def load_map(source: MapSource) -> City:
    """The shipped `"city"`, a text file with a line for each row, a MovingAI map, or an array.

    The text of such a file will do too, or a list of its lines.
    """
    if isinstance(source, City):
        return source
    if is_rows(source) or (isinstance(source, str) and "\n" in source):
        return City.from_text(source if isinstance(source, str) else "\n".join(source))  # type: ignore[arg-type]
    if not isinstance(source, str | os.PathLike):
        return City(source)
    if source == "city":
        return _shipped_city()
    if not Path(source).exists() or Path(source).is_dir():
        raise ValueError(f'there is no map file at {source}. The shipped map is "city"')
    return City.from_text(read_text(Path(source), MAX_FILE_BYTES), str(source))


@functools.cache
def _shipped_city() -> City:
    return City.from_text((SHIPPED / "city.txt").read_text("utf-8"), "the shipped city")
