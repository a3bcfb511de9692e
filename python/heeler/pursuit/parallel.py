"""One game as a PettingZoo parallel environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo  # type: ignore[import-untyped]
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from heeler.envs import Floats, checked_seed
from heeler.media.rendering import Picture
from heeler.pursuit import layouts
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.games import PLACES, Games
from heeler.pursuit.layouts import MOVES, ROLES
from heeler.pursuit.rendering import RENDER_METADATA, new_renderer

ByRole = dict[str, Any]


class ParallelEnv(pettingzoo.ParallelEnv):  # type: ignore[misc]
    """The agents are "scout", "interceptor" and "evader". The first two observe the same."""

    def __init__(self, config: PursuitConfig, render_mode: str | None) -> None:
        self.metadata = {**RENDER_METADATA, "name": "heeler_pursuit_v0", "is_parallelizable": True}
        self.config, self.render_mode = config, render_mode
        self.games = Games(1, config, autoreset_mode=AutoresetMode.DISABLED)
        self._renderer = new_renderer(config, render_mode)
        self.possible_agents = list(ROLES)
        self.agents: list[str] = []
        self.observation_spaces = {role: layouts.observation_space() for role in ROLES}
        self.action_spaces = {
            role: spaces.Discrete(len(MOVES) if role == "scout" else 5) for role in ROLES
        }
        self.state_space = spaces.Box(-1, 1, (2 * layouts.WIDTH,))

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByRole, ByRole]:
        """The options "scout", "interceptor", "evader" and "goal" are each a (row, column).

        PettingZoo requires that others are ignored.
        """
        places = {name: cell for name, cell in (options or {}).items() if name in PLACES}
        observations, info = self.games.reset(
            seed=None if seed is None else checked_seed(seed), options=places
        )
        self.agents = list(ROLES)
        return self._unbatched(observations, info)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByRole, ByRole, ByRole, ByRole, ByRole]:
        if not self.agents:
            raise ResetNeeded("call reset() first: no game is under way")
        batch, rewards, terminated, truncated, info = self.games.step(
            {role: [action] for role, action in actions.items()}
        )
        ends = terminated.item(), truncated.item()
        self.agents = [] if any(ends) else self.agents
        observations, infos = self._unbatched(batch, info)
        paid = {role: rewards[role].item() for role in ROLES}
        return (
            observations,
            paid,
            dict.fromkeys(ROLES, ends[0]),
            dict.fromkeys(ROLES, ends[1]),
            infos,
        )

    def state(self) -> Floats:
        """The team's observation and then the evader's, for a central critic."""
        return np.hstack(list(self.games.observe(("team", "evader"))[0].values())).ravel()

    def render(self) -> Picture | None:
        pictures = self._renderer.render(1, self.games.get_state)
        return pictures[0] if pictures else None

    def close(self) -> None:
        self._renderer.close()

    def _unbatched(self, observations: ByRole, info: dict[str, Any]) -> tuple[ByRole, ByRole]:
        if self.render_mode == "human":
            self.render()
        flags = {name: values.item() for name, values in info.items()}
        return {role: observations[role][0].copy() for role in ROLES}, {
            role: flags.copy() for role in ROLES
        }


def parallel_env(
    config: PursuitConfig | None = None, *, render_mode: str | None = None, **options: Any
) -> ParallelEnv:
    """Keywords override `config`: see `PursuitConfig`."""
    if seats := options.keys() & {"team", *ROLES}:
        raise ValueError(
            f"you play every role here, so there is no {min(seats)} to choose. For an opponent, "
            "make heeler/Pursuit-v0 or heeler/Evasion-v0"
        )
    return ParallelEnv(PursuitConfig.of(config, **options), render_mode)
