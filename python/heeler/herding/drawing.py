"""Draws one world, frame by frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame

from heeler.envs import Floats
from heeler.herding import palette
from heeler.herding.config import HerdingConfig
from heeler.herding.observations import as_complex
from heeler.media.canvas import Canvas, Figure, as_picture
from heeler.media.rendering import Picture

PIXELS = 480
MARGIN = 0.16  # round the field, as a share of its side
STRIPES = 10
TRAIL_POINTS = 400
MOST_SHEEP_WITH_FACES = 2000


def _animal(colour: str) -> Figure:
    return (palette.FACE, 1.18), (colour, 1), (palette.FACE, (2.1, 0.7 + 0.65j, 0.7 - 0.65j))


class Painter:
    """Remembers an episode's earlier frames, for the headings, the trails and a steady view.

    The view holds the field, and widens for whoever leaves it.
    """

    def __init__(self, config: HerdingConfig, pixels: int = PIXELS) -> None:
        self._config = config
        self.canvas = Canvas(pixels, oversampling=1)
        self._step = np.inf

    def paint(self, *scene: Any, **radii: Any) -> Picture:
        """Takes the arguments of `draw`."""
        return as_picture(self.draw(*scene, **radii))

    def draw(
        self,
        dogs: Floats,
        sheep: Floats,
        goal: Floats,
        step: int,
        title: str = "",
        note: str = "",
        *,
        names: Sequence[str] = (),
        goal_radius: float | None = None,
        alarm_radius: float | None = None,
    ) -> pygame.Surface:
        """Dogs [D, 2], sheep [N, 2] and the goal [2]. A `step` that goes back opens an episode."""
        config, canvas = self._config, self.canvas
        self._follow(dogs, sheep, goal, step)
        side = float((self._high - self._low).max())
        canvas.begin(palette.OUTSIDE, (self._low + self._high - side) / 2, side)
        self._paint_field(
            goal, config.typical("goal_radius") if goal_radius is None else goal_radius
        )

        alarm_radius = config.typical("alarm_radius") if alarm_radius is None else alarm_radius
        canvas.discs(palette.ALARM, dogs, alarm_radius, outline=1)
        colours = [palette.DOGS[d % len(palette.DOGS)] for d in range(len(dogs))]
        for colour, trail in zip(colours, self._trails.swapaxes(0, 1), strict=True):
            canvas.line(colour, trail, 1.5)

        # Animals are drawn larger than life, unless the flock is so large that they would overlap.
        size = side / 105
        radius = min(size, 12 * size / len(sheep) ** 0.7 + 0.6)
        has_face = len(sheep) <= MOST_SHEEP_WITH_FACES
        figure = _animal(palette.WOOL) if has_face else ((palette.WOOL, 1),)
        canvas.stamps(figure, sheep, self._facing[len(dogs) :], radius)
        for d, colour in enumerate(colours):
            canvas.stamps(_animal(colour), dogs[d : d + 1], self._facing[d : d + 1], 1.4 * size)
        for name, dog in zip(names, dogs, strict=False):
            canvas.label(palette.TEXT, name, dog + np.array([2.5, -2]) * size, 3 * size)
        return canvas.surface(palette.TEXT, title, note or f"step {step}")

    def _follow(self, dogs: Floats, sheep: Floats, goal: Floats, step: int) -> None:
        margin = MARGIN * self._config.field_size
        everything = np.vstack([dogs, sheep, goal])
        places = as_complex(everything)[:-1, 0]
        if step < self._step or step == 0:
            self._low, self._high = (
                np.full(2, -margin),
                np.full(2, self._config.field_size + margin),
            )
            self._facing, self._places = np.angle(as_complex(goal) - places), places
            self._trails = dogs[np.newaxis]
        moves = places - self._places
        self._facing = np.where(moves == 0, self._facing, np.angle(moves))
        earlier = self._trails[:-1] if step == self._step else self._trails[1 - TRAIL_POINTS :]
        self._trails = np.concatenate([earlier, dogs[np.newaxis]])
        self._places, self._step = places, step
        self._low = np.minimum(self._low, everything.min(axis=0) - margin / 4)
        self._high = np.maximum(self._high, everything.max(axis=0) + margin / 4)

    def _paint_field(self, goal: Floats, goal_radius: float) -> None:
        config, canvas = self._config, self.canvas
        stripes = np.array([[[i, 0], [i + 1, STRIPES]] for i in range(STRIPES)]) / STRIPES
        canvas.boxes(palette.MOWN, stripes[::2] * config.field_size)
        canvas.boxes(palette.GRASS, stripes[1::2] * config.field_size)
        canvas.discs(palette.GOAL, goal, goal_radius)
        canvas.discs(palette.GOAL_RIM, goal, goal_radius, outline=2)
        if config.fence:
            square = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
            canvas.line(palette.FENCE, square * config.field_size, 3)
        for x, y, radius in config.discs:
            canvas.discs(palette.STONE, [x, y], radius)
            canvas.discs(palette.STONE_RIM, [x, y], radius, outline=2)
        for wall in config.walls:
            canvas.line(palette.STONE_RIM, np.reshape(wall, (2, 2)), 4)
