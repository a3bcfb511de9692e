"""Turns images into the few numbers that a denoiser is conditioned on."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import nn

from heeler.learning.diffusion.images import MIN_BYTE_SPAN, has_integer_pixels, has_unit_range

# Values of `ImageEncoder.pixel_type`, which describes the training images.
UNKNOWN_PIXELS, INTEGER_PIXELS, FRACTIONAL_PIXELS = 0.0, 1.0, 2.0
KEYPOINTS = 8
HIDDEN = 16
CELLS = 16  # along the longer side of the maps
NEAR = 0.1  # of half the image: beyond this, offsets count by their square root


class ImageEncoder(nn.Module):
    """A small CNN with a spatial softmax (Levine et al. 2016): it gives where things are.

    Each keypoint attends to some cells of the image, by their contents and their places. It is the
    mean of their centres, each shifted by where in the cell the thing lies. The outputs are the
    keypoints, each channel's centre of brightness, and the offsets of all those from each centre.
    A denoiser that had to subtract places for itself would take far longer to learn to steer.
    """

    black_level: torch.Tensor
    brightest: torch.Tensor  # relative to black_level
    cells: torch.Tensor
    pixel_type: torch.Tensor
    pixels: torch.Tensor

    def __init__(self, rows: int, columns: int, channels: int) -> None:
        super().__init__()
        self.outputs = 2 * (KEYPOINTS + channels) * (1 + channels)
        self._shape = rows, columns, channels
        stride, pixel = max(1, min(rows, columns) // CELLS), 2 / max(rows, columns)
        self._cell = stride * pixel
        self.layers = nn.Sequential(
            nn.Conv2d(channels, HIDDEN, stride + 2, stride, padding=1),
            nn.ReLU(),
            nn.Conv2d(HIDDEN, 3 * KEYPOINTS, 1),
        )
        self.leanings = nn.Parameter(torch.randn(KEYPOINTS, 2))
        self.register_buffer("black_level", torch.tensor(0.0))
        self.register_buffer("brightest", torch.tensor(255.0))
        self.register_buffer("pixel_type", torch.tensor(UNKNOWN_PIXELS))
        cells = _grid(rows // stride, columns // stride) * self._cell
        self.register_buffer("cells", cells, persistent=False)
        self.register_buffer("pixels", _grid(rows, columns) * pixel, persistent=False)

    def fit(self, images: torch.Tensor) -> None:
        """Fits the pixel range: [0, 1], [0, 255], or the data's own, such as [-1, 1] or depths."""
        black_level = min(images.min().item(), 0)
        span = images.max().item() - black_level
        self.black_level.fill_(black_level)
        self.brightest.fill_(255 if MIN_BYTE_SPAN <= span <= 255 else max(span, 1))
        is_integer = has_integer_pixels(images.numpy(force=True))
        self.pixel_type.fill_(INTEGER_PIXELS if is_integer else FRACTIONAL_PIXELS)

    def check_pixel_range(self, images: NDArray[Any]) -> None:
        """Raises `ValueError` if `images` and the training images mix [0, 1] and [0, 255].

        The larger pixels must be integers, since fractional ones, such as depths, have any range.
        """
        if (pixel_type := self.pixel_type.item()) == UNKNOWN_PIXELS:
            return
        black_level, span = self.black_level.item(), self.brightest.item()
        low, high = float(images.min(initial=0)), float(images.max(initial=0))
        is_too_small = pixel_type == INTEGER_PIXELS and span >= 255 and has_unit_range(images)
        is_too_large = span < MIN_BYTE_SPAN and max(high, -low) > MIN_BYTE_SPAN * span
        if is_too_small or (is_too_large and has_integer_pixels(images)):
            raise ValueError(
                f"the model was trained on pixels in [{black_level:g}, {black_level + span:g}], "
                f"got pixels in [{low:g}, {high:g}]: scale the images as in training"
            )

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        state_dict.setdefault(prefix + "black_level", torch.tensor(0.0))
        state_dict.setdefault(prefix + "pixel_type", torch.tensor(UNKNOWN_PIXELS))
        super()._load_from_state_dict(state_dict, prefix, *args)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Flat images [..., rows * columns * channels] to [..., outputs]."""
        planes = images.reshape(-1, *self._shape) / self.brightest
        planes = planes.sub_(self.black_level / self.brightest).permute(0, 3, 1, 2)
        maps = self.layers(planes).flatten(2).contiguous()
        logits, shifts = maps[:, :KEYPOINTS], maps[:, KEYPOINTS:].unflatten(1, (KEYPOINTS, 2))
        attention = (16 * logits + 2 * self.leanings @ self.cells.T).softmax(2)
        keypoints = attention @ self.cells + self._cell * (attention[:, :, None] * shifts).sum(3)

        light = planes.flatten(2).contiguous()
        centres = light @ self.pixels / light.sum(2, keepdim=True).clamp(min=1e-6)
        points = torch.cat([centres, keypoints], dim=1)
        offsets = (points[:, None] - centres[:, :, None]).flatten(1, 2) / NEAR
        offsets = offsets * (1 + offsets.square().sum(2, keepdim=True)) ** -0.25
        return torch.cat([2 * points, offsets], dim=1).view(*images.shape[:-1], self.outputs)


def _grid(rows: int, columns: int) -> torch.Tensor:
    """[rows * columns, 2], about the middle."""
    return torch.cartesian_prod(*(torch.arange(size) - (size - 1) / 2 for size in (rows, columns)))
