"""The policies and recordings in a comparison, and the games that they are compared on."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from heeler.envs import Floats
from heeler.herding.config import HerdingConfig
from heeler.herding.episode import Episode
from heeler.herding.evaluation import Evaluation
from heeler.herding.policies import load_policy, player_name
from heeler.herding.recordings import load_demos
from heeler.herding.rollouts import WORLDS_PER_BLOCK, Block, episode_seeds, play_blocks
from heeler.herding.simulator import PLACES
from heeler.herding.vector_env import HerdingVectorEnv
from heeler.learning.diffusion.config import Sampling
from heeler.settings import Settings, written_options


class Entry(Settings):
    """One item of `players`, less the options of the game and of sampling."""

    name: str | int | float | None = None
    policy: Any = None
    recording: Path | None = None
    action_noise: float | None = Field(default=None, ge=0)
    split_flock: bool = False
    device: str = "cpu"


@dataclass(frozen=True)
class Heat:
    """Games that have the same settings. `places` are for games that have no seed of their own."""

    settings: dict[str, Any]
    seeds: NDArray[np.uint64]
    places: dict[str, Floats]
    worlds: int = WORLDS_PER_BLOCK  # the most that are played at once


def heats_of(games: Sequence[Episode], seed: int) -> list[Heat]:
    """The starts of recorded games."""

    def has_seed(game: Episode) -> bool:
        """A user's own `meta` may hold anything under that name."""
        return type(own := game.meta.get("seed")) is int and 0 <= own < 2**64

    def kind(pair: tuple[Episode, int]) -> tuple[dict[str, Any], bool]:
        config = pair[0].config
        usual = HerdingConfig(preset=config.preset)
        changed = {name: value for name, value in config if value != getattr(usual, name)}
        return changed | {"preset": config.preset}, has_seed(pair[0])

    heats = []
    spare = episode_seeds("evaluation", seed, len(games)).tolist()
    for (settings, seeded), group in itertools.groupby(zip(games, spare, strict=True), kind):
        pairs = list(group)
        seeds = np.array(
            [game.meta["seed"] if seeded else other for game, other in pairs], np.uint64
        )
        firsts = zip(*((game.dogs[0], game.sheep[0], game.goal) for game, _ in pairs), strict=True)
        places = {} if seeded else dict(zip(PLACES, map(np.stack, firsts), strict=True))
        heats.append(Heat(settings, seeds, places, len(seeds)))
    return heats


class Recorded:
    def __init__(self, folder: Path, most: int) -> None:
        self.name = self.folder = str(folder)
        self.episodes = load_demos(folder)[:most]

    def games(self, count: int) -> Iterator[Episode]:
        return iter(self.episodes[:count])

    def describe(self) -> str:
        return _described([game.config for game in self.episodes], self.folder)

    def results(self) -> Iterator[Evaluation]:
        for game in self.episodes:
            config = game.config
            if "won" in game.meta and config.terminate_on_win:
                steps = game.steps if game.meta["won"] else None
            else:
                steps = _first_win(game)
            game.meta["won"] = won = steps is not None
            lost = max(game.steps, config.step_limit)
            yield Evaluation(np.array([won]), np.array([lost if steps is None else steps]))


def _first_win(game: Episode) -> int | None:
    """The simulator judges each row after the first, with the sheep held still."""
    if not (rows := game.steps):
        return None
    judges = HerdingVectorEnv(rows, game.config, sheep_speed=0)
    goals = np.tile(game.goal, (rows, 1))
    judges.reset(options={"dogs": game.dogs[1:], "sheep": game.sheep[1:], "goal": goals})
    wins = judges.step(np.zeros((rows, game.dogs[0].size)))[4]["won"]
    return int(wins.argmax()) + 1 if wins.any() else None


def _described(games: Sequence[HerdingConfig], starts: str) -> str:
    def span(name: str) -> str:
        low, *_, high = sorted([getattr(game, name) for game in games] * 2)
        return f"{low}" if low == high else f"{low} to {high}"

    sizes = f"sheep: {span('num_sheep')}, dogs: {span('num_dogs')}, limit: {span('step_limit')}"
    return f"{sizes}, starts: {starts}"


