"""Other observations than bare positions: images, and each dog's own view."""

import functools
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from heeler._core import herding as core
from heeler.envs import Floats, floats, thread_count
from heeler.herding.config import HerdingConfig
from heeler.herding.observations import check_width
from heeler.settings import Settings, unknown

Images = NDArray[np.uint8]

MARGIN = 0.2  # round the field, as a share of its side
MAX_VALUES = 2**32  # in a batch of views


class Camera(Settings):
    """Images uint8 [pixels, pixels, 3] of the field and a margin, made for a CNN to read.

    Dogs are red, the first one brightest. Sheep are green. The goal and obstacles are blue.
    """

    pixels: int = Field(default=64, ge=16, le=core.MAX_PIXELS)
    """A side of the image."""

    def space(self, game: HerdingConfig) -> spaces.Box:
        return spaces.Box(0, 255, (self.pixels, self.pixels, 3), np.uint8)

    def __call__(
        self,
        observations: ArrayLike,
        game: HerdingConfig | None = None,
        num_threads: int | None = None,
    ) -> Images:
        """An image for each observation [..., width] of `game`."""
        game = game if isinstance(game, HerdingConfig) else HerdingConfig.of(game)
        rows, shape = _rows(observations, game, (self.pixels, self.pixels, 3))
        corner, side = -MARGIN * game.field_size, (1 + 2 * MARGIN) * game.field_size
        background = _background(self.pixels, corner, side, game.walls, game.discs)
        view = corner, side, game.typical("goal_radius")
        images = core.images(rows, game.num_dogs, background, *view, thread_count(num_threads))
        return images.reshape(shape)


@functools.lru_cache(maxsize=8)
def _background(
    pixels: int,
    corner: float,
    side: float,
    walls: tuple[tuple[float, ...], ...],
    discs: tuple[tuple[float, ...], ...],
) -> Images:
    image = np.zeros((pixels, pixels, 3), np.uint8)
    if walls or discs:
        from PIL import Image, ImageDraw

        fine = Image.new("L", (4 * pixels,) * 2)
        pen, scale = ImageDraw.Draw(fine), 4 * pixels / side
        # Pillow walks a whole outline, in view or not.
        if max(abs(each) for shape in (*walls, *discs) for each in shape) * scale > 1e8:
            raise ValueError("the obstacles are too large to draw beside so small a field_size")
        for wall in walls:
            pen.line([(each - corner) * scale for each in wall], fill=255, width=4)
        for x, y, radius in discs:
            pen.circle([(x - corner) * scale, (y - corner) * scale], radius * scale, fill=255)
        image[..., 2] = np.asarray(fine.reduce(4))
    return image


class DogView(Settings):
    """What each dog sees: float32 [dogs, 1 + sheep + other dogs, 3].

    A row is x and y from the dog, and a mask of 1. First comes the goal, then the nearest sheep
    within `radius`, then the nearest other dogs within it. Rows that nobody fills are zero.
    """

    radius: float = Field(default=60, ge=0, le=1e9)
    """How far a dog sees, in field units."""
    sheep: int = Field(default=8, ge=0, le=core.MAX_SHEEP)
    """The rows for sheep."""
    dogs: int = Field(default=3, ge=0, le=core.MAX_DOGS)
    """The most rows for other dogs."""

    def space(self, game: HerdingConfig) -> spaces.Box:
        shape = game.num_dogs, 1 + self.sheep + self.dogs, 3
        high = np.full(shape, 2 * core.FIELD_LIMIT, np.float32)
        high[:, 1:], high[..., 2] = self.radius + 1e-3, 1
        return spaces.Box(-high * np.array([1, 1, 0], np.float32), high)

    def __call__(
        self,
        observations: ArrayLike,
        game: HerdingConfig | None = None,
        num_threads: int | None = None,
    ) -> Floats:
        """The dogs' views for each observation [..., width] of `game`."""
        game = game if isinstance(game, HerdingConfig) else HerdingConfig.of(game)
        rows, shape = _rows(observations, game, (game.num_dogs, 1 + self.sheep + self.dogs, 3))
        horizon = self.radius, self.sheep, self.dogs
        views = core.dog_views(rows, game.num_dogs, *horizon, thread_count(num_threads))
        return views.reshape(shape)


def _rows(
    observations: ArrayLike, game: HerdingConfig, each: tuple[int, int, int]
) -> tuple[Floats, tuple[int, ...]]:
    """The observations as a table, and the shape of their views."""
    given = np.atleast_1d(floats("observations", observations))
    check_width(given, game.num_dogs)
    rows = given.reshape(-1, given.shape[-1])
    if (size := len(rows) * each[0] * each[1] * each[2]) > MAX_VALUES:
        raise ValueError(f"{size:,} values in one batch of views is over {MAX_VALUES:,}")
    return rows, (*given.shape[:-1], *each)


Observation = Literal["positions", "image", "per_dog"] | Camera | DogView


def view_of(observation: Any) -> Camera | DogView | None:
    """What an environment's `observation` stands for. Bare positions need nothing."""
    if isinstance(observation, Camera | DogView):
        return observation
    named = {"positions": None, "image": Camera(), "per_dog": DogView()}
    if not isinstance(observation, str) or observation not in named:
        raise unknown("observation", observation, (*named, "a Camera", "a DogView"))
    return named[observation]
