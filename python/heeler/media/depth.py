"""Draws triangles and spheres with a depth buffer, which needs no OpenGL."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles = NDArray[np.float64]

LIGHT = np.array([-0.35, -0.6, 0.72])  # towards it, on the screen
PIXELS = 2_000_000  # that are worked on at once
SEEN_THROUGH = 0.4  # how much of what moves shows behind the scene


@functools.cache
def prism(sides: int) -> Doubles:
    """[triangles, 3, 3] round the cylinder of radius 1 from z = -1 to 1."""
    angles = (np.arange(sides + 1) + 0.5) * 2 * np.pi / sides
    rim = np.column_stack([np.cos(angles), np.sin(angles)]) / np.cos(np.pi / sides)
    triangles = []
    for a, b in itertools.pairwise(rim):
        triangles += [[(*a, -1), (*b, -1), (*b, 1)], [(*a, -1), (*b, 1), (*a, 1)]]
        triangles += [[(0, 0, 1), (*a, 1), (*b, 1)], [(0, 0, -1), (*b, -1), (*a, -1)]]
    return np.array(triangles)


class Camera:
    """Orthographic. It looks from a bearing and an elevation, and fits the [n, 3] points in."""

    def __init__(
        self, points: Doubles, bearing: float, elevation: float, size: tuple[int, int]
    ) -> None:
        cos, sin = np.cos([bearing, elevation]), np.sin([bearing, elevation])
        out, right = (
            np.array([cos[0] * cos[1], sin[0] * cos[1], sin[1]]),
            np.array([-sin[0], cos[0], 0]),
        )
        self.size, self.matrix = size, np.eye(4)
        axes = np.array([right, np.cross(right, out), out])  # right, down and towards the eye
        seen = points @ axes.T
        self.scale = 0.92 * (size / np.maximum(np.ptp(seen, axis=0)[:2], 1e-3)).min()
        self.matrix[:3, :3] = axes * self.scale
        self.matrix[:2, 3] = np.divide(size, 2) - (seen.min(0) + seen.max(0))[:2] / 2 * self.scale

    def project(self, points: Doubles) -> Doubles:
        """In pixels: right, down and towards the eye."""
        return points @ self.matrix[:3, :3].T + self.matrix[:3, 3]


class Layer:
    """For each pixel, the nearest thing's height towards the eye, and its colour."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.heights = np.full(camera.size[0] * camera.size[1], -np.inf)
        self.colours = np.full((len(self.heights), 3), 255, np.uint8)

    def _pixels(self, low: Doubles, high: Doubles) -> Iterator[tuple[Any, Any, Any]]:
        """In batches: the number of a box, and the x and y of one of its pixels."""
        first, end = (np.ceil(each).clip(0, self.camera.size).astype(int) for each in (low, high))
        widths, counts = (end - first)[:, 0], (end - first).prod(axis=1)
        cuts = np.flatnonzero(np.diff(np.cumsum(counts) // PIXELS)) + 1
        for boxes in np.split(np.arange(len(counts)), cuts):
            box = np.repeat(boxes, counts[boxes])
            starts = np.repeat(np.cumsum(counts[boxes]) - counts[boxes], counts[boxes])
            y, x = np.divmod(np.arange(len(box)) - starts, widths[box])
            yield box, x + first[box, 0], y + first[box, 1]

    def _put(self, x: Any, y: Any, heights: Doubles, lit: Doubles, colour: ArrayLike) -> None:
        places = y * self.camera.size[0] + x
        np.maximum.at(self.heights, places, heights)
        front = heights >= self.heights[places]
        self.colours[places[front]] = np.outer(0.5 + 0.5 * lit[front].clip(0, 1), np.array(colour))

    def spheres(self, spheres: Doubles, colour: ArrayLike) -> Self:
        centres = self.camera.project(spheres[:, :3])
        radii = np.maximum(spheres[:, 3:] * self.camera.scale, 0.8)
        for which, x, y in self._pixels(centres[:, :2] - radii, centres[:, :2] + radii):
            dx, dy = (
                (x - centres[which, 0]) / radii[which, 0],
                (y - centres[which, 1]) / radii[which, 0],
            )
            on = dx**2 + dy**2 < 1
            normals = np.column_stack([dx[on], dy[on], np.sqrt(1 - (dx**2 + dy**2)[on])])
            heights = centres[which[on], 2] + normals[:, 2] * radii[which[on], 0]
            self._put(x[on], y[on], heights, normals @ LIGHT, colour)
        return self

    def triangles(self, triangles: Doubles, colour: ArrayLike) -> None:
        corners = self.camera.project(triangles)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        corners, normals = (each[np.abs(normals[:, 2]) > 1e-9] for each in (corners, normals))
        lit = normals @ LIGHT * np.sign(normals[:, 2]) / np.linalg.norm(normals, axis=1)
        for which, x, y in self._pixels(corners[..., :2].min(axis=1), corners[..., :2].max(axis=1)):
            u, v = corners[which, :, 0] - x[:, None], corners[which, :, 1] - y[:, None]
            shares = (
                u[:, [1, 2, 0]] * v[:, [2, 0, 1]] - v[:, [1, 2, 0]] * u[:, [2, 0, 1]]
            ) / normals[which, 2:]
            on = (shares >= -1e-9).all(axis=1)
            heights = (shares[on] * corners[which[on], :, 2]).sum(axis=1)
            self._put(x[on], y[on], heights, lit[which[on]], colour)

    def picture(self, moving: "Layer") -> NDArray[np.uint8]:
        """This scene with what moves in it, as [height, width, 3]."""
        colours, on = self.colours.copy(), np.flatnonzero(moving.heights > -np.inf)
        share = np.where(moving.heights[on] > self.heights[on], 1, SEEN_THROUGH)[:, None]
        colours[on] = share * moving.colours[on] + (1 - share) * colours[on]
        return colours.reshape(*self.camera.size[::-1], 3)