class Contender:
    """A policy, with its own settings."""

    def __init__(self, entry: Entry, sampling: Sampling, changes: dict[str, Any]) -> None:
        self._entry, self._sampling, self._changes = entry, sampling, changes
        self.name = player_name(entry.policy)

    def enter(
        self, heats: Sequence[Heat], shared: Mapping[str, Any], seed: int, starts: str
    ) -> None:
        """Finds the mistakes in its settings, with one action and no game."""
        policy, self._seed = self._entry.policy, seed
        team = {"num_dogs": len(policy)} if isinstance(policy, list | tuple) else {}
        changes = {**shared, **team, **self._changes}
        self._heats = [(HerdingConfig(**heat.settings | changes), heat) for heat in heats]
        self._starts = starts
        games = [game.for_worlds(slice(1), len(heat.seeds)) for game, heat in self._heats]
        for game in {game.num_dogs: game for game in games}.values():
            next(
                play_blocks(self._load(game), game.replace(step_limit=1), heats[0].seeds[:1], False)
            )

    def describe(self) -> str:
        return _described([game for game, _ in self._heats], self._starts)

    def games(self, count: int) -> Iterator[Episode]:
        return (game for block in self._blocks(count, True) for game in block.episodes)

    def results(self) -> Iterator[Evaluation]:
        return (Evaluation(block.won, block.steps) for block in self._blocks(None, False))

    def _load(self, game: HerdingConfig) -> Any:
        entry = self._entry
        return load_policy(
            entry.policy,
            seed=self._seed,
            config=game,
            noise=entry.action_noise,
            sampling=self._sampling,
            device=entry.device,
            split_flock=entry.split_flock,
        )

    def _blocks(self, count: int | None, record: bool) -> Iterator[Block]:
        for game, heat in self._heats:
            if not len(seeds := heat.seeds[:count]):
                return
            count = count and count - len(seeds)
            taken = (name for name, each in heat.places.items() if self._takes(name, each, game))
            places = {name: heat.places[name][: len(seeds)] for name in taken}
            part = game.for_worlds(slice(len(seeds)), len(heat.seeds))
            yield from play_blocks(
                self._load(game), part, seeds, record, most_worlds=heat.worlds, places=places
            )

    @staticmethod
    def _takes(name: str, places: Floats, game: HerdingConfig) -> bool:
        """Whether the game's own options leave these places to the recording."""
        if name == "goal":
            return not (game.goal or game.random_goal)
        if name == "dogs":
            return places.shape[1] == game.num_dogs and not game.dog_area
        return places.shape[1] == game.num_sheep and not (game.sheep_area or game.sheep_anywhere)


def entrant(item: Any, most: int) -> Recorded | Contender:
    """`item` is a mapping of options, or just a policy."""
    written = item if isinstance(item, Mapping) else {"policy": item}
    names = Entry.model_fields | Sampling.model_fields | HerdingConfig.model_fields
    given = written_options(written, names)
    entry = Entry(**Entry.take(given))
    if (entry.policy is None) == (entry.recording is None):
        raise ValueError("give either a policy or a recording")
    if isinstance(entry.policy, list) and None in entry.policy:
        raise ValueError("the list of policies has an empty item")
    if isinstance(entry.policy, str) and Path(entry.policy, "1").is_dir():
        raise ValueError(f"{entry.policy} holds games: write 'recording: {entry.policy}'")
    made: Recorded | Contender
    if entry.recording is None:
        sampling = Sampling(**Sampling.take(given))
        made = Contender(entry, sampling, given)
    elif extra := sorted(given.keys() | entry.model_fields_set - {"name", "recording"}):
        raise ValueError(
            f"a recording keeps the settings that it was made with, so drop {extra[0]}"
        )
    else:
        made = Recorded(entry.recording, most)
    made.name = made.name if entry.name is None else str(entry.name)
    return made
