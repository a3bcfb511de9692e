"""`heeler/Herding-v0` as `gymnasium.make_vec` builds it: many worlds, stepped by one C++ call."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from heeler import envs
from heeler.envs import Flags, Floats, State
from heeler.herding.config import HerdingConfig
from heeler.herding.rendering import RENDER_METADATA, new_painter
from heeler.herding.simulator import Simulator
from heeler.herding.views import Observation, view_of
from heeler.media.rendering import Renderer


class HerdingVectorEnv(VectorEnv[Floats, ArrayLike, NDArray[Any]]):
    """A batch of herding worlds. Keywords override `config`: see `HerdingConfig`.

    Observations are float32 [worlds, 2 * (dogs + sheep + 1)] in field units, actions are
    [worlds, 2 * dogs] in units of the dog's speed, and rewards are float32 [worlds].
    `observation` may ask for images or for each dog's view instead: see `Camera` and `DogView`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        config: HerdingConfig | None = None,
        *,
        observation: Observation = "positions",
        num_threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        mode = envs.autoreset_mode_of(autoreset_mode)
        options = envs.with_step_limit(options, max_episode_steps)
        self.config = HerdingConfig.of(config, **options)
        self.num_envs = envs.whole_number("num_envs", num_envs, 1, envs.MAX_WORLDS)
        self.metadata = {**RENDER_METADATA, "autoreset_mode": mode}
        self.render_mode = render_mode
        self._renderer = Renderer(partial(new_painter, self.config), render_mode, RENDER_METADATA)
        self._simulator = Simulator(
            self.config, self.num_envs, mode, envs.thread_count(num_threads), view_of(observation)
        )
        self.single_observation_space, self.single_action_space = self._simulator.spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._same_step = mode == AutoresetMode.SAME_STEP
        points = self.config.num_dogs + self.config.num_sheep + 1
        self._places_shape = self.num_envs, 2 * points
        self._all_worlds = np.ones(self.num_envs, np.bool_)

    def reset(
        self, *, seed: envs.Seeds | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Starts new episodes, in all worlds or in those of `options["reset_mask"]`.

        The options "dogs" [worlds, D, 2], "sheep" [worlds, N, 2] and "goal" [worlds, 2] replace
        the drawn places for this episode.
        """
        observations, won, first = self._simulator.reset(seed, options or {})
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        if self.render_mode == "human":
            self.render()
        return observations, self._info(won, first)

    def step(
        self, actions: ArrayLike, *, out: Floats | None = None
    ) -> tuple[Floats, Floats, Flags, Flags, dict[str, Any]]:
        """Steps every world. The observations go into a new array, or into `out` if given."""
        actions = envs.floats("actions", actions)
        if self._simulator.view and actions.shape[1:] == (self.config.num_dogs, 2):
            actions = actions.reshape(len(actions), 2 * self.config.num_dogs)
        if out is not None:
            if self._simulator.view:
                raise ValueError("out is only for observations that are positions")
            envs.check_buffer(out, actions)
        final: Any = np.zeros(self._places_shape, np.float32) if self._same_step else None
        observations, rewards, terminated, truncated, won, first = self._simulator.core.step(
            actions, out, final
        )
        info = self._info(won, first)
        observations = self._simulator.seen(observations)
        if final is not None and first.any():
            if self._simulator.view:
                last, final = (
                    self._simulator.seen(final[first]),
                    np.zeros(observations.shape, observations.dtype),
                )
                final[first] = last
            info["final_obs"], info["_final_obs"] = final, first.copy()
            info["final_info"] = {"won": won & first, "_won": first.copy()}
            info["_final_info"] = first.copy()
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, info

    def get_state(self, worlds: ArrayLike | None = None) -> State:
        """A structured array with all that decides the future of each chosen world.

        `worlds` is an index, a list of them or a mask; by default all.
        """
        return self._simulator.get_state(worlds)

    def set_state(self, state: State, worlds: ArrayLike | None = None) -> Floats:
        """Gives the chosen worlds one state each, or all the same one. Returns all observations."""
        return self._simulator.set_state(state, worlds)

    def render(self) -> tuple[NDArray[np.uint8], ...] | None:
        """A picture of each world, or under "human" a window with the first few."""
        return self._renderer.render(self.num_envs, self.get_state)

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()

    def _info(self, won: Flags, first: Flags) -> dict[str, Any]:
        everywhere = self._all_worlds
        return {"first": first, "_first": everywhere.copy(), "won": won, "_won": everywhere.copy()}
