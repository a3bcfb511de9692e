"""One game, as it was played."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Flags, Floats
from heeler.files import check_version
from heeler.herding.config import HerdingConfig
from heeler.runs import PathLike
from heeler.settings import within

FORMAT_VERSION = 1
MAX_NUMBER = 1e18  # the square of a distance must fit a float32


@dataclass(frozen=True, eq=False)
class Episode:
    """Places in field units, with a row for each moment.

    `meta` is JSON, which heeler's own games fill with "settings", "seed", "player" and "won".
    """

    dogs: Floats  # [T, D, 2]
    sheep: Floats  # [T, N, 2]
    goal: Floats  # [2]
    meta: dict[str, Any] = field(default_factory=dict)
    read_frames: Callable[[], NDArray[np.uint8]] | None = field(default=None, repr=False)
    source: str = "a game"  # where it was read from, for messages

    @property
    def frames(self) -> NDArray[np.uint8] | None:
        """[T, rows, columns, 3], if the recording has them. They are read at each use."""
        return None if self.read_frames is None else self.read_frames()

    @property
    def observations(self) -> Floats:
        """[T, 2 * (D + N + 1)], as the environment gives them."""
        goals = np.broadcast_to(self.goal, (len(self.dogs), 1, 2))
        points = np.concatenate([self.dogs, self.sheep, goals], axis=1, dtype=np.float32)
        return points.reshape(len(points), -1)

    @property
    def taught(self) -> Flags:
        """[D, T - 1]: the steps of each dog to learn from. All, unless `meta` lists them."""
        steps = np.full((self.dogs.shape[1], self.steps), "taught" not in self.meta)
        for dog, start, end in self.meta.get("taught", ()):
            steps[dog : dog + 1, start:end] = True
        return steps

    def teach(self, steps: Flags) -> None:
        """Sets `taught`."""
        self.meta["taught"] = [
            [dog, *stretch] for dog, each in enumerate(steps) for stretch in stretches(each)
        ]

    @property
    def steps(self) -> int:
        return len(self.dogs) - 1

    @property
    def config(self) -> HerdingConfig:
        """The game's settings: by default the "game" preset, with these animals."""
        animals = {"num_dogs": self.dogs.shape[1], "num_sheep": self.sheep.shape[1]}
        with within(self.source):
            return HerdingConfig(**self.meta.get("settings", {}) | animals)

    @property
    def actions(self) -> Floats:
        """[T - 1, 2 * D]: each dog's move to the next row, over its speed and cut to length 1."""
        moves = np.diff(self.dogs, axis=0)
        speed = max(self.config.typical("dog_speed"), 1e-9)
        actions: Floats = moves / np.maximum(np.linalg.norm(moves, axis=2, keepdims=True), speed)
        return actions.reshape(self.steps, 2 * self.dogs.shape[1])


# Each player's name, and that player's games.
Games = Mapping[str, Sequence[Episode]]


def check_games(path: PathLike, suffix: str, games: Games) -> None:
    """For a picture or a video of them."""
    if Path(path).suffix.lower() != suffix:
        raise ValueError(f"the name must end in {suffix}, which {path} does not")
    if not isinstance(games, Mapping) or not games or not all(games.values()):
        raise ValueError("games must be a dict of each player's name and a list of episodes")


def stretches(steps: Flags) -> list[list[int]]:
    """The start and the exclusive end of each run of set flags."""
    edges = np.diff(steps, prepend=False, append=False).nonzero()[0]
    return list(edges.reshape(-1, 2).tolist())


def checked_meta(stored: Any) -> dict[str, Any]:
    """Call it within `interpreting`."""
    if not isinstance(stored, dict):
        raise ValueError(f"it must have named fields, and is {stored!r:.60}")
    meta = dict(stored)
    check_version("it", meta.pop("format_version", None), FORMAT_VERSION)
    HerdingConfig(**meta.get("settings", {}))
    if meta.get("won") not in (None, True, False):
        raise ValueError(f"won must be true or false, not {meta['won']!r:.60}")
    taught = meta.get("taught", [])
    for stretch in taught if isinstance(taught, list) else [taught]:
        if not isinstance(stretch, list) or [*map(type, stretch)] != [int] * 3 or min(stretch) < 0:
            raise ValueError(f"taught must list [dog, first step, end], not {stretch!r:.60}")
    return meta
