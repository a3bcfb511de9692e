"""Reads a table of numbers, as a program or a spreadsheet saved it."""

import io
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from heeler.envs import Floats
from heeler.files import read_text
from heeler.herding.episode import MAX_NUMBER

MAX_BYTES = 2**30

_NUMBER = re.compile(
    r"""["']?([-+]?\.?\d[-+\d.e]*|n/?an?|[-+]?inf|#[\w/]+[!?]|#n/a)["']?""", re.IGNORECASE
)
_EMPTY = re.compile(r"""[\s,;|"]*""")


class Table(NamedTuple):
    path: Path
    values: Floats  # [rows, columns]
    lines: list[int]  # where each row stands in the file


def read_table(path: Path) -> Table:
    """The numbers, less any titles, headers, comments and empty rows."""
    if not path.is_file():
        raise ValueError(f"{path} is missing")
    text = read_text(path, MAX_BYTES).replace("\N{MINUS SIGN}", "-")
    lines = _rows_by_line_number(path, text)
    cells = _parse(path, lines)
    if any(dtype.kind not in "fi" for dtype in cells.dtypes):
        # What is left as text may be a number with a decimal comma, in quotes.
        words = pd.Series(cells.to_numpy(object).ravel()).astype(str).str.replace(",", ".")
        cells = pd.DataFrame(pd.to_numeric(words, errors="coerce").to_numpy().reshape(cells.shape))
    values = cells.to_numpy(np.float64)
    if len(bad := np.argwhere(~(np.abs(values) <= MAX_NUMBER))):
        number = list(lines)[bad[0][0]]
        raise ValueError(
            f"{path}, line {number}: column {bad[0][1] + 1} of {lines[number]!r:.60} is empty or "
            f"not a finite number within {MAX_NUMBER:g} of zero"
        )
    numbers = list(lines)
    if text.endswith(lines[numbers[-1]]) and _ends_short([lines[n] for n in numbers[-20:]]):
        raise ValueError(
            f"{path}, line {numbers[-1]}: the row seems cut off, as its last number is short and "
            "it has no line end. If it is whole, end the line"
        )
    return Table(path, np.ascontiguousarray(values, np.float32), numbers)


def _ends_short(rows: list[str]) -> bool:
    """Whether the last number has fewer decimals, and digits, than nearly all above it."""
    if len(rows) < 10:  # Too few to tell, unless heeler wrote them, with nine digits in each.
        *others, last = (sum(map(str.isdigit, cell)) for cell in rows[-1].split(","))
        return bool(others) and all(each == 9 for each in others) and last < 9
    mark = "[.,]" if re.search(r"[;|\t]", rows[0]) else r"\."
    ends = [re.search(rf"(\d*)(?:{mark}(\d*))?$", row[-40:]) for row in rows]
    sizes = np.array([(len(end[2] or ""), len(end[1] + (end[2] or ""))) for end in ends if end])
    return bool((sizes[-1] < np.quantile(sizes[:-1], 0.25, axis=0)).all())


def _parse(path: Path, lines: dict[int, str]) -> pd.DataFrame:
    first = next(iter(lines.values()))
    separator = next((mark for mark in ";\t|," if mark in first), r"\s+")
    content = "\n".join(lines.values()).encode()
    try:
        cells = pd.read_csv(
            io.BytesIO(content if separator == "," else content.replace(b",", b".")),
            sep=separator,
            header=None,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if not (row := re.search(r"in line (\d+)", str(error))):
            raise ValueError(f"{path}: {error}") from None
        number = list(lines)[int(row[1]) - 1]
        raise ValueError(f"{path}, line {number}: more columns than the first row has") from None
    if not cells.iloc[0].hasnans:
        return cells

    # A spreadsheet may save empty columns on either side. One in between is a gap in the data.
    filled = cells.notna().any().to_numpy()
    return cells.loc[:, (filled.cumsum() > 0) & (filled[::-1].cumsum()[::-1] > 0)]


def _rows_by_line_number(path: Path, text: str) -> dict[int, str]:
    lines: dict[int, str] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if _EMPTY.fullmatch(line) or line.startswith("# "):
            continue
        if lines or _is_row(line):
            lines[number] = line.strip(" ")
    if not lines:
        raise ValueError(f"{path} has no rows of numbers")

    # Pandas heads columns that have no names with 0, 1, 2 and so on.
    top = next(iter(lines))
    heads = re.findall(r"[^\s,;|]+", lines[top])
    if len(lines) > 1 and heads == [str(column) for column in range(len(heads))]:
        del lines[top]
    return lines


def _is_row(line: str) -> bool:
    """Whether half its cells are numbers. So a spoilt first row is not dropped as a header."""
    cells = [cell.split() for cell in re.split(r"[,;|\t]", line) if cell.strip()]
    return 2 * sum(all(map(_NUMBER.fullmatch, words)) for words in cells) >= len(cells)
