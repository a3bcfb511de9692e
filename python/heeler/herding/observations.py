"""The layout of an observation: x and y of each dog, then of each sheep, then of the goal."""

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Floats

Points = NDArray[np.complex64]


def as_complex(xy: Floats) -> Points:
    return np.ascontiguousarray(xy, np.float32).view(np.complex64)


def as_pairs(points: Points) -> Floats:
    return np.ascontiguousarray(points, np.complex64).view(np.float32)


def split(observations: Floats, num_dogs: int) -> tuple[Floats, Floats, Floats]:
    """Views of the dogs [..., D, 2], the sheep [..., N, 2] and the goal [..., 2]."""
    check_width(observations, num_dogs)
    points = observations.reshape(*observations.shape[:-1], observations.shape[-1] // 2, 2)
    return points[..., :num_dogs, :], points[..., num_dogs:-1, :], points[..., -1, :]


def check_width(observations: Floats, num_dogs: int) -> None:
    width = observations.shape[-1]
    if width % 2 or width < 2 * (num_dogs + 2):
        raise ValueError(
            f"an observation must have 2 * ({num_dogs} dogs + sheep + 1) values, not {width}"
        )
