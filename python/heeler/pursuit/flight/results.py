"""How games went in flight, beside the same games on the grid."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from heeler.envs import State
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.drawing import result_of
from heeler.pursuit.evaluation import Evaluation
from heeler.pursuit.flight.interface import axes_of, heading_of
from heeler.pursuit.flight.loop import STEP_SECONDS, FlownGame
from heeler.pursuit.layouts import GAME, ROLES
from heeler.reports import print_table, rate_text, write_csv
from heeler.runs import SUMMARY_FILE, PathLike, write_json

KEPT_TRACKS = 1000  # later games keep only their first and last poses in memory


class Played(NamedTuple):
    number: int
    """From 0. It has the start of that game of `evaluate`."""
    evader: str
    flown: FlownGame
    grid: State
    """How the same game ended on the grid."""


def _figures(games: list[Played]) -> dict[str, Any]:
    if not games:
        raise ValueError("no game was finished, so there are no figures")
    ends = np.array([[each.flown.states[-1], each.grid] for each in games], GAME)
    flown, grid = Evaluation.of(ends[:, 0]), Evaluation.of(ends[:, 1])
    crashed = np.array([each.flown.crashed for each in games])
    return {
        **flown.summary(),
        **{f"grid_{name}": value for name, value in grid.summary().items() if name != "episodes"},
        "crashes": int(crashed.sum()),
        "crashes_by_role": dict(zip(ROLES, crashed.sum(axis=0).tolist(), strict=True)),
        "same_as_grid": int(np.sum(ends[:, 0] == ends[:, 1])),
    }


@dataclass(repr=False)
class Flights:
    """The games of `fly`, each in flight and on the grid."""

    config: PursuitConfig
    team: str
    games: list[Played] = field(default_factory=list)

    @property
    def capture_rate(self) -> float:
        return float(_figures(self.games)["capture_rate"])

    @property
    def grid_capture_rate(self) -> float:
        return float(_figures(self.games)["grid_capture_rate"])

    @property
    def crashes(self) -> int:
        """Drones that touched the city or the ground. Each counts once in a game."""
        return int(_figures(self.games)["crashes"])

    def summary(self) -> dict[str, Any]:
        names = dict.fromkeys(each.evader for each in self.games)
        each = {name: _figures([g for g in self.games if g.evader == name]) for name in names}
        return _figures(self.games) | {"team": self.team, "evaders": each}

    def __repr__(self) -> str:
        return f"<Flights: {len(self.games)} games of {self.team}>"

    def print(self) -> None:
        def rate(figures: dict[str, Any], name: str) -> str:
            return rate_text(figures[f"{name}_count"], figures["episodes"])

        summary = self.summary()
        rows = (
            [
                name,
                f"{f['episodes']:,}",
                rate(f, "capture"),
                rate(f, "grid_capture"),
                f"{f['same_as_grid']:,}",
                f"{f['crashes']:,}",
            ]
            for name, f in (*summary["evaders"].items(), ("All", summary))
        )
        print_table(
            ["Evader", "Games", "Captured in flight", "On the grid", "Same end", "Crashes"], rows
        )

    def save(self, folder: PathLike) -> None:
        folder = Path(folder)
        header = ["game", "evader", "result", "steps", "grid_result", "grid_steps"]
        rows = (
            [number, evader, *_end(flown.states[-1]), *_end(grid), *flown.crashed.astype(int)]
            for number, evader, flown, grid in self.games
        )
        write_csv(folder / "games.csv", [*header, *(f"{role}_crashed" for role in ROLES)], rows)
        write_json(folder / SUMMARY_FILE, self.summary())


def _end(state: State) -> Iterator[object]:
    yield from (result_of(state), int(state["steps"]))


def save_tracks(folder: Path, game: Played) -> None:
    poses = game.flown.poses.astype(np.float64)
    times = np.linspace(0, STEP_SECONDS * (len(game.flown.states) - 1), len(poses))
    axes = axes_of(poses[..., 3:])
    angles = np.degrees([np.pi / 2 - heading_of(axes), np.arccos(axes[..., 2, 2].clip(-1, 1))])
    for index, role in enumerate(ROLES):
        heading, tilt = angles[:, :, index].round(2) % 360
        rows = np.column_stack([times, poses[:, index, :3], heading, tilt]).round(3) + 0
        path = folder / "tracks" / f"{game.number:04}-{role}.csv"
        write_csv(path, ["time", "east", "north", "up", "heading", "tilt"], rows.tolist())
