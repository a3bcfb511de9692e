"""Text files with a character for each cell: MovingAI's maps, or the same without the header."""

import itertools
import re
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

MOVINGAI_FREE, MOVINGAI_BLOCKED = ".GS", "@OTW"
SEPARATORS = " \t,;|"
MAX_LINES = 2**18


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """Those that are not blank, each with its number."""
    lines = enumerate((line.strip() for line in text.split("\n")), 1)
    return [(number, line) for number, line in lines if line]


def parse_grid(
    text: str,
    source: object,
    values: Mapping[str, int],
    legend: str,
    check_size: Callable[[int, int, object], None],
) -> NDArray[np.uint8]:
    """The value of each cell's character, in either case.

    `legend` ends the sentence "'x' is not a cell of". `check_size` gets the rows and columns.
    """
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"{source} is over the limit of {MAX_LINES:,} lines")
    lines = numbered_lines(text)
    stated = {}
    header = next((i + 1 for i, (_, line) in enumerate(lines) if line.lower() == "map"), 0)
    for number, line in lines[:header]:
        if size := re.match(r"(height|width)\b[\s:=]*(.*)", line.lower()):
            if not re.fullmatch(r"[0-9]{1,12}", size[2]):
                raise ValueError(f"{source}, line {number}: {size[2]!r:.40} is not a {size[1]}")
            stated[size[1]] = int(size[2])
    rows = [(number, line, _cells(line)) for number, line in lines[header:]]
    if any(cells != line for _, line, cells in rows):  # a spreadsheet: drop empty rows
        rows = [row for row in rows if row[1].strip(SEPARATORS)]
    if not rows:
        raise ValueError(f"{source} has no rows of cells")

    known = "".join(values)
    stranger = re.compile(f"[^{re.escape(known.upper() + known.lower())}]")
    marks = [mark for mark in known if not mark.isalpha()]

    def is_title(cells: str) -> bool:
        """It has another length than the rows, and is mostly words."""
        start = cells[:300]
        is_words = len(stranger.findall(start)) > len(start) / 3 > 2 * sum(map(start.count, marks))
        return is_words and len(cells) != len(rows[-1][2]) and any(map(str.isalnum, start))

    rows = list(itertools.dropwhile(lambda row: is_title(row[2]), rows))
    height, width = stated.get("height", len(rows)), stated.get("width", len(rows[0][2]))
    check_size(height, width, source)

    for number, line, cells in rows:
        if found := stranger.search(cells):
            column = found.start() if cells == line else line.index(found[0])
            raise ValueError(
                f"{source}, line {number}, column {column + 1}: {found[0]!r} is not a cell of "
                + legend
                + (". Is a cell empty?" if found[0] in SEPARATORS else "")
            )
        if len(cells) != width:
            like = "" if "width" in stated else f" like line {rows[0][0]}"
            raise ValueError(
                f"{source}, line {number}: the row has {len(cells)} cells, not {width}{like}"
            )
    if len(rows) != height:
        raise ValueError(f"{source} has {len(rows)} rows, and its header says {height}")
    table = np.zeros(128, np.uint8)
    for character, value in values.items():
        table[[ord(character.upper()), ord(character.lower())]] = value
    grid = np.empty((height, width), np.uint8)
    for row, (_, _, cells) in zip(grid, rows, strict=True):
        row[:] = table[np.frombuffer(cells.encode(), np.uint8)]
    return grid


def _cells(line: str) -> str:
    """The line itself, unless it is single characters with separators, as in a spreadsheet."""
    if not re.match(f'".*"|.[{SEPARATORS}]', line):
        return line
    items = re.split(f" *[{SEPARATORS}] *", line.replace('"', "").rstrip(SEPARATORS))
    return "".join(items) if (len(items) == 1 and items[0]) or {*map(len, items)} == {1} else line
