"""Recorded games, as a network learns from them."""

from collections.abc import Sequence

import numpy as np
import torch

from heeler.envs import Floats
from heeler.herding.episode import Episode, stretches
from heeler.herding.features import Image, InTheField, features_for, seen_by
from heeler.herding.inputs import Sight
from heeler.herding.observations import as_complex, as_pairs
from heeler.learning.diffusion.demonstrations import Batch, Demonstrations

QUARTER_TURNS = np.array([1, 1j, -1, -1j], np.complex64)
IMPOSSIBLE_MOVE = 1000  # ten times the highest speed


class Lessons(Demonstrations):
    """A demonstration for each stretch of a game that a dog was shown what to do in.

    Images are drawn for each batch. Until then an observation is a lesson's number and a step.
    """

    def __init__(self, games: Sequence[Episode], sight: Sight) -> None:
        self._sight, self._features = sight, features_for(sight)
        per_dog, counts = self._features.per_dog, sorted({game.dogs.shape[1] for game in games})
        if len(counts) > 1 and not per_dog:
            raise ValueError(
                f"for inputs={sight.inputs}, the games must all have the same number of dogs, not "
                f"{counts}"
            )
        self._scenes: list[tuple[Floats, int]] = []  # the observations, and their number of dogs
        lessons, groups = [], []
        for number, game in enumerate(games):
            taught = game.taught if per_dog else game.taught.all(axis=0)
            if not taught.any():
                continue
            _check_moves(game)
            seen, actions = self._encode(game)
            for agent, steps in enumerate(np.atleast_2d(taught)):
                for start, end in stretches(steps):
                    lessons.append((seen[start:end, agent], actions[start:end, agent]))
                    groups.append(number)
        if not lessons:
            raise ValueError(
                "there are no demonstrations to train on: in a game of `heeler herd play`, the "
                "steps of a trained policy do not count"
                + ("" if per_dog else f", and inputs={sight.inputs} needs every dog's to count")
            )
        super().__init__(lessons, groups)
        if self._scenes:
            self.image_shape = sight.pixels, sight.pixels, 3

    def _encode(self, game: Episode) -> tuple[Floats, Floats]:
        """Inputs [T, agents, O] and actions [T, agents, A]."""
        rows, dogs = game.observations[:-1], game.dogs.shape[1]
        if isinstance(self._features, Image):
            numbers = len(self._scenes) + np.arange(dogs)
            seen = np.dstack(np.meshgrid(numbers, np.arange(game.steps))).astype(np.float32)
            self._scenes += [(seen_by(dog, dogs, rows, dogs), dogs) for dog in range(dogs)]
        else:
            seen = self._features.encode(rows, dogs)
        actions = as_pairs(as_complex(game.actions) / self._features.frames(rows, dogs))
        return seen, actions.reshape(game.steps, seen.shape[1], -1)

    def prepare(self, histories: torch.Tensor, chunks: torch.Tensor, training: bool) -> Batch:
        sight, count = self._sight, len(chunks)
        nudges = sight.nudge > 0 and isinstance(self._features, InTheField)
        varies = training and (sight.reflect or sight.rotate or nudges)
        if not (varies or self._scenes):
            return histories, chunks
        seen, actions, dogs = histories.numpy(force=True), chunks.numpy(force=True), 0
        if self._scenes:
            seen, dogs = self._look_up(seen)
        if varies:
            mirrored = torch.randint(1 + sight.reflect, (count,)).numpy() == 1
            turns = QUARTER_TURNS[torch.randint(4 if sight.rotate else 1, (count,)).numpy()]
            seen, actions = self._features.vary(seen, actions, mirrored, turns)
            if nudges:
                seen, actions = _nudged(seen, actions, sight)
        shown = self._features.draw(seen, dogs) if isinstance(self._features, Image) else seen
        return torch.from_numpy(shown).to(chunks.device), torch.from_numpy(actions).to(
            chunks.device
        )

    def _look_up(self, places: Floats) -> tuple[Floats, int]:
        """Observations of one width, with NaN for the animals that a game lacks, and their dogs."""
        scenes = [self._scenes[number] for number in places[:, 0, 0].astype(int).tolist()]
        most = max(dogs for _, dogs in scenes)
        width = max(rows.shape[1] + 2 * (most - dogs) for rows, dogs in scenes)
        seen = np.full((*places.shape[:2], width), np.nan, np.float32)
        for out, (rows, dogs), steps in zip(seen, scenes, places[..., 1].astype(int), strict=True):
            chosen = rows[steps]
            out[:, : 2 * dogs] = chosen[:, : 2 * dogs]
            out[:, 2 * dogs - rows.shape[1] :] = chosen[:, 2 * dogs :]
        return seen, most


def _check_moves(game: Episode) -> None:
    """One such game would spoil the normalisers, and so the whole policy."""
    for animal, places in (("dog", game.dogs), ("sheep", game.sheep)):
        if (moves := np.abs(np.diff(places, axis=0)).max(axis=(1, 2))).max() > IMPOSSIBLE_MOVE:
            raise ValueError(
                f"{game.source}: a {animal} moves {moves.max():,.0f} units after row "
                f"{moves.argmax() + 1}. Has a spreadsheet dropped the decimal points?"
            )


def _nudged(seen: Floats, actions: Floats, sight: Sight) -> tuple[Floats, Floats]:
    """Moves the steered dogs, whose places open `seen`, and has the chunks lead them back.

    A good shepherd is always where it should be, so its games never show how to get there.
    """
    count, steps, size = actions.shape
    draws = torch.randn(count, 1, size) * torch.rand(count, 1, 1) ** 2 * sight.nudge
    shifts, seen = as_complex(draws.numpy()), seen.copy()
    seen[..., :size] += as_pairs(shifts)
    left = (np.abs(shifts) / max(sight.dog_speed, 1e-9) - np.arange(steps)[:, None]).clip(0, 1)
    moves = as_complex(actions) - left * np.exp(1j * np.angle(shifts))
    return seen, as_pairs(moves / np.maximum(np.abs(moves), 1))
