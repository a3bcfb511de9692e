"""Finds a player by its name, its path or the user's own object."""

import itertools
import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Floats, thread_count
from heeler.files import parse_yaml
from heeler.learning.stored import POLICY_FILE
from heeler.policies import EpisodicPolicy, UserPolicy, import_object, names_object
from heeler.pursuit import players
from heeler.pursuit.city import SHIPPED
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.layouts import WIDTH, Actions, Side
from heeler.pursuit.learned import SUFFIX, MapMismatchError, level_file, load_trained
from heeler.pursuit.map_check import check_observed_map
from heeler.pursuit.players import Keys, Player, Seat
from heeler.pursuit.run_file import game_of
from heeler.runs import PathLike
from heeler.settings import unknown

# A mapping or a list of pairs gives the weights of a mixture.
PlayerSource: TypeAlias = (
    PathLike | Callable[..., Any] | Mapping[Any, float] | Sequence[tuple[Any, float]] | Player
)

ADAPTERS = ("adaptive", "switcher", "generalist")
# A player, a list of them, or a dict of them by the names to show.
Entrants: TypeAlias = PlayerSource | Sequence[PlayerSource] | Mapping[str, PlayerSource] | None


def trained_files(side: Side, run: PathLike | None = None) -> dict[str, Path]:
    """The trained players of a run, or the shipped ones, by their names."""
    folder = SHIPPED if run is None else Path(run)
    levels = (
        (f"level{k}", level_file(folder, side, k)) for k in itertools.count(int(side == "evader"))
    )
    files = dict(itertools.takewhile(lambda level: level[1].exists(), levels))
    adapters = {name: folder / (name + SUFFIX) for name in ADAPTERS if side == "team"}
    others = adapters | {"response": folder / (side + SUFFIX)}
    return files | {name: path for name, path in others.items() if path.exists()}


def names(side: Side, run: PathLike | None = None) -> list[str]:
    return ["random", "scripted" if side == "team" else "level0", *trained_files(side, run)]


def list_compatible_names(side: Side, config: PursuitConfig, run: PathLike | None) -> list[str]:
    """Returns `names(side, run)` without the weights that may not run on the maps of `config`."""
    compatible = names(side, run)
    for name, path in trained_files(side, run).items():
        try:
            load_trained(path, side, config, 1)
        except MapMismatchError:
            compatible.remove(name)
    return compatible


def named(entrants: Entrants, default: list[str]) -> dict[str, PlayerSource]:
    """A dict or a list with weights is one mixture, as it is elsewhere."""
    given: Any = default if entrants is None else entrants
    if isinstance(given, Mapping):
        mixed = any(isinstance(each, numbers.Real) for each in given.values())
        players = dict(given)
    else:
        listed = list(given) if isinstance(given, list | tuple) else [given]
        mixed = any(isinstance(each, list | tuple) for each in listed)
        players = {getattr(each, "__name__", str(each)): each for each in listed}
    if not players:
        raise ValueError(f"give a list of names or a dict of players, not {entrants!r:.60}")
    return {"mixture": given} if mixed else players


