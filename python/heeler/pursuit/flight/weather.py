"""Gusts, and the error in each drone's idea of where it is."""

import math

import numpy as np
from pydantic import Field

from heeler import _core
from heeler.pursuit.flight.interface import Doubles
from heeler.pursuit.players import Keys
from heeler.settings import Settings

GUST_SECONDS, ERROR_SECONDS = 2.0, 1.0  # for which each is correlated
UPDRAUGHT = 0.25  # of a gust


class Conditions(Settings):
    """Conditions"""

    wind: float = Field(default=2.0, ge=0, le=30)
    """The gusts' standard deviation east and north, in metres a second."""
    noise: float = Field(default=0.2, ge=0, le=10)
    """The standard deviation of each drone's error in its own position, in metres on each axis."""


class Weather:
    """An Ornstein-Uhlenbeck process for each drone and axis, which its game's key decides."""

    def __init__(self, conditions: Conditions, keys: Keys, tick: float) -> None:
        self._keys, self._ticks = keys, np.zeros(len(keys), np.uint32)
        gust = conditions.wind * np.array([1, 1, UPDRAUGHT])
        self._sizes = np.array([gust, np.full(3, conditions.noise)])[:, None, None]
        kept = [math.exp(-tick / seconds) for seconds in (GUST_SECONDS, ERROR_SECONDS)]
        self._kept = np.reshape(kept, (2, 1, 1, 1))
        self._state = self._draw()

    def _draw(self) -> Doubles:
        self._ticks += 1
        noise = _core.normal_noise(self._keys, self._ticks, 18).reshape(-1, 2, 3, 3)
        return np.asarray(noise.swapaxes(0, 1) * self._sizes)

    def next(self) -> tuple[Doubles, Doubles]:
        """The wind and the error for a tick, each [games, 3, 3]."""
        self._state = self._kept * self._state + np.sqrt(1 - self._kept**2) * self._draw()
        return self._state[0], self._state[1]
