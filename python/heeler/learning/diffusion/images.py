"""Infers the axis order and the pixel scale of images. This module does not load torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_COLOR_CHANNELS = 4
MIN_BYTE_SPAN = 16  # images with a smaller range of values are not treated as 8-bit images


def as_channels_last(images: NDArray[Any]) -> NDArray[Any]:
    """Moves the channel axis of channels-first images to the end.

    Images are channels-first if their last axis is too long for color channels, and their first
    axis is the shortest or the other two are equal.

    Args:
        images: [..., rows, columns, channels] or [..., channels, rows, columns].

    Returns:
        A view [..., rows, columns, channels].
    """
    first, middle, last = images.shape[-3:]
    is_channels_first = last > MAX_COLOR_CHANNELS and (
        first < min(middle, last) or first != middle == last
    )
    return np.moveaxis(images, -3, -1) if is_channels_first else images


def has_integer_pixels(images: NDArray[Any]) -> bool:
    """Returns whether all pixels are integers, in any dtype."""
    return images.dtype.kind != "f" or bool((images == images.round()).all())


def has_unit_range(images: NDArray[Any]) -> bool:
    """Returns whether pixels lie in [-1, 1] and some are fractional, unlike dark 8-bit pixels."""
    is_bounded = images.max(initial=0) <= 1 and images.min(initial=0) >= -1
    return bool(is_bounded) and not has_integer_pixels(images)
