"""The scripted shepherds. Their rules are in cpp/heeler/herding/shepherd_rules.hpp."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from heeler._core import herding as core
from heeler.envs import Floats, thread_count
from heeler.herding.config import HerdingConfig
from heeler.herding.observations import check_width
from heeler.policies import EpisodicPolicy

PARAMETERS = ("noise", "alarm_radius", "repulsion_radius", "dog_speed")


class ScriptedShepherd(EpisodicPolicy):
    """By default the expert has no noise, and Strömbom's shepherd that of the game's sheep."""

    def __init__(
        self,
        expert: bool,
        game: HerdingConfig,
        seed: int,
        noise: float | None = None,
        num_threads: int | None = None,
    ) -> None:
        super().__init__(seed)
        self._expert, self._noise, self._num_threads = expert, noise, num_threads
        if noise is not None and not (
            isinstance(noise, int | float | np.number) and 0 <= noise <= 1000
        ):
            raise ValueError(f"a shepherd's noise must be from 0 to 1,000, not {noise!r:.60}")
        self._num_dogs, self._thread_count = game.num_dogs, thread_count(num_threads)
        if noise is not None or expert:
            game = game.replace(noise=float(noise or 0))
        self._parameters = [game.typical(name) for name in PARAMETERS]

        # The kernel takes scalars, so environments are grouped by their own parameter values.
        self._groups: list[tuple[NDArray[np.intp], list[float]]] = []
        self._env_count = 0
        if names := [name for name in game.per_env_names if name in PARAMETERS]:
            self._env_count = len(getattr(game, names[0]))
            table = np.tile(self._parameters, (self._env_count, 1))
            for name in names:
                table[:, PARAMETERS.index(name)] = game.bounds(name, self._env_count)[0]
            rows, inverse = np.unique(table, axis=0, return_inverse=True)
            self._groups = [
                ((inverse.ravel() == i).nonzero()[0], row) for i, row in enumerate(rows.tolist())
            ]

    def bind_env_config(self, env_config: HerdingConfig) -> Self:
        """Returns a new shepherd with the same options for `env_config`."""
        bound = copy.copy(self)
        ScriptedShepherd.__init__(
            bound, self._expert, env_config, self._seed, self._noise, self._num_threads
        )
        return bound

    def act(
        self, observations: Floats, keys: NDArray[np.uint64], ages: NDArray[np.uint32]
    ) -> Floats:
        check_width(observations, self._num_dogs)
        if not self._groups or len(observations) != self._env_count:
            return self._steer(observations, keys, ages, self._parameters)
        actions = np.empty((len(observations), 2 * self._num_dogs), np.float32)
        for indices, parameters in self._groups:
            actions[indices] = self._steer(
                observations[indices], keys[indices], ages[indices], parameters
            )
        return actions

    def _steer(
        self,
        observations: Floats,
        keys: NDArray[np.uint64],
        ages: NDArray[np.uint32],
        parameters: Sequence[float],
    ) -> Floats:
        noise, alarm_radius, repulsion_radius, dog_speed = parameters
        return core.steer(
            observations,
            keys,
            ages,
            self._num_dogs,
            self._expert,
            noise,
            alarm_radius,
            repulsion_radius,
            dog_speed,
            self._thread_count,
        )
