"""Cuts demonstrations into what the model learns from: a history, and the chunk that follows it."""

from collections.abc import Sequence

import numpy as np
import torch

from heeler.learning.diffusion.config import DiffusionConfig
from heeler.learning.diffusion.demonstrations import Batch, Demonstration


class Windows:
    """One window for each step. Past an episode's ends, its first or last step is repeated."""

    def __init__(
        self, episodes: Sequence[Demonstration], config: DiffusionConfig, device: torch.device
    ) -> None:
        self.observations, self.actions = (
            torch.from_numpy(np.concatenate(part)).to(device)
            for part in zip(*episodes, strict=True)
        )
        lengths = torch.tensor([len(actions) for _, actions in episodes], device=device)
        self._first = (lengths.cumsum(0) - lengths).repeat_interleave(lengths)
        self._last = (lengths.cumsum(0) - 1).repeat_interleave(lengths)
        self._past = torch.arange(1 - config.observed_steps, 1, device=device)
        self._future = torch.arange(config.predicted_steps, device=device)

    def at(self, steps: torch.Tensor) -> Batch:
        """The histories [B, T, O] that end at `steps` [B], and the chunks [B, H, A] from there."""
        past = torch.maximum(steps[:, None] + self._past, self._first[steps, None])
        future = torch.minimum(steps[:, None] + self._future, self._last[steps, None])
        return self.observations[past], self.actions[future]

    def draw(self, count: int) -> Batch:
        return self.at(torch.randint(len(self.actions), (count,), device=self.actions.device))
