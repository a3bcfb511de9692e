"""`heeler/Herding-v0` as `gymnasium.make` builds it: one world."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from heeler import envs
from heeler.envs import Floats, State
from heeler.herding.config import HerdingConfig
from heeler.herding.rendering import RENDER_METADATA, new_painter
from heeler.herding.simulator import PLACES, Simulator
from heeler.herding.views import Observation, view_of
from heeler.media.rendering import Renderer


class HerdingEnv(gymnasium.Env[Floats, ArrayLike]):
    """One herding world, which plays exactly as a world of `HerdingVectorEnv` with its seed."""

    metadata = RENDER_METADATA

    def __init__(
        self,
        config: HerdingConfig | None = None,
        *,
        observation: Observation = "positions",
        num_threads: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        options = envs.with_step_limit(options, envs.limit_given_to_make(type(self)))
        self.config = HerdingConfig.of(config, **options)
        self.metadata = dict(RENDER_METADATA)  # Gymnasium's vectorisers write to it.
        self.render_mode = render_mode
        self._renderer = Renderer(partial(new_painter, self.config), render_mode, RENDER_METADATA)
        threads = envs.thread_count(num_threads)
        self._simulator = Simulator(
            self.config, 1, AutoresetMode.DISABLED, threads, view_of(observation)
        )
        self.observation_space, self.action_space = self._simulator.spaces()
        self._action_shape = self.action_space.shape

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """The options "dogs" [D, 2], "sheep" [N, 2] and "goal" [2] replace the drawn places."""
        options = dict(options or {})
        for name in options.keys() & PLACES:
            places = envs.floats(name, options[name])
            has_world_axis = places.ndim == (2 if name == "goal" else 3)
            options[name] = places if has_world_axis else places[np.newaxis]
        seed = None if seed is None else envs.checked_seed(seed)
        observations, _, _ = self._simulator.reset(seed, options)
        super().reset(seed=seed)
        if self.render_mode == "human":
            self.render()
        return observations[0], {"first": True, "won": False}

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        action = envs.floats("an action", action)
        if action.shape == (self.config.num_dogs, 2) and self._simulator.view:
            action = action.ravel()
        if action.shape != self._action_shape:
            raise ValueError(f"an action must have shape {self._action_shape}, not {action.shape}")
        observations, reward, terminated, truncated, won, _ = self._simulator.core.step(
            action[None]
        )
        if self.render_mode == "human":
            self.render()
        info = {"first": False, "won": won.item()}
        return (
            self._simulator.seen(observations[0]),
            reward.item(),
            terminated.item(),
            truncated.item(),
            info,
        )

    def get_state(self) -> State:
        """A structured array of length one, with all that decides the world's future."""
        return self._simulator.get_state()

    def set_state(self, state: State) -> Floats:
        """Returns the observation."""
        observation: Floats = self._simulator.set_state(state)[0]
        return observation

    def render(self) -> NDArray[np.uint8] | None:
        pictures = self._renderer.render(1, self._simulator.get_state)
        return pictures[0] if pictures else None

    def close(self) -> None:
        self._renderer.close()
