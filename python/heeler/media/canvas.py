"""Draws smooth shapes in a world's own coordinates, without a screen."""

import functools
from typing import Any

import numpy as np
import pygame
from numpy.typing import ArrayLike, NDArray

from heeler.media.rendering import Picture

Colour = str  # "#rrggbb"
# A figure of radius 1 that faces along x: each part is a disc's radius, or a polygon's corners.
Figure = tuple[tuple[Colour, float | tuple[complex, ...]], ...]

# SDL's drawing takes time in proportion to a shape's size, on the picture or off it.
FURTHEST_PIXEL = 20_000
HEADINGS = 32


class Canvas:
    """A square picture. Places and radii are in world units, and line widths in pixels.

    Shapes are drawn `oversampling` times too large and then shrunk, which smooths all their edges
    but is slow. Without it, only lines, rims and stamps are smooth.
    """

    def __init__(self, pixels: int, oversampling: int = 2) -> None:
        self.pixels, self._oversampling = pixels, oversampling
        self._surface = pygame.Surface((pixels * oversampling,) * 2, depth=32)
        self._corner = np.zeros(2)
        self._scale = 1.0
        self._labels: list[tuple[str, Colour, list[float], float]] = []

    def begin(self, background: Colour, corner: ArrayLike, side: float) -> None:
        """Clears the picture, and makes it show the square with this top left corner."""
        self._surface.fill(background)
        self._corner = np.asarray(corner, np.float64)
        self._scale = self.pixels * self._oversampling / side

    def place_of(self, pixel: ArrayLike) -> NDArray[np.float64]:
        return self._corner + np.asarray(pixel, np.float64) * self._oversampling / self._scale

    def tiles(self, colours: Picture, corner: ArrayLike) -> None:
        """A square of one unit for each colour of [rows, columns, 3]."""
        rows, columns = colours.shape[:2]
        image = pygame.image.frombuffer(colours.tobytes(), (columns, rows), "RGB")
        size = round(columns * self._scale), round(rows * self._scale)
        self._surface.blit(pygame.transform.scale(image, size), self._on_surface(corner))

    def label(self, colour: Colour, text: str, place: ArrayLike, height: float) -> None:
        """`place` is the middle of its left end. Labels lie above all shapes."""
        pixel = [each / self._oversampling for each in self._on_surface(place)]
        self._labels.append((text, colour, pixel, height * self._scale / self._oversampling))

    def discs(self, colour: Colour, centres: ArrayLike, radius: float, outline: float = 0) -> None:
        """Filled, or with an `outline` only their rims."""
        size = max(radius * self._scale, self._oversampling)
        if size >= FURTHEST_PIXEL:
            return
        if self._oversampling == 1:
            for rim in np.reshape(centres, (-1, 1, 2)) + radius * _circle(min(12 + int(size), 96)):
                self.line(colour, rim, outline) if outline else self.polygons(colour, [rim])
            return
        width = round(outline * self._oversampling)
        for centre in self._on_surface(np.reshape(centres, (-1, 2))):
            pygame.draw.circle(self._surface, colour, centre, size, width)

    def boxes(self, colour: Colour, corners: ArrayLike) -> None:
        """`corners` is [boxes, 2, 2]: the top left and the bottom right."""
        for (left, top), (right, bottom) in np.round(self._on_surface(corners)).tolist():
            box = pygame.Rect(left, top, right - left, bottom - top)
            self._surface.fill(colour, box.clip(self._surface.get_rect()))

    def polygons(self, colour: Colour, corners: ArrayLike) -> None:
        """`corners` is [polygons, corners, 2]."""
        for polygon in self._on_surface(corners):
            pygame.draw.polygon(self._surface, colour, polygon)

    def line(self, colour: Colour, points: ArrayLike, width: float) -> None:
        if len(path := self._on_surface(points)) < 2:
            return
        if self._oversampling > 1 or width > 2:
            pygame.draw.lines(self._surface, colour, False, path, round(width * self._oversampling))
            return
        shifts = [(0, 0), (0.7, 0), (0, 0.7)] if width > 1 else [(0, 0)]
        for shift in np.divide(shifts, self._scale):
            pygame.draw.aalines(self._surface, colour, False, self._on_surface(points + shift))

    def stamps(self, figure: Figure, places: ArrayLike, angles: ArrayLike, radius: float) -> None:
        """Copies of one figure, each turned by its angle. Thousands are quick."""
        sprites = _sprites(figure, max(round(4 * radius * self._scale) / 4, 1))
        turns = np.round(np.multiply(angles, HEADINGS / (2 * np.pi))).astype(int) % HEADINGS
        half = (sprites[0].get_width() - 1) / 2 / self._scale
        corners = self._on_surface(np.subtract(places, half))
        self._surface.blits(
            zip(map(sprites.__getitem__, turns.tolist()), corners, strict=True), False
        )

    def surface(self, colour: Colour, left: str = "", right: str = "") -> pygame.Surface:
        """The picture, with a caption in each top corner. The next `begin` may clear it."""
        surface = self._surface
        if self._oversampling > 1:
            surface = pygame.transform.smoothscale(surface, (self.pixels,) * 2)
        while self._labels:
            words, ink, (x, y), height = self._labels.pop()
            text = lettering(words, ink, round(height))
            surface.blit(text, (x, y - text.get_height() / 2))
        size, margin = self.pixels // 17, self.pixels // 40
        note = lettering(right, colour, size)
        surface.blit(note, (self.pixels - margin - note.get_width(), margin))
        surface.blit(lettering(left, colour, size, 0.68 * self.pixels), (margin, margin))
        return surface

    def finish(self, colour: Colour, left: str = "", right: str = "") -> Picture:
        return as_picture(self.surface(colour, left, right))

    def _on_surface(self, points: ArrayLike) -> list[Any]:
        places = (np.asarray(points) - self._corner) * self._scale
        return list(places.clip(-FURTHEST_PIXEL, FURTHEST_PIXEL).tolist())


