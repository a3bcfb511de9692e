"""Trained players: one network, or several levels and a network that picks among them."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Floats
from heeler.files import interpreting
from heeler.learning.ppo.frozen import FrozenNetwork
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.layouts import CHOICES, WIDTH, Actions, Side
from heeler.pursuit.players import Player, Turn

# Raise this if the meaning of an observation changes, and keep the old one for old weights.
OBSERVATION_VERSION = 1
SUFFIX = ".safetensors"


def level_file(folder: Path, side: Side, level: int) -> Path:
    return folder / f"{side}{level}{SUFFIX}"


def task_of(role: str, config: PursuitConfig, **more: Any) -> dict[str, Any]:
    """What a network's file says of its use. `role` is a side, "adaptive" or "switcher"."""
    shared = {"domain": "pursuit", "observations": OBSERVATION_VERSION, "role": role}
    return shared | {"maps": [[*city.shape, city.digest] for city in config.cities], **more}


class MapMismatchError(ValueError):
    """Trained weights were requested for a map that they were not trained on."""


class Fitted:
    """A network that is shown each map by the number that the map had in its training."""

    def __init__(
        self,
        network: FrozenNetwork,
        path: Path,
        config: PursuitConfig,
        allow_unseen_maps: bool = False,
    ) -> None:
        self.network, self.memory_size = network, network.memory_size
        self._path, self._allow_unseen_maps = path, allow_unseen_maps or config.allow_unseen_maps
        numbers = _compute_map_inputs(network.task, path, config, self._allow_unseen_maps)
        as_they_are = numbers == [index / len(numbers) for index in range(len(numbers))]
        self._numbers = None if as_they_are else np.array(numbers, np.float32)

    def bind_env_config(self, env_config: PursuitConfig) -> "Fitted":
        return Fitted(self.network, self._path, env_config, self._allow_unseen_maps)

    def step(self, turn: Turn, offset: int = 0) -> Floats:
        seen = turn.observations
        if self._numbers is not None:
            seen = seen.copy()
            index = np.rint(seen[:, -1].clip(0, 1) * len(self._numbers)).astype(np.intp)
            seen[:, -1] = self._numbers.take(index, mode="clip")
        return self.network.step(seen, turn.memory, offset)


class Trained(Player):
    depends_on_map = True

    def __init__(self, side: Side, network: Fitted) -> None:
        super().__init__(side)
        self._network, self.identity = network, f"the weights {network.network.digest}"
        self.memory_size = network.memory_size

    def bind_env_config(self, env_config: PursuitConfig) -> Player:
        return Trained(self.side, self._network.bind_env_config(env_config))

    def act(self, turn: Turn) -> Actions:
        return self.draw(self._network.step(turn), turn)


class Levels:
    """Frozen teams, which all see every step, so that any of them can take over."""

    def __init__(self, networks: list[Fitted]) -> None:
        self._networks = networks
        self._offsets = np.cumsum([0, *(network.memory_size for network in networks)]).tolist()
        self.memory_size: int = self._offsets[-1]

    def bind_env_config(self, env_config: PursuitConfig) -> "Levels":
        return Levels([network.bind_env_config(env_config) for network in self._networks])

    def __len__(self) -> int:
        return len(self._networks)

    def act(self, levels: NDArray[np.integer[Any]], turn: Turn) -> Actions:
        logits = [
            network.step(turn, offset)
            for network, offset in zip(self._networks, self._offsets, strict=False)
        ]
        return turn.draw(np.stack(logits)[levels, np.arange(len(levels))], CHOICES["team"])


class Switching(Player):
    """The adaptive team, whose selector guesses the evader's level; or the switcher, whose selector
    picks a team itself. `payoffs` [teams, evaders] are capture rates, and None for the switcher."""

    depends_on_map = True

    def __init__(self, selector: Fitted, levels: Levels, payoffs: Floats | None) -> None:
        super().__init__("team")
        self.selector, self.levels, self.payoffs = selector, levels, payoffs
        self.identity = f"the weights {selector.network.digest}"
        self.memory_size = levels.memory_size + selector.memory_size

    def bind_env_config(self, env_config: PursuitConfig) -> Player:
        selector = self.selector.bind_env_config(env_config)
        return Switching(selector, self.levels.bind_env_config(env_config), self.payoffs)

    def select(self, turn: Turn) -> Floats:
        """The selector's chance for each level. This moves its memory on."""
        logits = self.selector.step(turn, self.levels.memory_size)
        chances: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        return chances

    def act(self, turn: Turn) -> Actions:
        return self.levels.act(respond(self.select(turn), self.payoffs), turn)


