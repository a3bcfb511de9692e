"""MovingAI's benchmark files: maps and scenarios."""

import csv
import functools
import math
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from heeler._core import planning as native
from heeler.files import read_text
from heeler.grids import MOVINGAI_BLOCKED, MOVINGAI_FREE, numbered_lines, parse_grid
from heeler.planning.grid import GridWorld, check_map_size
from heeler.planning.worlds import Problem
from heeler.runs import PathLike

FREE, BLOCKED = MOVINGAI_FREE, MOVINGAI_BLOCKED + "#"
MAX_SCENARIO_BYTES = 2**27


def read_map(path: Path) -> NDArray[np.bool_]:
    values = dict.fromkeys(FREE, 0) | dict.fromkeys(BLOCKED, 1)
    legend = f"a MovingAI map, where {FREE} are free and {BLOCKED} are blocked"
    text = read_text(path, native.MAX_CELLS + 2**20)
    return parse_grid(text, path, values, legend, check_map_size).view(np.bool_)


def load_scenarios(path: PathLike, world: GridWorld | None = None) -> list[Problem]:
    """Reads the problems of a MovingAI `.scen` file.

    Args:
        path: The file. Its x and y count cells from the top-left corner of the map as drawn.
        world: The map of all rows. By default each row's map is read from beside the file.

    Returns:
        One problem per row, between cell centers, with the row's optimal length.

    Raises:
        ValueError: A row is invalid or does not fit its map, a map is missing, or rows that name
            different maps would share one.
    """
    path = Path(path)
    if world is not None and not isinstance(world, GridWorld):
        raise ValueError(f"world must be a GridWorld, not {world!r:.60}")
    worlds: dict[str, GridWorld] = {}
    load = functools.cache(lambda file: GridWorld(read_map(file)))  # Names may share a file.
    map_names: dict[GridWorld, str] = {}
    problems: list[Problem] = []
    for number, line in numbered_lines(read_text(path, MAX_SCENARIO_BYTES)):
        where = f"{path}, line {number}"
        # Tabs and semicolons leave room for a decimal comma, and all but spaces for a map's name.
        separator = next((mark for mark in "\t;|," if line.count(mark) >= 8), None)
        if len(line) > csv.field_size_limit():
            raise ValueError(f"{where} is too long for a scenario")
        row = next(csv.reader([line], delimiter=separator)) if separator else line.split()
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        numbers = [_number(cell) for cell in cells]
        if not cells or (not problems and sum(n is not None for n in numbers) < 3):
            continue  # an empty row, the version, a title or a header
        if len(cells) < 9:
            raise ValueError(
                f"{where}: there are {len(cells)} columns, not bucket, map, width, height, "
                "start x, start y, goal x, goal y and optimum"
            )
        *whole, optimum = numbers[-7:]
        for cell, value in zip(cells[-7:], [*whole, optimum and abs(optimum) // 1], strict=True):
            if value is None or value < 0 or not value.is_integer():
                raise ValueError(f"{where}: {cell!r:.40} is not a number that fits its column")
        width, height, *ends = (int(value or 0) for value in whole)
        name = " ".join(cells[1:-7])
        if name not in worlds:
            worlds[name] = world or load(_find_map(path, name, where).resolve())
            stem = PureWindowsPath(name).stem
            if (first_stem := map_names.setdefault(worlds[name], stem)).lower() != stem.lower():
                raise ValueError(
                    f"{where}: it is for the map {stem!r} and earlier rows are for "
                    f"{first_stem!r}, but there is one map for both: put each beside the file"
                )
        own = worlds[name]
        if own.blocked.shape != (height, width):
            raise ValueError(
                f"{where}: it is for a map {width} wide and {height} high, "
                f"not {own.blocked.shape[1]} wide and {own.blocked.shape[0]} high"
            )
        if max(ends[::2]) >= width or max(ends[1::2]) >= height:
            raise ValueError(f"{where}: the start or the goal is off the map")
        if own.y_up:  # Its row 0 is at the bottom of the image.
            ends[1::2] = [height - 1 - y for y in ends[1::2]]
        start, goal = own.from_cells(np.reshape(ends, (2, 2)) + 0.5)
        problems.append(Problem(own, start, goal, max(optimum or 0, 0) * own.resolution))
    if not problems:
        raise ValueError(f"{path} has no rows of scenarios. If it is a map, load it as one")
    return problems


def _number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _find_map(scenario: Path, written: str, where: str) -> Path:
    written = written.replace("\\", "/")
    name = written.rpartition("/")[2]
    for path in (scenario.parent / written, scenario.parent / name, scenario.with_suffix("")):
        if path.is_file() and path != scenario:
            return path
    raise ValueError(f"{where}: its map {name!r} is not in {scenario.parent}. Give the map too")
