"""What the game needs of a simulator.

Places are in metres: x east, y north and z up, from the ground at the map's north-west corner.
Headings are in radians, from east towards north. Drones come as scout, interceptor and evader.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Flags
from heeler.pursuit.city import City
from heeler.pursuit.players import Keys

Doubles = NDArray[np.float64]


class Flight(Protocol):
    games: int
    """How many it can fly at once."""
    tick: float
    """The seconds that `advance` takes. They must divide 0.6."""

    def begin(self, cities: list[City], places: Doubles, headings: Doubles, keys: Keys) -> None:
        """Opens some games, with the drones hovering at [games, 3, 3] places.

        Each game's key decides its gusts and noise.
        """

    def send(self, waypoints: Doubles, headings: Doubles, seconds: float) -> None:
        """Gives each drone a place and a heading, which it has these seconds to reach."""

    def advance(self, playing: NDArray[np.intp]) -> None:
        """Lets a tick pass in these games."""

    def poses(self) -> Doubles:
        """[games, 3, 7]: where each drone really is, and its quaternion as w, x, y, z."""

    def crashed(self) -> Flags:
        """[games, 3]: whether each drone has touched the city or the ground in its game."""


def level(headings: Doubles) -> Doubles:
    """The [..., 4] quaternions of drones that do not tilt."""
    zeros = np.zeros_like(headings)
    return np.stack([np.cos(headings / 2), zeros, zeros, np.sin(headings / 2)], axis=-1)


def axes_of(quaternions: Doubles) -> Doubles:
    """[..., 3, 3]: a row each for the nose, the left side and the top."""
    w, x, y, z = np.moveaxis(quaternions, -1, 0)
    halves = [
        [0.5 - y * y - z * z, x * y + w * z, x * z - w * y],
        [x * y - w * z, 0.5 - x * x - z * z, y * z + w * x],
        [x * z + w * y, y * z - w * x, 0.5 - x * x - y * y],
    ]
    return np.asarray(np.moveaxis(2 * np.array(halves), (0, 1), (-2, -1)))


def heading_of(axes: Doubles) -> Doubles:
    return np.asarray(np.arctan2(axes[..., 0, 1], axes[..., 0, 0]))
