"""A script that herds as a person at a keyboard might, to test learning from such games."""

import copy
import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from heeler import _core
from heeler.envs import Floats
from heeler.herding.config import HerdingConfig
from heeler.herding.observations import as_complex, as_pairs
from heeler.herding.scripted import ScriptedShepherd
from heeler.policies import EpisodicPolicy

# Times are in steps, of which `heeler herd play` makes 20 in a second.
LAG = 4
PAUSE_CHANCE, LONGEST_PAUSE = 0.012, 14
MISTAKE_CHANCE, LONGEST_MISTAKE = 0.02, 8
LEAST_URGE = 0.5  # for a shorter move, no key is pressed


class Novice(EpisodicPolicy):
    """Follows a teacher late, in eight directions at full speed, with pauses and wrong keys."""

    def __init__(self, teacher: ScriptedShepherd, seed: int) -> None:
        super().__init__(seed)
        self._teacher = teacher
        self._urges = np.zeros((LAG, 0, 0), np.complex64)

    def bind_env_config(self, env_config: HerdingConfig) -> Self:
        """Returns a new novice whose teacher is configured for `env_config`."""
        bound = copy.copy(self)
        Novice.__init__(bound, self._teacher.bind_env_config(env_config), self._seed)
        return bound

    def act(
        self, observations: Floats, keys: NDArray[np.uint64], ages: NDArray[np.uint32]
    ) -> Floats:
        urge = as_complex(self._teacher.act(observations, keys, ages))
        if self._urges.shape[1:] != urge.shape:
            self._urges = np.zeros((LAG, *urge.shape), np.complex64)
            self._slip, self._slip_left = np.zeros_like(urge), np.zeros(urge.shape)
        self._urges[:, ages == 0] = self._slip_left[ages == 0] = 0
        late, self._urges = self._urges[0], np.concatenate([self._urges[1:], urge[None]])

        # The angle of two normal numbers is uniform.
        normals = as_complex(_core.normal_noise(~keys, ages, 6 * urge.shape[1]))
        chance, length, turn = np.split(np.angle(normals) / math.tau + 0.5, 3, axis=1)
        begins = (self._slip_left <= 0) & (chance < PAUSE_CHANCE + MISTAKE_CHANCE)
        is_pause = chance < PAUSE_CHANCE
        wrong = np.exp(1j * np.pi / 4 * np.array([-2, -1, 1, 2]))[(turn * 4).astype(int) % 4]
        self._slip = np.where(begins, np.where(is_pause, 0, wrong), self._slip)
        longest = np.where(is_pause, LONGEST_PAUSE, LONGEST_MISTAKE)
        self._slip_left = np.where(begins, length * longest, self._slip_left - 1)

        pressed = np.exp(1j * np.pi / 4 * np.round(np.angle(late) * 4 / np.pi))
        pressed *= np.abs(late) >= LEAST_URGE
        return as_pairs(np.where(self._slip_left > 0, pressed * self._slip, pressed))
