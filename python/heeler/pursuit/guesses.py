"""Watches the classifier of an adaptive team: its guesses, and how often they are right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Floats
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.layouts import Actions
from heeler.pursuit.learned import Switching, respond
from heeler.pursuit.matches import blocks_of_seeds, moments
from heeler.pursuit.players import Player, Turn
from heeler.reports import wilson_interval


def has_classifier(team: Player) -> bool:
    return isinstance(team, Switching) and team.payoffs is not None


class Watched(Player):
    """An adaptive team that leaves its chances in its memory. With `steady`, that level plays
    throughout, and the classifier only looks on."""

    def __init__(self, team: Switching, steady: int | None = None) -> None:
        super().__init__("team")
        self._team, self._steady = team, steady
        self.memory_size = team.memory_size + len(team.levels)

    def chances(self, memory: Floats) -> Floats:
        return memory[:, self._team.memory_size : self.memory_size]

    def act(self, turn: Turn) -> Actions:
        self.chances(turn.memory)[:] = chances = self._team.select(turn)
        levels = respond(chances, self._team.payoffs)
        return self._team.levels.act(
            levels if self._steady is None else levels * 0 + self._steady, turn
        )


@dataclass(frozen=True)
class Accuracy:
    """For each step, the games under way, and those in which the likeliest level was right."""

    games: NDArray[np.int64]
    right: NDArray[np.int64]
    right_at_the_end: int

    def summary(self) -> dict[str, Any]:
        games = int(self.games[0])
        return {
            "games_by_step": self.games.tolist(),
            "accuracy_by_step": (self.right / self.games).tolist(),
            "final_accuracy": self.right_at_the_end / games,
            "final_interval": list(wilson_interval(self.right_at_the_end, games)),
        }


def measure_accuracy(
    teams: Sequence[Watched],
    evaders: dict[int, Player],
    config: PursuitConfig,
    episodes: int,
    seed: int,
    threads: int,
) -> Accuracy:
    """Over `episodes` games of each team against each evader. `evaders` are by their levels."""
    counts: list[NDArray[np.int64]] = []
    final = 0
    for team in teams:
        for level, evader in evaders.items():
            for seeds in blocks_of_seeds(seed, episodes):
                for step, moment in enumerate(moments(team, evader, config, seeds, threads)):
                    right = team.chances(moment.team_memory).argmax(axis=1) == level
                    if not len(moment.playing):
                        final += int(right.sum())
                        break
                    if step == len(counts):
                        counts.append(np.zeros(2, np.int64))
                    counts[step] += len(moment.playing), right[moment.playing].sum()
    games, right_by_step = np.transpose(counts)
    return Accuracy(games, right_by_step, final)