def find_player(
    source: PlayerSource,
    side: Side,
    config: PursuitConfig,
    threads: int,
    run: PathLike | None = None,
) -> Player:
    if isinstance(source, Player | PlayerPolicy):
        if source.side != side:
            raise ValueError(f"a player of the {source.side} cannot play the {side}")
        if isinstance(source, Player):
            return source.bind_env_config(config)
        if source.allow_unseen_maps:
            config = config.replace(allow_unseen_maps=True)
        return find_player(source.source, side, config, threads, source.run)
    if isinstance(source, str) and source.startswith("{"):
        source = parse_yaml(source, source)
    if isinstance(source, Mapping | list | tuple):
        parts, weights = _mixture(list(source.items() if isinstance(source, Mapping) else source))
        return players.Mixture([find_player(p, side, config, threads, run) for p in parts], weights)
    if not isinstance(source, str | os.PathLike):
        return players.Borrowed(
            side, UserPolicy(source), getattr(source, "__name__", type(source).__name__)
        )

    if source == "random":
        return players.RandomPlayer(side)
    if (side, source) == ("team", "scripted"):
        return players.Tracker(config, threads)
    if (side, source) == ("evader", "level0"):
        return players.ShortestRoute(side)
    if isinstance(source, str) and names_object(source):
        imported = import_object(source)
        if isinstance(imported, Player | PlayerPolicy):
            return find_player(imported, side, config, threads, run)
        return players.Borrowed(side, UserPolicy(imported), source)
    path = trained_files(side, run).get(source, Path(source))  # type: ignore[arg-type]
    if isinstance(source, str) and source.isidentifier() and not path.exists():
        error = unknown(side, source, (*names(side, run), "a path", "module:object"))
        advice = f". These are all that {run} has trained: if it is unfinished, resume it"
        raise error if run is None else ValueError(f"{error}{advice}")
    if path.is_dir():
        files = [*trained_files(side, path).values(), *path.glob(POLICY_FILE)]
        if not files:
            raise ValueError(f"{path} holds no trained {side}")
        path = files[-1]
    return load_trained(path, side, config, threads)


def _mixture(pairs: list[Any]) -> tuple[list[Any], list[float]]:
    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise ValueError(f"a mixture has a weight for each player, and {pair!r:.60} has none")
        if isinstance(pair[0], Mapping | list | tuple):
            raise ValueError("a mixture cannot hold another mixture")
        if not isinstance(pair[1], numbers.Real) or not 0 <= float(pair[1]) < math.inf:
            raise ValueError(
                f"the weight of {pair[0]!r:.60} must be 0 or more, not {pair[1]!r:.60}"
            )
    if not (used := [pair for pair in pairs if pair[1] > 0]):
        raise ValueError("a mixture needs a player with a weight above 0")
    return [player for player, _ in used], [float(weight) for _, weight in used]


class PlayerPolicy(EpisodicPolicy):
    """One of heeler's players, for a loop of the user's own."""

    def __init__(
        self,
        side: Side,
        source: PlayerSource,
        seed: int,
        run: PathLike | None,
        config: PursuitConfig,
        threads: int,
    ) -> None:
        super().__init__(seed)
        self.side, self.source, self.run = side, source, run
        self.allow_unseen_maps, self._cities = config.allow_unseen_maps, config.cities
        self._seat = Seat(find_player(source, side, config, threads, run), 0)

    def act(self, observations: Floats, keys: Keys, ages: NDArray[np.uint32]) -> Actions:
        if observations.shape[1] != WIDTH:
            raise ValueError(f"an observation has {WIDTH} numbers, not {observations.shape[1]}")
        if self._seat.player.depends_on_map and not self.allow_unseen_maps and not ages.all():
            check_observed_map(observations[ages == 0], self.side, self._cities)
        if len(self._seat.memory) != len(keys):
            self._seat = Seat(self._seat.player, len(keys))
        return self._seat.player.act(self._seat.turn(observations, keys, ages))


def load_team(
    team: PlayerSource,
    seed: int = 0,
    *,
    run: PathLike | None = None,
    config: PursuitConfig | None = None,
    num_threads: int | None = None,
    **options: Any,
) -> PlayerPolicy:
    """A policy from the team's observations [worlds, 128] to its actions [worlds, 2].

    With `run`, names stand for that run's players, and the game is that run's. `config` and the
    keywords describe the game that it will play. A scripted or trained team raises `ValueError` on
    observations from another map, unless `allow_unseen_maps` is set.
    """
    game = game_of(run, config, options)
    return PlayerPolicy("team", team, seed, run, game, thread_count(num_threads))


def load_evader(
    evader: PlayerSource,
    seed: int = 0,
    *,
    run: PathLike | None = None,
    config: PursuitConfig | None = None,
    num_threads: int | None = None,
    **options: Any,
) -> PlayerPolicy:
    """A policy from the evader's observations [worlds, 128] to its actions [worlds]."""
    game = game_of(run, config, options)
    return PlayerPolicy("evader", evader, seed, run, game, thread_count(num_threads))
