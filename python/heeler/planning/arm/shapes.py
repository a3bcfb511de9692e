"""The shapes that links and objects are made of, and the spheres that cover them."""

import dataclasses
import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from heeler._core import planning as native
from heeler.media.depth import prism
from heeler.planning.arm.poses import moved, vector
from heeler.planning.worlds import Doubles, finite

TOLERANCE = 0.012  # m: how far a covering sphere may stand out, for a part of middling size
NO_SPHERES = np.empty((0, 4))
SIDES = 48  # of the prism round a cylinder


@dataclass(frozen=True, eq=False)
class Shape:
    """All that lies within `radius` of a form, so a box also makes spheres and capsules."""

    form: Literal["box", "cylinder", "points", "triangles"]
    numbers: Doubles
    """Half of its extent along x, y and z; or [points, 3]; or [triangles, 3, 3]."""
    radius: float = 0.0
    solid: bool = False
    """Whether a mesh has an inside."""
    pose: Doubles = field(default_factory=lambda: np.eye(4))

    def at(self, pose: Doubles) -> Self:
        return dataclasses.replace(self, pose=pose @ self.pose)

    def centred(self) -> Self:
        return dataclasses.replace(self, pose=np.eye(4))

    @functools.cached_property
    def core(self) -> native.Shape:
        if self.form == "points":
            return native.Shape.cloud(self.numbers)
        if self.form == "triangles":
            return native.Shape.mesh(self.numbers, self.solid)
        return native.Shape.primitive(self.form == "cylinder", self.numbers)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "core"}

    @property
    def is_sphere(self) -> bool:
        return self.form == "box" and not self.numbers.any()

    def triangles(self) -> Doubles:
        """[triangles, 3, 3] that enclose the form, without its radius. A point has no area."""
        if self.form == "points":
            return moved(self.pose, self.numbers)[:, None].repeat(3, axis=1)
        if self.form == "triangles":
            return moved(self.pose, self.numbers)
        return moved(self.pose, prism(4 if self.form == "box" else SIDES) * self.numbers)


def length(name: str, value: Any) -> float:
    return float(_lengths(name, [value], 1)[0])


def _lengths(name: str, values: ArrayLike, count: int) -> Doubles:
    array = vector(name, values, count)
    if array.min() < 0:
        raise ValueError(f"{name} cannot be negative, as {array.min()} is")
    return array


def box(size: ArrayLike) -> Shape:
    return Shape("box", _lengths("a box's size", size, 3) / 2)


def sphere(radius: Any) -> Shape:
    return Shape("box", np.zeros(3), length("a radius", radius))


def cylinder(radius: Any, height: Any) -> Shape:
    across = length("a radius", radius)
    return Shape("cylinder", np.array([across, across, length("a height", height) / 2]))


def cone(radius: Any, height: Any) -> Shape:
    """Returns a pyramid that encloses a cone, centered at half its height, with its apex on +z."""
    points = prism(SIDES).reshape(-1, 3).copy()
    points[points[:, 2] > 0, :2] = 0
    points *= cylinder(radius, height).numbers
    return mesh(points, np.arange(len(points)).reshape(-1, 3))


def capsule(radius: Any, height: Any) -> Shape:
    half = np.array([0, 0, length("a height", height) / 2])
    return Shape("box", half, length("a radius", radius))


def cloud(points: ArrayLike, radius: float) -> Shape:
    return Shape("points", cloud_points(points), length("a radius", radius))


def cloud_points(points: Any) -> Doubles:
    """[points, 3], without those that a sensor marks as missing by a NaN or an infinity."""
    try:
        shape = np.shape(points)
        if shape[-1:] != (3,):
            raise ValueError(f"this is {type(points).__name__} of shape {shape}")
        if np.prod(shape[:-1]) > native.MAX_ITEMS:
            raise ValueError(f"the limit is {native.MAX_ITEMS:,} points, and this has {shape}")
        array = np.array(points, np.float64).reshape(-1, 3)
    except (TypeError, ValueError) as error:
        raise ValueError(f"a cloud must be an array of shape [..., 3]: {error}") from None
    seen = np.isfinite(array)
    return array if seen.all() else array[seen.all(axis=1)]


