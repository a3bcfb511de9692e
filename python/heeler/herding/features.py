"""What a network sees of a game, and the frame that it acts in.

Points are complex numbers here, which makes turning a product.
"""

import abc
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heeler._core import herding as core
from heeler.envs import Flags, Floats, thread_count
from heeler.herding.config import HerdingConfig
from heeler.herding.inputs import Sight
from heeler.herding.observations import Points, as_complex, as_pairs, split
from heeler.herding.views import Camera

SHEEP_SEEN = 5
NEAR = 10  # field units: beyond this, distances count by their square root


class Features(abc.ABC):
    """A network steers one dog at a time if `per_dog`, and otherwise all the dogs together."""

    per_dog = False

    def __init__(self, sight: Sight) -> None:
        self.sight = sight

    @abc.abstractmethod
    def encode(self, observations: Floats, num_dogs: int) -> NDArray[Any]:
        """Observations [B, width] to [B, dogs, O] if `per_dog`, or else to [B, 1, O]."""

    def frames(self, observations: Floats, num_dogs: int) -> Points:
        """[B, 1]. The network's action, times its frame, is an action in the field."""
        return np.ones((len(observations), 1), np.complex64)

    @abc.abstractmethod
    def vary(
        self, seen: Floats, actions: Floats, mirrored: Flags, turns: Points
    ) -> tuple[Floats, Floats]:
        """Inputs [B, T, O] and actions [B, H, A] of games that are mirrored, and then turned."""


class AlongGoalLine(Features):
    """All is measured along the line from the goal to the flock's centre, so a game that is moved
    or turned looks the same."""

    def frames(self, observations: Floats, num_dogs: int) -> Points:
        _, flock, goal = _points(observations, num_dogs)
        frames: Points = np.exp(1j * np.angle((flock - goal).mean(axis=1, keepdims=True)))
        return frames

    def vary(
        self, seen: Floats, actions: Floats, mirrored: Flags, turns: Points
    ) -> tuple[Floats, Floats]:
        seen, actions = seen.copy(), actions.copy()
        seen[mirrored] = self._mirror(seen[mirrored])
        actions[mirrored, :, 1::2] *= -1
        return seen, actions

    @abc.abstractmethod
    def _mirror(self, seen: Floats) -> Floats:
        """It may change `seen`."""


class Flock(AlongGoalLine):
    """Every sheep counts: see cpp/heeler/herding/survey.hpp."""

    per_dog = True

    def encode(self, observations: Floats, num_dogs: int) -> Floats:
        return core.survey(observations, num_dogs, self.sight.mates, thread_count(None))

    def _mirror(self, seen: Floats) -> Floats:
        count, vectors = core.SURVEY_DIRECTIONS, as_complex(seen)
        opposite = -np.arange(count) % count
        vectors[..., : 2 * count] = vectors[..., np.r_[opposite, count + opposite]]
        vectors[..., : core.SURVEY_VECTORS].imag *= -1
        return as_pairs(vectors)


class Furthest(AlongGoalLine):
    """The flock's centre, the dogs and five sheep."""

    def encode(self, observations: Floats, num_dogs: int) -> Floats:
        pack, flock, goal = _points(observations, num_dogs)
        pack, flock = pack - goal, flock - goal
        centre, seen = flock.mean(axis=1, keepdims=True), _five_furthest(flock)
        from_dogs = (seen[:, None] - pack[..., None]).reshape(-1, SHEEP_SEEN * num_dogs)
        offsets: Any = np.hstack([centre, pack - centre, seen - centre, from_dogs])
        offsets /= self.frames(observations, num_dogs)
        features = as_pairs(offsets / np.sqrt(1 + np.abs(offsets) / NEAR))
        return np.delete(features, 1, axis=1)[:, None]  # The centre has no y in this frame.

    def _mirror(self, seen: Floats) -> Floats:
        seen[..., 2::2] *= -1
        return seen


class InTheField(Features):
    """The mirror is the field's diagonal through the usual goal. Turns are about its middle."""

    def vary(
        self, seen: Floats, actions: Floats, mirrored: Flags, turns: Points
    ) -> tuple[Floats, Floats]:
        def moved(points: Points) -> Points:
            flipped = np.where(mirrored[:, None, None], -1j * points.conj(), points)
            return flipped * turns[:, None, None]

        middle, end = self.sight.field_size * (0.5 + 0.5j), seen.shape[2] // 2 * 2
        places = as_pairs(moved(as_complex(seen[..., :end]) - middle) + middle)
        return np.dstack([places, seen[..., end:]]), as_pairs(moved(as_complex(actions)))


class Positions(InTheField):
    """The original's: the dogs, five sheep and the goal, in field units."""

    def encode(self, observations: Floats, num_dogs: int) -> Floats:
        pack, flock, goal = _points(observations, num_dogs)
        columns = [as_pairs(np.hstack([pack, goal + _five_furthest(flock - goal), goal]))]
        if self.sight.derived:
            centre = flock.mean(axis=1, keepdims=True)
            columns += [as_pairs(centre), np.abs(centre - goal)]
        return np.hstack(columns)[:, None]


class Image(InTheField):
    """The dog that is steered is the bright one."""

    per_dog = True

    def __init__(self, sight: Sight) -> None:
        super().__init__(sight)
        self._camera = Camera(pixels=sight.pixels)
        self._game = HerdingConfig(field_size=sight.field_size, goal_radius=sight.goal_radius)

    def encode(self, observations: Floats, num_dogs: int) -> NDArray[np.uint8]:
        shown = num_dogs if self.sight.mates else 1
        views = [
            self.draw(seen_by(dog, shown, observations, num_dogs), shown) for dog in range(num_dogs)
        ]
        return np.stack(views, axis=1)

    def draw(self, observations: Floats, num_dogs: int) -> NDArray[np.uint8]:
        """Flat images."""
        game = self._game.model_copy(update={"num_dogs": num_dogs})
        return self._camera(observations, game).reshape(*observations.shape[:-1], -1)


def features_for(sight: Sight) -> Features:
    kinds = {"flock": Flock, "furthest": Furthest, "positions": Positions, "image": Image}
    features: Features = kinds[sight.inputs](sight)  # type: ignore[abstract]
    return features


def seen_by(dog: int, shown: int, observations: Floats, num_dogs: int) -> Floats:
    """Observations with only `shown` of the dogs, of which `dog` is the first."""
    pack = np.roll(observations[..., : 2 * num_dogs], -2 * dog, axis=-1)[..., : 2 * shown]
    return np.concatenate([pack, observations[..., 2 * num_dogs :]], axis=-1)


def _points(observations: Floats, num_dogs: int) -> tuple[Points, Points, Points]:
    dogs, sheep, goal = split(observations, num_dogs)
    return as_complex(dogs)[..., 0], as_complex(sheep)[..., 0], as_complex(goal)


def _five_furthest(flock: Points) -> Points:
    """From the origin, in that order. A smaller flock has each sheep repeated."""
    ranks = np.arange(SHEEP_SEEN) * min(flock.shape[1], SHEEP_SEEN) // SHEEP_SEEN
    order = np.argsort(-np.abs(flock), axis=1, kind="stable")[:, ranks]
    return np.take_along_axis(flock, order, axis=1)
