"""A Diffusion Policy as a shepherd."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Floats
from heeler.herding.config import HerdingConfig
from heeler.herding.features import features_for, seen_by
from heeler.herding.inputs import Sight
from heeler.herding.observations import as_complex, as_pairs, check_width
from heeler.learning.diffusion.config import Sampling
from heeler.learning.diffusion.model import DiffusionModel
from heeler.learning.diffusion.player import ChunkPlayer


class LearnedShepherd(ChunkPlayer):
    """A model of one dog steers each of several. It heeds the others if it has learned to."""

    def __init__(
        self, model: DiffusionModel, num_dogs: int, seed: int, sampling: Sampling | None
    ) -> None:
        super().__init__(model, seed, sampling)
        self._features = features_for(Sight.of_task(model.task))
        if (steered := model.action_size // 2) not in (1, num_dogs):
            raise ValueError(f"the policy steers {steered} dogs, but num_dogs is {num_dogs}")
        self._num_dogs, self._agents = num_dogs, num_dogs // steered

    def bind_env_config(self, env_config: HerdingConfig) -> Self:
        """Returns a new policy that shares the model and steers `env_config.num_dogs` dogs."""
        bound = copy.copy(self)
        LearnedShepherd.__init__(bound, self.model, env_config.num_dogs, self._seed, self._sampling)
        return bound

    def act(
        self, observations: Floats, keys: NDArray[np.uint64], ages: NDArray[np.uint32]
    ) -> Floats:
        actions = as_complex(super().act(observations, keys, ages))
        return as_pairs(actions * self._features.frames(observations, self._num_dogs)).clip(-1, 1)

    def _check_width(self, width: int) -> None:
        check_width(np.empty((0, width), np.float32), self._num_dogs)

    def _see(self, histories: Floats) -> NDArray[Any]:
        worlds, steps, width = histories.shape
        rows, dogs, encode = histories.reshape(-1, width), self._num_dogs, self._features.encode
        if self._features.per_dog or self._agents == 1:
            seen = encode(rows, dogs)
        else:
            seen = np.hstack([encode(seen_by(dog, 1, rows, dogs), 1) for dog in range(dogs)])
        by_agent = seen.reshape(worlds, steps, self._agents, -1).swapaxes(1, 2)
        return by_agent.reshape(worlds * self._agents, steps, -1)