def mesh(
    vertices: ArrayLike, faces: ArrayLike, scale: ArrayLike = 1.0, solid: bool = True
) -> Shape:
    """It has an inside if `solid`, and if each edge is run as often one way as the other."""
    points, corners = finite("a mesh's vertices", vertices), finite("a mesh's faces", faces)
    if points.shape[1:] != (3,) or corners.shape[1:] != (3,) or not corners.size:
        raise ValueError(
            "a mesh needs vertices of shape [V, 3] and at least one face of shape [F, 3], "
            f"not {points.shape} and {corners.shape}"
        )
    if len(corners) > native.MAX_ITEMS:
        raise ValueError(f"a mesh has {len(corners):,} faces: the limit is {native.MAX_ITEMS:,}")
    if (wrong := (corners < 0) | (corners >= len(points)) | (corners % 1 != 0)).any():
        raise ValueError(f"a face names vertex {corners[wrong][0]:g} of {len(points)}, from 0")
    factors = finite("a mesh's scale", scale).ravel()
    if len(factors) not in (1, 3) or not factors.all():
        raise ValueError(f"a mesh's scale must be 1 or 3 numbers other than 0, not {scale!r:.60}")
    with np.errstate(over="ignore"):
        points *= factors
    if np.abs(points).max() > native.MAX_METRES:
        raise ValueError(f"a mesh's vertices must be within {native.MAX_METRES:g} of zero")
    if solid:
        # Files repeat a vertex for each of its faces, and round a seam's two sides apart.
        keys = np.round(points / (np.ptp(points) or 1) * 1e7).astype(np.int64)
        places = np.unique(keys.view("V24").ravel(), return_inverse=True)[1]
        tails = places[corners.astype(np.intp)]
        heads = np.roll(tails, 1, axis=1)
        there, back = tails * len(points) + heads, heads * len(points) + tails
        solid = np.array_equal(np.sort(there, None), np.sort(back, None))
        if not solid and np.isin(there, back).mean() > 0.8:
            warnings.warn(
                "a mesh is nearly closed, but has a hole or a flipped face, so it has no inside: "
                "only its surface is checked. solid=False says that this is meant",
                stacklevel=3,
            )
    return Shape("triangles", points[corners.astype(np.intp)], solid=solid)


class Cover(NamedTuple):
    spheres: Doubles
    """[spheres, 4]: x, y, z and the radius."""
    excess: float
    """No point of a sphere is further than this from the shapes."""


def cover(
    shapes: Sequence[Shape], tolerance: float | None = None, given: Doubles = NO_SPHERES
) -> Cover:
    """Spheres that contain the shapes and their insides. A sphere stays as it is.

    They need not contain what the `given` ones do.
    """
    found = [np.array([[*s.pose[:3, 3], s.radius] for s in shapes if s.is_sphere]).reshape(-1, 4)]
    rest, excess = [s for s in shapes if not s.is_sphere and s.numbers.size], 0.0
    for radius in sorted({shape.radius for shape in rest}):
        alike = [shape for shape in rest if shape.radius == radius]
        triangles = np.concatenate([shape.triangles() for shape in alike])
        size = np.linalg.norm(np.ptp(triangles, axis=(0, 1))) + 2 * radius
        # A prism's edges stand out of its cylinder.
        widest = max((s.numbers[0] for s in alike if s.form == "cylinder"), default=0)
        edges = widest * (1 / np.cos(np.pi / SIDES) - 1)
        wanted = tolerance or np.clip(TOLERANCE, size / 40, size / 10)
        smaller = np.subtract(given, [0, 0, 0, radius])
        spheres, more = native.cover(triangles, max(wanted - edges, wanted / 2, 1e-9), smaller)
        found.append(np.add(spheres, [0, 0, 0, radius]))
        excess = max(excess, more + edges)
    return Cover(np.concatenate(found), float(excess))
