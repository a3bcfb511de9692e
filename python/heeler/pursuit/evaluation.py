"""How a team does against an evader."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from heeler.cluster import job_threads, spread
from heeler.envs import MAX_EPISODES, Flags, State, whole_number
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.layouts import CAPTURED, ESCAPED
from heeler.pursuit.matches import blocks_of_seeds, final_states
from heeler.pursuit.roster import PlayerSource, find_player
from heeler.pursuit.run_file import game_of
from heeler.reports import Progress, no_progress, wilson_interval
from heeler.runs import PathLike

EPISODES = 2000
RATES = ("capture", "draw", "escape", "seen")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Each array has an entry for every game."""

    captured: Flags
    escaped: Flags
    steps: NDArray[np.int32]
    first_sight: NDArray[np.int32]  # the step, or -1 if the evader was never seen
    steps_in_view: NDArray[np.int32]  # the start counts as a step

    @classmethod
    def of(cls, ends: State) -> Self:
        """From each game's last state."""
        track = ends["evader_track"]
        return cls(
            ends["status"] & CAPTURED > 0,
            ends["status"] & ESCAPED > 0,
            ends["steps"].copy(),
            np.where(track["count"] > 0, track["first_step"], -1),
            track["count"].copy(),
        )

    @property
    def episodes(self) -> int:
        return len(self.steps)

    @property
    def drawn(self) -> Flags:
        return ~(self.captured | self.escaped)

    @property
    def seen(self) -> Flags:
        return self.first_sight >= 0

    @property
    def capture_rate(self) -> float:
        return float(self.captured.mean())

    @property
    def draw_rate(self) -> float:
        return float(self.drawn.mean())

    @property
    def escape_rate(self) -> float:
        return float(self.escaped.mean())

    @property
    def seen_rate(self) -> float:
        return float(self.seen.mean())

    @property
    def mean_first_sight(self) -> float | None:
        """Of the games in which the evader was seen."""
        return float(self.first_sight[self.seen].mean()) if self.seen.any() else None

    @property
    def time_in_view(self) -> float:
        """The mean, over the games, of the share of a game's steps."""
        return float((self.steps_in_view / (self.steps + 1)).mean())

    def summary(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"episodes": self.episodes}
        for name, flags in zip(
            RATES, (self.captured, self.drawn, self.escaped, self.seen), strict=True
        ):
            count = int(flags.sum())
            figures[f"{name}_count"], figures[f"{name}_rate"] = count, count / self.episodes
            figures[f"{name}_interval"] = list(wilson_interval(count, self.episodes))
        return figures | {
            "first_sight": self.mean_first_sight,
            "time_in_view": self.time_in_view,
            "mean_steps": float(self.steps.mean()),
        }

    def __repr__(self) -> str:
        rates = ", ".join(f"{name}_rate={getattr(self, f'{name}_rate'):.3f}" for name in RATES)
        return f"Evaluation(episodes={self.episodes}, {rates})"


def evaluate(
    team: PlayerSource = "adaptive",
    evader: PlayerSource = "level0",
    episodes: int = EPISODES,
    seed: int = 0,
    *,
    run: PathLike | None = None,
    config: PursuitConfig | None = None,
    num_threads: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Evaluation:
    """Plays games that no training sees. One seed gives all players the same starts.

    With `run`, names stand for that run's players, and the game is that run's. Keywords override
    `config`: see `PursuitConfig`.
    """
    game, threads = game_of(run, config, options), job_threads(num_threads)
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    hunter = find_player(team, "team", game, threads, run)
    quarry = find_player(evader, "evader", game, threads, run)

    def play(seeds: range) -> Evaluation:
        return Evaluation.of(final_states(hunter, quarry, game, seeds, threads))

    blocks, done = [], 0
    for block in spread(play, blocks_of_seeds(seed, episodes)):
        blocks.append(vars(block).values())
        progress(done := done + block.episodes, episodes)
    return Evaluation(*map(np.concatenate, zip(*blocks, strict=True)))
