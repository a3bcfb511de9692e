"""Training curves, as every learner logs them: a table, a plot, TensorBoard and wandb."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from heeler import ranks
from heeler.envs import whole_number
from heeler.extras import needs_extra
from heeler.reports import write_csv
from heeler.runs import INITIAL_STATE_FILE
from heeler.settings import Settings, unknown

LOG_FILE, PLOT_FILE = "log.csv", "curves.png"
SECONDS_BETWEEN_PLOTS = 60
PANELS_IN_ROW = 4

Row = dict[str, Any]
Send = Callable[[int, Mapping[str, float]], None]
Services = str | Sequence[str] | None


class LogOptions(Settings):
    """Logging"""

    log_to: str | list[str] = []  # noqa: RUF012
    """Where to send the curves too: tensorboard, wandb or both."""


def checked_services(log_to: Services) -> list[str]:
    """For a trainer to call before it writes anything."""
    names = list(dict.fromkeys([log_to] if isinstance(log_to, str) else log_to or ()))
    for name in names:
        if name not in _SERVICES:
            raise unknown("log_to", name, _SERVICES)
        with needs_extra(name, f"logging to {name}"):
            __import__(name)
    return names


@contextlib.contextmanager
def open_curves(
    folder: Path,
    rows: list[Row],
    log_to: Services,
    settings: Mapping[str, Any],
    together: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each addition to `rows`, which a resumed run has some of.

    A row's first value is its step, and any other may be None or missing. `together` names the
    columns that share a panel of the plot.
    """
    with contextlib.ExitStack() as stack:
        services = [
            stack.enter_context(_SERVICES[name](folder, settings))
            for name in checked_services(log_to)
            if ranks.RANK == 0
        ]
        sent, plotted = len(rows), time.monotonic()

        def publish() -> None:
            nonlocal sent, plotted
            columns = _columns(rows)
            write_csv(folder / LOG_FILE, columns, (map(row.get, columns) for row in rows))
            for row in rows[sent:]:
                (_, step), *figures = row.items()
                for send in services:
                    send(step, {name: value for name, value in figures if value is not None})
            sent = len(rows)
            if time.monotonic() > plotted + SECONDS_BETWEEN_PLOTS:
                _plot(folder / PLOT_FILE, rows, together or {})
                plotted = time.monotonic()

        yield lambda: ranks.leading(publish)
        if rows:
            ranks.leading(publish)
            ranks.leading(_plot, folder / PLOT_FILE, rows, together or {})


def checked_rows(path: Path, saved: Any, *required: str) -> list[Row]:
    """The rows of the checkpoint at `path`. The first `required` column counts the steps."""
    rows = [dict(row) for row in saved]
    if not rows and path.name != INITIAL_STATE_FILE:
        raise ValueError("its log is empty")
    for row in rows:
        whole_number(required[0], row[required[0]], 1, 2**62)
        figures = (value for name, value in row.items() if value is not None or name in required)
        numbers = all(isinstance(each, float) or abs(each) < 2**63 for each in figures)
        if not numbers or next(iter(row)) != required[0]:
            raise ValueError(f"its log has the row {row}")
    return [{name: row[name] for name in required} | row for row in rows]


def _columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _plot(path: Path, rows: Sequence[Row], together: Mapping[str, Sequence[str]]) -> None:
    from matplotlib.figure import Figure

    from heeler.media.figures import save_figure

    step, *names = _columns(rows)
    panels: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for name in names:
        points = [(row[step], row[name]) for row in rows if row.get(name) is not None]
        if points and name != "seconds":
            title = next((title for title, group in together.items() if name in group), name)
            panels.setdefault(title, {})[name] = points
    down = math.ceil(len(panels) / PANELS_IN_ROW)
    across = math.ceil(len(panels) / down)
    figure = Figure(figsize=(3.8 * across, 3.1 * down))
    figure.subplots_adjust(wspace=0.3, hspace=0.45)
    for place, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, place, title=title.replace("_", " "), xlabel=step)
        for name, points in curves.items():
            axes.plot(*zip(*points, strict=True), ".-" if len(points) < 30 else "-", label=name)
        axes.locator_params(nbins=4)
        if title in ("success_rate", "win_rate"):
            axes.set_ylim(-0.03, 1.03)
        axes.grid(alpha=0.3)
        if title in together:
            axes.legend()
    save_figure(path, figure)


@contextlib.contextmanager
def _tensorboard(folder: Path, settings: Mapping[str, Any]) -> Iterator[Send]:
    from torch.utils.tensorboard import SummaryWriter

    writer: Any = SummaryWriter(folder / "tensorboard")  # type: ignore[no-untyped-call,unused-ignore]

    def send(step: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            writer.add_scalar(name, value, step)
        writer.flush()

    with contextlib.closing(writer):
        yield send


@contextlib.contextmanager
def _wandb(folder: Path, settings: Mapping[str, Any]) -> Iterator[Send]:
    """The account, the project and the mode are those of wandb's own environment variables."""
    import wandb

    try:
        run = wandb.init(dir=folder, name=folder.name, config=dict(settings), reinit="create_new")
    except wandb.Error as error:
        raise ValueError(f"wandb did not start: {error}") from None
    with run:
        yield lambda step, figures: run.log(dict(figures), step=step, commit=True)


_SERVICES = {"tensorboard": _tensorboard, "wandb": _wandb}
