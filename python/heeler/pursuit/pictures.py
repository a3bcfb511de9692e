"""Plots of a table and of the classifier's accuracy, and videos of games."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from matplotlib.figure import Figure

from heeler.envs import thread_count, whole_number
from heeler.media.figures import save_figure
from heeler.media.rendering import Picture
from heeler.media.video import write_video
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.drawing import Painter
from heeler.pursuit.guesses import Watched, has_classifier
from heeler.pursuit.learned import Switching
from heeler.pursuit.matches import blocks_of_seeds, moments
from heeler.pursuit.players import Player
from heeler.pursuit.roster import PlayerSource, find_player
from heeler.pursuit.run_file import game_of
from heeler.pursuit.table import Table, pooled
from heeler.reports import Progress, no_progress, write_csv
from heeler.runs import SUMMARY_FILE, PathLike, write_json

TABLE, ACCURACY, VIDEO = "table.png", "accuracy.png", "pursuit.mp4"
STEPS_PER_SECOND, PAUSE = 6, 9  # the pause after a game is in frames
FEWEST_GAMES = 30  # for a step's accuracy to be drawn


def save_report(folder: Path, table: Table, videos: int, progress: Progress = no_progress) -> None:
    """The video is of the team with the classifier, or else of the last team."""
    write_json(folder / SUMMARY_FILE, table.summary())
    columns = ["captured", "escaped", "steps", "first_sight", "steps_in_view"]
    games = (
        (*key, episode, *row)
        for key, cell in table.cells.items()
        for episode, row in enumerate(np.column_stack([getattr(cell, c) for c in columns]).tolist())
    )
    write_csv(folder / "episodes.csv", ["starts", "team", "evader", "episode", *columns], games)
    save_table(folder / TABLE, table)
    if table.accuracy:
        save_accuracy(folder / ACCURACY, table)
    name = max(reversed(table.teams), key=lambda each: has_classifier(table.teams[each]))
    game = next(iter(table.games.values()))

    def frames() -> Iterator[Picture]:
        for done, (title, evader) in enumerate(table.evaders.items()):
            progress(done, len(table.evaders))
            yield from _frames(
                table.teams[name], evader, game, videos, table.seed, title_of(name, title)
            )
        progress(len(table.evaders), len(table.evaders))

    if videos:
        write_video(folder / VIDEO, frames(), STEPS_PER_SECOND)


def save_table(path: PathLike, table: Table) -> None:
    columns, teams = [*table.evaders, "mean"], len(table.teams) + 1
    figure = Figure(
        (2 + 0.95 * len(columns) * len(table.games), 1.3 + 0.42 * teams), layout="constrained"
    )
    panels = figure.subplots(1, len(table.games), sharey=True, squeeze=False)[0]
    for axes, starts in zip(panels, table.games, strict=True):
        rows = table.rows(starts)
        rates = [
            [cell.capture_rate for cell in row] + [pooled(row)["capture_rate"]]
            for row in rows.values()
        ]
        axes.imshow(rates, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (y, x), rate in np.ndenumerate(rates):
            weight = "bold" if x == len(columns) - 1 else "normal"
            colour = "white" if rate > 0.6 else "black"
            axes.text(
                x, y, f"{100 * rate:.0f}", ha="center", va="center", color=colour, weight=weight
            )
        axes.set_xticks(range(len(columns)), map(_short, columns), parse_math=False)
        axes.set_yticks(range(len(rows)), map(_short, rows), parse_math=False)
        axes.set(title=f"Captured, %, from {starts} starts", xlabel="evader")
    panels[0].set_ylabel("team")
    save_figure(path, figure)


def save_accuracy(path: PathLike, table: Table) -> None:
    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    labels = {
        "offline": "offline: one level plays throughout",
        "online": "online: the guess picks the team",
    }
    for name, accuracy in table.accuracy.items():
        enough = accuracy.games >= min(FEWEST_GAMES, accuracy.games[0])
        axes.plot(100 * (accuracy.right / accuracy.games)[enough], label=labels[name])
    axes.set(xlabel="step", ylabel="right, % of the games under way", ylim=(0, 102), xlim=(0, None))
    axes.set_title("The classifier's guess at the evader's level")
    axes.locator_params("x", integer=True)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    save_figure(path, figure)


def save_video(
    path: PathLike,
    team: PlayerSource = "adaptive",
    evader: PlayerSource = "level0",
    episodes: int = 1,
    seed: int = 0,
    *,
    run: PathLike | None = None,
    config: PursuitConfig | None = None,
    **options: Any,
) -> None:
    """An MP4 of the first games that `evaluate` plays, with views, trails and any guess."""
    if Path(path).suffix.lower() != ".mp4":
        raise ValueError(f"the name must end in .mp4, which {path} does not")
    game, threads = game_of(run, config, options), thread_count(None)
    pair = (
        find_player(team, "team", game, threads, run),
        find_player(evader, "evader", game, threads, run),
    )
    title = title_of(*(each if isinstance(each, str) else "custom" for each in (team, evader)))
    frames = _frames(*pair, game, whole_number("episodes", episodes, 1, 1000), seed, title)
    write_video(Path(path), frames, STEPS_PER_SECOND)


def _short(name: str, most: int = 18) -> str:
    return name if len(name) <= most else "..." + name[3 - most :]


def title_of(team: str, evader: str) -> str:
    return f"{_short(team, 12)} v {_short(evader, 12)}"


def _frames(
    team: Player, evader: Player, game: PursuitConfig, episodes: int, seed: int, title: str
) -> Iterator[Picture]:
    watched = Watched(cast(Switching, team)) if has_classifier(team) else None
    painter = Painter(game, 720)
    for first in itertools.chain.from_iterable(blocks_of_seeds(seed, episodes)):
        for moment in moments(watched or team, evader, game, range(first, first + 1), 1):
            chances = watched.chances(moment.team_memory)[0].tolist() if watched else ()
            picture = painter.paint(moment.games.get_state()[0], title, chances)
            yield from itertools.repeat(picture, 1 if len(moment.playing) else PAUSE)
