"""What each kind of player is trained on: its environment, its rewards and its critic's view."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from heeler import ranks
from heeler.envs import Floats
from heeler.learning.ppo.network import ActorCritic
from heeler.learning.ppo.objectives import Guessing
from heeler.learning.ppo.rollouts import Envs
from heeler.pursuit.coaching import Coaching, Selection
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.evaluation import evaluate
from heeler.pursuit.ladder import LadderConfig, Stage
from heeler.pursuit.layouts import Side
from heeler.pursuit.learned import SUFFIX, Levels, level_file, load_levels, respond, task_of
from heeler.pursuit.players import Mixture
from heeler.pursuit.roster import PlayerSource
from heeler.pursuit.vector_env import DuelVectorEnv
from heeler.runs import PathLike

# Each is for as many steps or cells as the map's longer side has, so it means the same on any map.
SIGHT_BONUS = 1.25  # at first: it fades to nothing
PROGRESS_BONUS = 0.5
# This is for a game that lasts to the limit. Without it, an evader seldom finds what waiting gains.
PATIENCE_BONUS = 0.3

STEADY_SHARE = 0.2  # of the classifier's games, in which the team does not switch
PAYOFF_GAMES = 2000


@dataclass(frozen=True)
class Lesson:
    envs: Envs
    arguments: dict[str, Any]  # for `train_ppo`
    # Is told the share of the lesson that is left.
    fade: Callable[[float], None] = lambda left: None


@dataclass(frozen=True)
class Syllabus:
    game: PursuitConfig
    config: LadderConfig
    threads: int

    def response(self, side: Side, opponent: PlayerSource, openers: Levels | None = None) -> Lesson:
        envs = self._envs(side, opponent)
        arguments = {"privileged": envs.duel.opposing_observations, "task": envs.task}
        return (
            Lesson(envs, arguments) if side == "evader" else self._coached(envs, arguments, openers)
        )

    def lesson(self, stage: Stage, folder: Path, seed: int) -> Lesson:
        """All earlier stages' weights are in `folder`."""
        evaders: list[PathLike] = [
            "level0",
            *(level_file(folder, "evader", k + 1) for k in range(self.config.levels)),
        ]
        if stage.level is not None and stage.side == "evader":
            return self.response("evader", level_file(folder, "team", stage.level - 1))
        count = len(evaders) if stage.level is None else stage.level
        levels = load_levels(folder, count, self.game, self.threads)
        if stage.level is not None:
            return self.response("team", evaders[stage.level], levels)

        envs = self._envs("team", [(evader, 1) for evader in evaders])

        def label() -> Floats:
            keys, _ = envs.duel.games.core.clocks(False)
            return np.eye(count, dtype=np.float32)[cast(Mixture, envs.duel.seat.player).picks(keys)]

        if stage.kind == "adaptive":
            play = partial(
                evaluate,
                episodes=PAYOFF_GAMES,
                seed=seed,
                config=self.game,
                num_threads=self.threads,
            )
            teams = [level_file(folder, "team", k) for k in range(count)]
            payoffs = [[play(team, evader).capture_rate for evader in evaders] for team in teams]
            arguments = {
                "objective": Guessing(partial(respond, payoffs=np.array(payoffs, np.float32))),
                "privileged": label,
                "task": task_of("adaptive", self.game, payoffs=payoffs),
            }
            return Lesson(Selection(envs, levels, STEADY_SHARE), arguments)

        is_switcher = stage.kind == "switcher"
        arguments = {
            "start": ActorCritic.load(folder / (("adaptive" if is_switcher else "team0") + SUFFIX)),
            "privileged": lambda: np.hstack([envs.duel.opposing_observations(), label()]),
            "task": task_of("switcher" if is_switcher else "team", self.game),
        }
        return (
            Lesson(Selection(envs, levels), arguments)
            if is_switcher
            else self._coached(envs, arguments)
        )

    @property
    def _side(self) -> int:
        return max(max(city.shape) for city in self.game.cities)

    def _envs(self, side: Side, opponent: PlayerSource) -> DuelVectorEnv:
        """Only a win pays, apart from the bonuses. A weight that the user has set is kept."""
        weights = {"loss_weight": 0.0}
        if side == "evader":
            weights["progress_weight"] = PROGRESS_BONUS / self._side
            weights["step_weight"] = PATIENCE_BONUS / (self.game.step_limit or 4 * self._side)
        unset = {
            name: value for name, value in weights.items() if name not in self.game.model_fields_set
        }
        worlds = ranks.share_of("worlds", self.config.worlds)
        return DuelVectorEnv(
            side, opponent, worlds, self.game.replace(**unset), num_threads=self.threads
        )

    def _coached(
        self, envs: DuelVectorEnv, arguments: dict[str, Any], openers: Levels | None = None
    ) -> Lesson:
        coaching = Coaching(envs, openers or Levels([]))
        bonus = 0 if "sight_weight" in self.game.model_fields_set else SIGHT_BONUS / self._side

        def fade(left: float) -> None:
            coaching.sight_bonus = left * bonus

        return Lesson(coaching, arguments, fade)
