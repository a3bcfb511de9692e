"""One world as a PettingZoo parallel environment, with an agent for each dog."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo  # type: ignore[import-untyped]
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from heeler.envs import Floats, floats
from heeler.herding.config import HerdingConfig
from heeler.herding.env import HerdingEnv
from heeler.herding.simulator import PLACES
from heeler.herding.views import DogView
from heeler.media.rendering import Picture

ByDog = dict[str, Any]


class ParallelEnv(pettingzoo.ParallelEnv):  # type: ignore[misc]
    """The agents are "dog_0", "dog_1" and so on. Each has its own view, and all get one reward."""

    def __init__(self, config: HerdingConfig, view: DogView, render_mode: str | None) -> None:
        self.config, self.render_mode, self._view = config, render_mode, view
        self.world = HerdingEnv(config, render_mode=render_mode)
        self.metadata = self.world.metadata | {
            "name": "heeler_herding_v0",
            "is_parallelizable": True,
        }
        self.possible_agents = [f"dog_{dog}" for dog in range(config.num_dogs)]
        self.agents: list[str] = []
        both, names = view.space(config), self.possible_agents
        self.observation_spaces = {name: spaces.Box(both.low[0], both.high[0]) for name in names}
        self.action_spaces = {name: spaces.Box(-1, 1, (2,)) for name in names}
        self.state_space = self.world.observation_space
        self._places: Floats | None = None

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByDog, ByDog]:
        """The options are the single environment's. PettingZoo requires that others are ignored."""
        places = {name: value for name, value in (options or {}).items() if name in PLACES}
        observation, info = self.world.reset(seed=seed, options=places)
        self.agents = list(self.possible_agents)
        return self._for_each(observation, info)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByDog, ByDog, ByDog, ByDog, ByDog]:
        if not (dogs := self.agents):
            raise ResetNeeded("call reset() first: no game is under way")
        moves = {dog: floats(f"{dog}'s action", action) for dog, action in actions.items()}
        if (shapes := {dog: move.shape for dog, move in moves.items()}) != dict.fromkeys(
            dogs, (2,)
        ):
            raise ValueError(f"each of {dogs} needs an action of shape (2,), not {shapes}")
        observation, *shared, info = self.world.step(np.concatenate([moves[dog] for dog in dogs]))
        rewards, terminated, truncated = (dict.fromkeys(dogs, each) for each in shared)
        self.agents = [] if any(shared[1:]) else dogs
        views, infos = self._for_each(observation, info)
        return views, rewards, terminated, truncated, infos

    def state(self) -> Floats:
        """The single environment's observation, for a central critic."""
        if self._places is None:
            raise ResetNeeded("call reset() first: no game is under way")
        return self._places.copy()

    def render(self) -> Picture | None:
        return self.world.render()

    def close(self) -> None:
        self.world.close()

    def _for_each(self, observation: Floats, info: dict[str, Any]) -> tuple[ByDog, ByDog]:
        self._places, dogs = observation, self.possible_agents
        views = dict(zip(dogs, self._view(observation, self.config, 1), strict=True))
        return views, {dog: dict(info) for dog in dogs}


def parallel_env(
    config: HerdingConfig | None = None,
    *,
    view: DogView | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> ParallelEnv:
    """Keywords override `config`. There are two dogs unless one of those says otherwise."""
    game = HerdingConfig.of(config, **options)
    game = game if "num_dogs" in game.model_fields_set else game.replace(num_dogs=2)
    if not isinstance(view, DogView | None):
        raise ValueError(f"view must be a DogView, not {view!r:.60}")
    return ParallelEnv(game, view or DogView(), render_mode)
