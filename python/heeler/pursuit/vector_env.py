"""`heeler/Pursuit-v0` and `heeler/Evasion-v0` as `gymnasium.make_vec` builds them."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from heeler import envs
from heeler.envs import Flags, Floats, State
from heeler.media.rendering import Picture
from heeler.pursuit import layouts
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.duel import Duel
from heeler.pursuit.games import Outcome
from heeler.pursuit.learned import task_of
from heeler.pursuit.rendering import RENDER_METADATA, new_renderer
from heeler.pursuit.roster import PlayerSource
from heeler.runs import PathLike


class DuelVectorEnv(VectorEnv[Floats, ArrayLike, NDArray[Any]]):
    """Observations are float32 [worlds, 128], and rewards float32 [worlds].

    Keywords override `config`: see `PursuitConfig`. With `run`, the opponent's name stands for a
    player of that run, and the game is that run's.
    """

    def __init__(
        self,
        side: layouts.Side,
        opponent: PlayerSource,
        num_envs: int = 1,
        config: PursuitConfig | None = None,
        *,
        run: PathLike | None = None,
        num_threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        options = envs.with_step_limit(options, max_episode_steps)
        batch = {"num_envs": num_envs, "num_threads": num_threads, "autoreset_mode": autoreset_mode}
        self.duel = Duel(side, opponent, run, config, options, **batch)
        self.config, self.num_envs = self.duel.games.config, self.duel.games.num_envs
        self.metadata = {**RENDER_METADATA, "autoreset_mode": self.duel.games.autoreset_mode}
        self.render_mode = render_mode
        self._renderer = new_renderer(self.config, render_mode)
        self.single_observation_space = layouts.observation_space()
        self.single_action_space = layouts.action_space(side)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._all_worlds = np.ones((4, self.num_envs), np.bool_)

    @property
    def task(self) -> dict[str, Any]:
        """`learning.train_ppo` saves this with the weights, so that they can play by their path."""
        return task_of(self.duel.side, self.config)

    def reset(
        self, *, seed: envs.Seeds | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Takes the options of `Games.reset`."""
        observations, outcome = self.duel.reset(seed, options)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        if self.render_mode == "human":
            self.render()
        return observations, self._info(outcome, self._all_worlds.copy())

    def step(
        self, actions: ArrayLike, *, out: Floats | None = None
    ) -> tuple[Floats, Floats, Flags, Flags, dict[str, Any]]:
        """Steps every world. The observations go into a new array, or into `out` if given."""
        observations, rewards, outcome, final = self.duel.step(actions, out)
        info = self._info(outcome, self._all_worlds.copy())
        if final is not None and (ended := outcome.first).any():
            last = outcome._replace(first=np.zeros_like(ended))
            last = Outcome(*(flags & ended for flags in last))
            info["final_obs"], info["_final_obs"] = final, ended.copy()
            info["final_info"] = self._info(last, self._all_worlds & ended)
            info["_final_info"] = ended.copy()
        if self.render_mode == "human":
            self.render()
        return observations, rewards, outcome.terminated, outcome.truncated, info

    def get_state(self, worlds: ArrayLike | None = None) -> State:
        """A structured array with all that decides the future of each chosen world.

        `worlds` is an index, a list of them or a mask; by default all. The memory of an opponent
        is in it too, unless the opponent is the user's own.
        """
        return self.duel.get_state(worlds)

    def set_state(self, state: State, worlds: ArrayLike | None = None) -> Floats:
        """Gives the chosen worlds one state each, or all the same one. Returns all observations."""
        return self.duel.set_state(state, worlds)

    def render(self) -> tuple[Picture, ...] | None:
        """A picture of each world, or under "human" a window with the first few."""
        return self._renderer.render(self.num_envs, self.duel.games.get_state)

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()

    def _info(self, outcome: Outcome, masks: Flags) -> dict[str, Any]:
        won = outcome.captured if self.duel.side == "team" else outcome.escaped
        return {
            "first": outcome.first,
            "_first": masks[0],
            "won": won.copy(),
            "_won": masks[1],
            "captured": outcome.captured,
            "_captured": masks[2],
            "escaped": outcome.escaped,
            "_escaped": masks[3],
        }


class PursuitVectorEnv(DuelVectorEnv):
    """You are the team. Actions are int [worlds, 2]: the scout's and the interceptor's."""

    def __init__(self, num_envs: int = 1, evader: PlayerSource = "level0", **options: Any) -> None:
        super().__init__("team", evader, num_envs, **options)


class EvasionVectorEnv(DuelVectorEnv):
    """You are the evader. Actions are int [worlds]."""

    def __init__(self, num_envs: int = 1, team: PlayerSource = "scripted", **options: Any) -> None:
        super().__init__("evader", team, num_envs, **options)
