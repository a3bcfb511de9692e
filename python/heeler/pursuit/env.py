"""`heeler/Pursuit-v0` and `heeler/Evasion-v0` as `gymnasium.make` builds them: one world."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from heeler import envs
from heeler.envs import Floats, State
from heeler.media.rendering import Picture
from heeler.pursuit import layouts
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.duel import Duel
from heeler.pursuit.games import Outcome
from heeler.pursuit.rendering import RENDER_METADATA, new_renderer
from heeler.pursuit.roster import PlayerSource
from heeler.runs import PathLike


class DuelEnv(gymnasium.Env[Floats, ArrayLike]):
    """One game, which plays exactly as a world of the vector environment with its seed."""

    metadata = RENDER_METADATA

    def __init__(
        self,
        side: layouts.Side,
        opponent: PlayerSource,
        config: PursuitConfig | None = None,
        *,
        run: PathLike | None = None,
        num_threads: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        options = envs.with_step_limit(options, envs.limit_given_to_make(type(self)))
        batch = {"num_threads": num_threads, "autoreset_mode": AutoresetMode.DISABLED}
        self._duel = Duel(side, opponent, run, config, options, **batch)
        self.config = self._duel.games.config
        self.metadata = dict(RENDER_METADATA)  # Gymnasium's vectorisers write to it.
        self.render_mode = render_mode
        self._renderer = new_renderer(self.config, render_mode)
        self.observation_space = layouts.observation_space()
        self.action_space = layouts.action_space(side)
        self._action_shape = self.action_space.shape

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """The options "scout", "interceptor", "evader" and "goal" are each a (row, column)."""
        seed = None if seed is None else envs.checked_seed(seed)
        observations, outcome = self._duel.reset(seed, options)
        super().reset(seed=seed)
        if self.render_mode == "human":
            self.render()
        return observations[0], self._info(outcome)

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        action = layouts.whole_numbers("an action's moves", action)
        if action.shape != self._action_shape:
            raise ValueError(f"an action must have shape {self._action_shape}, not {action.shape}")
        observations, rewards, outcome, _ = self._duel.step(action[np.newaxis])
        if self.render_mode == "human":
            self.render()
        terminated, truncated = outcome.terminated.item(), outcome.truncated.item()
        return observations[0], rewards.item(), terminated, truncated, self._info(outcome)

    def get_state(self) -> State:
        """A structured array of length one, with all that decides the game's future."""
        return self._duel.get_state()

    def set_state(self, state: State) -> Floats:
        """Returns the observation."""
        observation: Floats = self._duel.set_state(state)[0]
        return observation

    def render(self) -> Picture | None:
        pictures = self._renderer.render(1, self._duel.games.get_state)
        return pictures[0] if pictures else None

    def close(self) -> None:
        self._renderer.close()

    def _info(self, outcome: Outcome) -> dict[str, Any]:
        captured, escaped = outcome.captured.item(), outcome.escaped.item()
        won = captured if self._duel.side == "team" else escaped
        return {"first": outcome.first.item(), "won": won, "captured": captured, "escaped": escaped}


class PursuitEnv(DuelEnv):
    """You are the team. An action is the scout's move and the interceptor's."""

    def __init__(self, evader: PlayerSource = "level0", **options: Any) -> None:
        super().__init__("team", evader, **options)


class EvasionEnv(DuelEnv):
    """You are the evader."""

    def __init__(self, team: PlayerSource = "scripted", **options: Any) -> None:
        super().__init__("evader", team, **options)
