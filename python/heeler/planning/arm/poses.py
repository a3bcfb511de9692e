"""Places and orientations, in metres and radians."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from heeler._core import planning as native
from heeler.planning.worlds import Doubles, finite


class Pose:
    """A position, and an orientation: a quaternion as x, y, z, w, or a 3 x 3 matrix.

    Without an orientation, an object is upright and a hand may point anywhere.
    """

    def __init__(self, position: ArrayLike, orientation: ArrayLike | None = None) -> None:
        self.oriented = orientation is not None
        self.matrix = np.eye(4)
        self.matrix[:3, 3] = vector("a position", position)
        if orientation is not None:
            self.matrix[:3, :3] = _rotation(finite("an orientation", orientation))
        self.matrix.flags.writeable = False

    @classmethod
    def from_rpy(cls, position: ArrayLike, angles: ArrayLike) -> Self:
        """Turned about the fixed x, y and then z axis, as in a URDF."""
        rotation = np.eye(3)
        for axis, angle in zip(np.eye(3), vector("roll, pitch and yaw", angles), strict=True):
            rotation = _rotation(np.append(axis * np.sin(angle / 2), np.cos(angle / 2))) @ rotation
        return cls(position, rotation)

    @classmethod
    def of(cls, pose: "PoseLike") -> "Pose":
        """Takes a `Pose`, a position, or a 4 x 4 matrix."""
        if isinstance(pose, Pose):
            return pose
        array = finite("a pose", pose)
        if array.shape == (3,):
            return cls(array)
        if array.shape != (4, 4) or np.abs(array[3] - [0, 0, 0, 1]).max() > 1e-6:
            raise ValueError(
                "a pose is a Pose, a position, or a 4 x 4 matrix whose last row is 0, 0, 0, 1, "
                f"not {pose!r:.60}"
            )
        return cls(array[:3, 3], array[:3, :3])

    def __repr__(self) -> str:
        turn = f", {self.matrix[:3, :3].round(4).tolist()}" if self.oriented else ""
        return f"Pose({self.matrix[:3, 3].round(4).tolist()}{turn})"


PoseLike = Pose | ArrayLike
ORIGIN = (0.0, 0.0, 0.0)


def vector(name: str, values: ArrayLike, count: int = 3) -> Doubles:
    array = finite(name, values)
    if array.shape != (count,):
        raise ValueError(f"{name} must be {count} number{'s' * (count > 1)}, not {values!r:.60}")
    if np.abs(array).max() > native.MAX_METRES:
        raise ValueError(f"{name} must be within {native.MAX_METRES:g} of zero, not {values!r:.60}")
    return array


def moved(matrix: Doubles, points: Doubles) -> Doubles:
    """[..., 3] points of a frame, in the frame that it lies in."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def _rotation(given: Doubles) -> Doubles:
    if given.shape == (3, 3):
        left, stretch, right = np.linalg.svd(given)
        if np.abs(stretch - 1).max() > 0.01 or np.linalg.det(given) < 0:
            raise ValueError(f"{given.tolist()} is not a rotation: it stretches or mirrors")
        return np.asarray(left @ right)
    if given.shape != (4,):
        raise ValueError(
            "an orientation is a quaternion as x, y, z, w, or a 3 x 3 matrix, "
            f"not {given.tolist()}. Pose.from_rpy takes angles"
        )
    if not 1e-6 < (size := np.abs(given).max()) < 1e6:
        raise ValueError(f"the quaternion {given.tolist()} is no rotation. Upright is 0, 0, 0, 1")
    x, y, z, w = given / size / np.linalg.norm(given / size)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)
