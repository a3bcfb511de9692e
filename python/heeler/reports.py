"""Figures and progress, as every command reports them."""

import contextlib
import csv
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from heeler import ranks
from heeler.runs import whole

# Called with the work done so far and the total.
Progress = Callable[[int, int], None]
_FORMULA = tuple("=+-@")


def no_progress(done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def wilson_interval(successes: int, count: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a rate."""
    z = 1.959964
    centre = successes + z * z / 2
    spread = z * math.sqrt(successes * (count - successes) / count + z * z / 4)
    low, high = (centre - spread) / (count + z * z), (centre + spread) / (count + z * z)
    return (low if successes else 0.0), (high if successes < count else 1.0)


def rate_text(successes: int, count: int) -> str:
    """For a table: the rate, and its 95% interval rounded outwards."""
    low, high = wilson_interval(successes, count)
    rate = "100%" if successes == count else f"{successes / count:.1%}"
    return f"{rate} ({math.floor(100 * low)}-{math.ceil(100 * high)})"


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Text that a spreadsheet would take for a formula gets a quote before it."""
    with whole(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [
                f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA) else cell
                for cell in row
            ]
            for row in itertools.chain([header], rows)
        )


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for index, column in enumerate(columns):
        table.add_column(column, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on standard error, which leaves standard output to the results."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:<18}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    bar = progress.Progress(
        *columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4
    )
    task = bar.add_task(label, total=None)

    # The bar appears with the first report, so a mistake found before that is the only line.
    def report(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()

    try:
        with contextlib.redirect_stdout(sys.stderr):  # what a user's policy prints
            yield no_progress if ranks.RANK else report
    finally:
        if bar.live.is_started:
            bar.stop()