def as_picture(surface: pygame.Surface) -> Picture:
    width, height = surface.get_size()
    picture = np.empty((height, width, 3), np.uint8)
    pygame.image.frombuffer(picture.data, (width, height), "RGB").blit(surface, (0, 0))
    return picture


@functools.lru_cache(maxsize=256)
def lettering(words: str, colour: Colour, height: int, width: float = np.inf) -> pygame.Surface:
    """It is made smaller if it would be wider than `width`."""
    if not pygame.font.get_init():
        _font.cache_clear()
    printable = "".join(each if each.isprintable() else " " for each in words[:200])
    text = _font(height).render(printable, True, colour)
    excess = text.get_width() / width
    return lettering(words, colour, max(int(height / excess), 8)) if excess > 1 else text


@functools.lru_cache(maxsize=32)
def _font(height: int) -> pygame.font.Font:
    """It remembers its glyphs, which makes a changing counter quick. Quitting spoils it."""
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)
    return pygame.font.Font(None, height)


@functools.cache
def _circle(corners: int) -> NDArray[np.float64]:
    angles = np.linspace(0, 2 * np.pi, corners + 1)
    return np.column_stack([np.cos(angles), np.sin(angles)])


@functools.lru_cache(maxsize=64)
def _sprites(figure: Figure, radius: float) -> list[pygame.Surface]:
    """One for each heading, drawn large and shrunk."""
    side = 2 * int(radius * max(np.abs(shape).max() for _, shape in figure) + 1)
    middle, sprites = 2 * side, []
    for turn in 4 * radius * np.exp(2j * np.pi * np.arange(HEADINGS) / HEADINGS):
        large = pygame.Surface((4 * side,) * 2, pygame.SRCALPHA)
        for colour, shape in figure:
            if isinstance(shape, tuple):
                corners = [(middle + (z * turn).real, middle + (z * turn).imag) for z in shape]
                pygame.draw.polygon(large, colour, corners)
            else:
                pygame.draw.circle(large, colour, (middle, middle), 4 * radius * shape)
        sprites.append(pygame.transform.smoothscale(large, (side, side)))
    return sprites
