"""Those who play a side: scripted, borrowed from the user, or drawn from a mixture.

A player keeps nothing itself. Its memory and its random keys are handed to it, so that they can be
saved and restored with the game.
"""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heeler import _core
from heeler._core import pursuit as core
from heeler.envs import Floats
from heeler.policies import Policy
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.layouts import CHOICES, Actions, Side, action_shape, whole_numbers
from heeler.pursuit.starts import build_model

Keys = NDArray[np.uint64]


class Turn(NamedTuple):
    """What a player is given, with a row for each world. It changes `memory` in place."""

    observations: Floats
    keys: Keys  # the same throughout a game
    steps: NDArray[np.uint32]
    memory: Floats  # all zero when a game opens

    def of(self, worlds: NDArray[Any]) -> "Turn":
        """A copy of some worlds' rows."""
        return Turn._make(each[worlds] for each in self)

    def draw(self, logits: Floats, choices: list[int]) -> Actions:
        return _core.draw_choices(logits, choices, self.keys, self.steps)


class Player(abc.ABC):
    identity = "a player"  # tells one from another, wherever its files are
    memory_size = 0
    # Otherwise it can be given any of the worlds, and other ones at each step.
    needs_all_worlds = False
    depends_on_map = False  # whether it is only valid on the maps of its config

    def __init__(self, side: Side) -> None:
        self.side = side

    def bind_env_config(self, env_config: PursuitConfig) -> "Player":
        """Returns an equivalent player for `env_config`, without modifying this one."""
        return self

    @abc.abstractmethod
    def act(self, turn: Turn) -> Actions:
        """[worlds, 2] for the team, and [worlds] for the evader."""

    def act_in(self, worlds: NDArray[np.intp], turn: Turn) -> Actions:
        """The actions of some of the worlds, which are in order."""
        if len(worlds) == len(turn.keys):
            return self.act(turn)
        if self.needs_all_worlds:
            return self.act(turn)[worlds]
        part = turn._replace(memory=turn.memory[:, : self.memory_size]).of(worlds)
        actions = self.act(part)
        turn.memory[worlds, : self.memory_size] = part.memory
        return actions

    def draw(self, logits: Floats, turn: Turn) -> Actions:
        actions = turn.draw(logits, CHOICES[self.side])
        return actions if self.side == "team" else actions[:, 0]


class RandomPlayer(Player):
    identity = "random"

    def act(self, turn: Turn) -> Actions:
        return self.draw(np.zeros((len(turn.keys), sum(CHOICES[self.side])), np.float32), turn)


class ShortestRoute(Player):
    """The level-0 evader."""

    identity = "level0"

    def act(self, turn: Turn) -> Actions:
        return core.shortest_moves(turn.observations, turn.keys, turn.steps)


class Tracker(Player):
    """The scripted team."""

    identity = "scripted"
    memory_size = core.CLOUD_WORDS
    depends_on_map = True

    def __init__(self, config: PursuitConfig, threads: int) -> None:
        super().__init__("team")
        self._config, self._threads = config, threads
        self._model = build_model(config, threads)

    def bind_env_config(self, env_config: PursuitConfig) -> Player:
        return self if env_config == self._config else Tracker(env_config, self._threads)

    def act(self, turn: Turn) -> Actions:
        return core.tracking_moves(self._model, *turn, self._threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tracker, (self._config, self._threads)


class Borrowed(Player):
    """A user's policy, which has a memory of its own."""

    needs_all_worlds = True

    def __init__(self, side: Side, policy: Policy, name: str) -> None:
        super().__init__(side)
        self._policy, self.identity = policy, name

    def act(self, turn: Turn) -> Actions:
        if (opening := turn.steps == 0).any():
            self._policy.reset(None if opening.all() else opening)
        name = f"the actions of the {self.side}'s policy"
        actions = whole_numbers(name, self._policy(turn.observations))
        if actions.shape != (shape := action_shape(self.side, len(turn.keys))):
            raise ValueError(f"{name} must have shape {shape}, not {actions.shape}")
        return actions


class Mixture(Player):
    """One of the players, drawn anew for each game."""

    def __init__(self, players: Sequence[Player], weights: Sequence[float]) -> None:
        super().__init__(players[0].side)
        self.players, self._weights = players, weights
        self.depends_on_map = any(player.depends_on_map for player in players)
        self.memory_size = max(player.memory_size for player in players)
        self.needs_all_worlds = any(player.needs_all_worlds for player in players)
        shares = np.divide(weights, max(weights))
        shares /= shares.sum()
        self._bounds = np.cumsum(shares)[:-1] * 2.0**64
        parts = zip(players, shares, strict=True)
        self.identity = " and ".join(f"{share:.1%} {player.identity}" for player, share in parts)

    def bind_env_config(self, env_config: PursuitConfig) -> Player:
        members = [player.bind_env_config(env_config) for player in self.players]
        return Mixture(members, self._weights)

    def picks(self, keys: Keys) -> NDArray[np.intp]:
        return np.searchsorted(self._bounds, keys, "right")

    def act(self, turn: Turn) -> Actions:
        picks = self.picks(turn.keys)
        actions = np.empty(action_shape(self.side, len(picks)), np.int64)
        for index, player in enumerate(self.players):
            if len(worlds := (picks == index).nonzero()[0]):
                actions[worlds] = player.act_in(worlds, turn)
        return actions


class Seat:
    """A player in a batch of games, with its memory."""

    def __init__(self, player: Player, worlds: int) -> None:
        self.player = player
        self.memory = np.zeros((worlds, player.memory_size), np.float32)

    def turn(self, observations: Floats, keys: Keys, steps: NDArray[np.uint32]) -> Turn:
        if self.memory.size:
            self.memory[steps == 0] = 0
        return Turn(observations, keys, steps, self.memory)

    def turn_in(self, simulator: core.Simulator, observations: Floats) -> Turn:
        return self.turn(observations, *simulator.clocks(self.player.side == "team"))