def respond(chances: Floats, payoffs: Floats | None) -> NDArray[np.intp]:
    """The team that does best against evaders with these chances."""
    worth = chances if payoffs is None else (chances[:, np.newaxis] * payoffs).sum(axis=2)
    best: NDArray[np.intp] = worth.argmax(axis=1)
    return best


def load_levels(folder: Path, count: int, config: PursuitConfig, threads: int) -> Levels:
    paths = (level_file(folder, "team", level) for level in range(count))
    return Levels([_load(path, ("team",), config, threads) for path in paths])


def load_trained(path: Path, side: Side, config: PursuitConfig, threads: int) -> Player:
    roles = ("team", "adaptive", "switcher") if side == "team" else ("evader",)
    fitted = _load(path, roles, config, threads)
    network = fitted.network
    if network.task["role"] == side:
        return Trained(side, fitted)
    count = network.choices[0]
    if missing := [p for k in range(count) if not (p := level_file(path.parent, side, k)).exists()]:
        raise ValueError(
            f"{path} picks among the teams beside it, and {missing[0].name} is missing"
        )
    payoffs = None
    if network.task["role"] == "adaptive":
        with interpreting(f"{path} is damaged"):
            payoffs = np.array(network.task.get("payoffs"), np.float32)
            if payoffs.shape != (count, count) or not np.isfinite(payoffs).all():
                raise ValueError("it has no table of capture rates")
    return Switching(fitted, load_levels(path.parent, count, config, threads), payoffs)


def _load(path: Path, roles: tuple[str, ...], config: PursuitConfig, threads: int) -> Fitted:
    network = FrozenNetwork(path, threads)
    task = network.task
    if task.get("domain") != "pursuit" or network.observation_size != WIDTH:
        raise ValueError(f"{path} was not trained on a pursuit environment without wrappers")
    if task.get("observations") != OBSERVATION_VERSION:
        raise ValueError(f"{path} was trained on observations of a later version: upgrade heeler")
    if task.get("role") not in roles:
        raise ValueError(f"{path} has the weights of the {task.get('role')}, not the {roles[0]}")
    # A network that picks among the teams has one choice.
    if network.choices != CHOICES.get(task["role"], [sum(network.choices)]):
        raise ValueError(f"{path} is damaged: the {task['role']} has no choices {network.choices}")
    return Fitted(network, path, config)


def _compute_map_inputs(
    task: dict[str, Any], path: Path, config: PursuitConfig, allow_unseen_maps: bool
) -> list[float]:
    """Returns the value of the `map` observation in training, for each map of `config`."""
    with interpreting(f"{path} is damaged, as it does not list its maps"):
        maps = {
            digest: (int(rows), int(columns), index)
            for index, (rows, columns, digest) in enumerate(task["maps"])
        }
    shapes = list(dict.fromkeys(each[:2] for each in maps.values()))
    alternatives = (
        "train on it with heeler pursuit train --map, or use the scripted team and level0"
    )
    for city in config.cities:
        if "map" not in config.model_fields_set and city.digest not in maps:
            raise MapMismatchError(
                f"the weights in {path} were not trained on {city.name}: "
                "give their run, or the map that they should play on"
            )
        if city.shape not in shapes:
            sizes = " or ".join(f"{rows} by {columns}" for rows, columns in shapes[:5])
            raise MapMismatchError(
                f"the weights in {path} do not fit {city.name}: they were trained on maps of "
                f"{sizes} cells, and it has {city.shape[0]} by {city.shape[1]}. "
                f"Either {alternatives}"
            )
        if city.digest not in maps and not allow_unseen_maps:
            raise MapMismatchError(
                f"the weights in {path} were not trained on {city.name}, and perform worse on "
                f"unseen maps. Set allow_unseen_maps=True (--allow-unseen-maps), {alternatives}"
            )
    indices = (maps[city.digest][2] if city.digest in maps else 0 for city in config.cities)
    return [index / len(task["maps"]) for index in indices]
