"""Lets Stable-Baselines3 use heeler's vector environments."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray

from heeler.extras import needs_extra

with needs_extra("sb3", "heeler.sb3"):
    from stable_baselines3.common.vec_env.base_vec_env import (
        VecEnv,
        VecEnvIndices,
        VecEnvStepReturn,
    )


def make_vec_env(name: str, num_envs: int = 1, **options: Any) -> "SB3VecEnv":
    """Takes the arguments of `gymnasium.make_vec`."""
    options = {"autoreset_mode": AutoresetMode.SAME_STEP} | options
    return SB3VecEnv(gymnasium.make_vec(name, num_envs, **options))


class SB3VecEnv(VecEnv):
    """A `VecEnv` over a Gymnasium vector environment that resets in the same step.

    An episode's last info has `terminal_observation`, `TimeLimit.truncated` and `is_success`.
    Attributes and methods are those of the whole batch.
    """

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        if envs.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise ValueError('Stable-Baselines3 needs autoreset_mode="same_step"')
        self.envs = envs
        self.num_envs = envs.num_envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> NDArray[Any]:
        given = [each or {} for each in self._options]
        if any(each.keys() != given[0].keys() for each in given):
            raise ValueError("set_options needs the same keys for every world")
        options = {key: np.array([each[key] for each in given]) for key in given[0]}
        observations, _ = self.envs.reset(seed=self._seeds, options=options)  # type: ignore[arg-type]
        self._reset_seeds()
        self._reset_options()
        return np.asarray(observations)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for world in ended.nonzero()[0]:
            infos[world]["terminal_observation"] = info["final_obs"][world]
            infos[world]["TimeLimit.truncated"] = bool(truncated[world] and not terminated[world])
            if "won" in info:
                infos[world]["is_success"] = bool(info["won"][world])
        return observations, rewards, ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        pictures = self.envs.render()
        return list(map(np.asarray, pictures)) if pictures else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = getattr(self.envs.unwrapped, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(indices)
        setattr(self.envs.unwrapped, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        self._require_all(indices)
        return [getattr(self.envs.unwrapped, method_name)(*arguments, **keywords)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _require_all(self, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError("the worlds share one environment object: leave out the indices")
