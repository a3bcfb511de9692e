"""Plays a trained model step by step: it keeps each world's history and its current chunk."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from heeler import _core
from heeler.envs import Floats, floats
from heeler.learning.crew import crew_for
from heeler.learning.diffusion.config import Sampling
from heeler.learning.diffusion.encoder import ImageEncoder
from heeler.learning.diffusion.model import DiffusionModel
from heeler.policies import EpisodicPolicy

# Larger batches are sampled in parts, which bounds the memory and stays in the cache.
CHUNKS_AT_ONCE = 1024


class ChunkPlayer(EpisodicPolicy):
    """The policy of a `DiffusionModel`: observations [worlds, O] to actions [worlds, A].

    A model of images takes [worlds, rows, columns, channels] and [worlds, channels, rows, columns].
    """

    def __init__(
        self, model: DiffusionModel, seed: int = 0, sampling: Sampling | None = None
    ) -> None:
        super().__init__(seed)
        self.model = model
        self._sampling = sampling or Sampling()
        self._draws_per_chunk = self._sampling.steps_for(model.config.noise_levels)
        self._agents = 1  # in a world, each of which has a chunk of its own
        self._histories = self._chunks = np.zeros((0, 0, 0), np.float32)

    def __call__(self, observations: ArrayLike) -> NDArray[Any]:
        batch = floats("observations", observations)
        if self.model.image_shape and batch.ndim >= 3:
            batch = self._flatten_images(batch, self.model.image_shape)
        return super().__call__(batch)

    @staticmethod
    def _flatten_images(images: Floats, image_shape: Sequence[int]) -> Floats:
        rows, columns, channels = image_shape
        layouts = (rows, columns, channels), (channels, rows, columns)
        if (shape := images.shape[-3:]) not in layouts:
            raise ValueError(f"images must have shape {layouts[0]} or {layouts[1]}, got {shape}")
        images = images if shape == layouts[0] else np.moveaxis(images, -3, -1)
        return images.reshape(*images.shape[:-3], rows * columns * channels)

    def act(
        self, observations: Floats, keys: NDArray[np.uint64], ages: NDArray[np.uint32]
    ) -> Floats:
        config, (worlds, width) = self.model.config, observations.shape
        self._check_width(width)
        if self._histories.shape != (shape := (worlds, config.observed_steps, width)):
            self._histories = np.zeros(shape, np.float32)
            size = self._agents * self.model.action_size
            self._chunks = np.zeros((worlds, config.executed_steps, size), np.float32)

        # An episode's first observation fills its history, as it does in training.
        self._histories[:, :-1] = self._histories[:, 1:]
        self._histories[:, -1] = observations
        self._histories[ages == 0] = observations[ages == 0, np.newaxis]

        place_in_chunk = ages % config.executed_steps
        due = (place_in_chunk == 0).nonzero()[0]
        if len(due):
            self._renew(due, keys, ages)
        return self._chunks[np.arange(worlds), place_in_chunk]

    def _renew(
        self, due: NDArray[np.intp], keys: NDArray[np.uint64], ages: NDArray[np.uint32]
    ) -> None:
        def sample(part: NDArray[np.intp]) -> None:
            self._chunks[part] = self._sample(self._histories[part], keys[part], ages[part])

        count, least = len(due) * self._agents, self.model.piece
        parts = math.ceil(count / CHUNKS_AT_ONCE)
        if least and self.model.device.type == "cpu" and count > least:
            parts = max(parts, 2)
        with crew_for(self.model.device, least > 0) as crew:
            crew.map(sample, np.array_split(due, min(parts, len(due))))

    def _check_width(self, width: int) -> None:
        if width != self.model.observation_size:
            raise ValueError(
                f"the model takes observations of width {self.model.observation_size}, not {width}"
            )

    def _see(self, histories: Floats) -> NDArray[Any]:
        """What the model gets of histories [worlds, T, width]: [worlds * agents, T, O]."""
        return histories

    def _sample(
        self, histories: Floats, keys: NDArray[np.uint64], ages: NDArray[np.uint32]
    ) -> Floats:
        steps, size = self.model.config.predicted_steps, self.model.action_size
        keys = np.add.outer(keys, np.arange(self._agents, dtype=np.uint64)).ravel()
        ages, draws = ages.repeat(self._agents), itertools.count()

        def draw_noise() -> torch.Tensor:
            counters = ages * np.uint32(self._draws_per_chunk) + np.uint32(next(draws))
            noise = _core.normal_noise(keys, counters, steps * size)
            return torch.from_numpy(noise).view(-1, steps, size)

        inputs = self._see(histories)
        if isinstance(self.model.observations, ImageEncoder):
            self.model.observations.check_pixel_range(inputs)
        chunks = (
            self.model.sample(torch.from_numpy(inputs), self._sampling, draw_noise).cpu().numpy()
        )
        by_agent = chunks.reshape(-1, self._agents, steps, size)[:, :, : self._chunks.shape[1]]
        return by_agent.transpose(0, 2, 1, 3).reshape(-1, *self._chunks.shape[1:])
