"""What a Diffusion Policy learns from."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from heeler.envs import Floats, floats
from heeler.learning.diffusion.images import (
    MIN_BYTE_SPAN,
    as_channels_last,
    has_integer_pixels,
    has_unit_range,
)

# Observations [T, O], and the action [T, A] that was taken on seeing each.
Demonstration = tuple[NDArray[np.float32 | np.uint8], Floats]
# Histories of observations [B, T, O], and the action chunks [B, H, A] that follow them.
Batch = tuple[torch.Tensor, torch.Tensor]


class Demonstrations:
    """Episodes of observations [T, O] or images [T, rows, columns, channels], and actions [T, A].

    Images [T, channels, rows, columns] are transposed to channels-last.

    Episodes with the same number in `groups` are kept out for validation together. Override
    `prepare` to augment them.
    """

    def __init__(
        self, episodes: Iterable[tuple[ArrayLike, ArrayLike]], groups: Sequence[int] | None = None
    ) -> None:
        pairs = [(_observations(seen), floats("actions", done)) for seen, done in episodes]
        if not pairs:
            raise ValueError("there are no demonstrations to train on")
        shapes = [array.shape[1:] for array in pairs[0]]
        for index, (seen, done) in enumerate(pairs):
            shaped = seen.ndim in (2, 4) and done.ndim == 2 and len(seen) == len(done)
            if not (
                shaped and seen.size and done.size and [seen.shape[1:], done.shape[1:]] == shapes
            ):
                raise ValueError(
                    f"demonstration {index} has observations {seen.shape} and actions {done.shape}:"
                    " they must be (T, O) or (T, rows, columns, channels), and (T, A), with T >= 1 "
                    "and the same other sizes in all"
                )
            if not (np.isfinite(seen).all() and np.isfinite(done).all()):
                raise ValueError(f"demonstration {index} has a value that is NaN or infinite")
        self.image_shape = shapes[0] if len(shapes[0]) == 3 else None
        if self.image_shape:
            _check_pixel_scales(pairs)
        self.episodes: list[Demonstration] = [
            (seen.reshape(len(seen), -1), done) for seen, done in pairs
        ]
        self.groups = np.arange(len(pairs)) if groups is None else np.asarray(groups)
        if self.groups.shape != (len(pairs),):
            raise ValueError(f"groups must have a number for each of the {len(pairs)} episodes")

    def prepare(self, histories: torch.Tensor, chunks: torch.Tensor, training: bool) -> Batch:
        """What the model gets of a batch. Images are flat here. Torch's generator is seeded."""
        return histories, chunks

    def split(self, share: float, seed: int) -> tuple[list[Demonstration], list[Demonstration]]:
        """Training and validation episodes. With too few to spare one, all are for training."""
        _, groups = np.unique(self.groups, return_inverse=True)
        count = groups.max() + 1
        turns = np.random.default_rng(seed).permutation(count).argsort()[groups]
        held_out = (turns < min(round(share * count), count - 1)).sum()
        shuffled = [self.episodes[index] for index in turns.argsort(kind="stable")]
        return shuffled[held_out:], shuffled[:held_out]

    def fingerprint(self) -> list[float]:
        """Counts and means, not a hash: features of the same recordings may round by machine."""
        means = np.zeros(sum(array.shape[1] for array in self.episodes[0]))
        for weight, episode in enumerate(self.episodes, 1):  # weighted, as the split goes by order
            means += weight * np.hstack([array.mean(0, dtype=np.float64) for array in episode])
        count, steps = len(self.episodes), sum(len(actions) for _, actions in self.episodes)
        return [count, steps, *(means / (count * (count + 1) / 2)).tolist()]


def _observations(given: ArrayLike) -> NDArray[np.float32 | np.uint8]:
    if isinstance(given, np.ndarray) and given.dtype == np.uint8 and given.ndim == 4:
        return as_channels_last(given)
    observations = floats("observations", given)
    return as_channels_last(observations) if observations.ndim == 4 else observations


def _check_pixel_scales(episodes: Sequence[Demonstration]) -> None:
    """Rejects a mix of fractional pixels in [0, 1] and integer pixels in [0, 255]."""
    maxima = [images.max() for images, _ in episodes]
    unit_indices = [
        i for i, high in enumerate(maxima) if high <= 1 and has_unit_range(episodes[i][0])
    ]
    large_images = (episodes[i][0] for i, high in enumerate(maxima) if high > 1)
    if unit_indices and max(maxima) >= MIN_BYTE_SPAN and all(map(has_integer_pixels, large_images)):
        index = unit_indices[0]
        raise ValueError(
            f"demonstration {index} has pixels up to {maxima[index]:g}, and demonstration "
            f"{np.argmax(maxima)} up to {max(maxima):g}: use one pixel scale for all"
        )
