"""The environments that teams are trained in. Frozen teams of the ladder take part in both."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from heeler.envs import Floats, State
from heeler.pursuit.layouts import Actions, fields
from heeler.pursuit.learned import Levels
from heeler.pursuit.players import Keys, Turn
from heeler.pursuit.vector_env import DuelVectorEnv

RELAY_SHARE = 0.5


def _draws(keys: Keys, which: int) -> NDArray[np.floating]:
    """One of four uniform numbers that stay the same throughout a game."""
    return (keys >> np.uint64(16 * which)).astype(np.uint16) / np.float32(2**16)


class _WithLevels(VectorWrapper):
    """The frozen teams' memory is part of the state. Its last column is spare."""

    def __init__(self, envs: DuelVectorEnv, levels: Levels) -> None:
        super().__init__(envs)
        self._duel, self._levels = envs.duel, levels
        self._memory = np.zeros((envs.num_envs, levels.memory_size + 1), np.float32)
        self._observations: Floats = np.empty(0, np.float32)

    def reset(self, **arguments: Any) -> Any:
        self._observations, info = self.env.reset(**arguments)
        return self._observations, info

    def get_state(self) -> State:
        games = self._duel.get_state()
        state = np.empty(
            len(games), [("duel", games.dtype), ("levels", np.float32, self._memory.shape[1:])]
        )
        state["duel"], state["levels"] = games, self._memory
        return state

    def set_state(self, state: State) -> Floats:
        self._memory[:] = state["levels"]
        self._observations = self._duel.set_state(state["duel"])
        return self._observations

    def _turn(self) -> Turn:
        keys, steps = self._duel.games.core.clocks(True)
        self._memory[steps == 0] = 0
        return Turn(self._observations, keys, steps, self._memory)


class Coaching(_WithLevels):
    """For a team. It is paid `sight_bonus` more for a step with the evader in view than without.

    In half of the games one of `levels` plays the opening, whatever the learner does. It hands over
    at a random time, or soon after a sighting, as it will when a classifier changes its guess.
    """

    sight_bonus = 0.0

    def step(self, actions: Actions) -> Any:
        if len(self._levels):
            turn, seen = self._turn(), fields(self._observations, "team")
            known_for = turn.memory[:, -1]
            known_for += seen["ever_seen"]
            # In the shipped city, from 8 to 28 steps.
            early = (seen["clock"][:, 0] + 1) / 2 < 0.08 + 0.2 * _draws(turn.keys, 0)
            opens = (
                early
                & (known_for < 5 * _draws(turn.keys, 1))
                & (_draws(turn.keys, 2) < RELAY_SHARE)
            )
            part = turn.of(opens)
            actions[opens] = self._levels.act(
                (_draws(part.keys, 3) * len(self._levels)).astype(int), part
            )
            turn.memory[opens] = part.memory
        self._observations, rewards, *ends, info = self.env.step(actions)
        in_view = fields(self._observations, "team")["in_view"]
        return (
            self._observations,
            rewards + self.sight_bonus * (in_view - 0.5) * ~info["first"],
            *ends,
            info,
        )


class Selection(_WithLevels):
    """For the classifier and the switcher: an action picks the level that plays the step.

    In a share of the games, `steady_share`, one level plays throughout whatever is picked.
    """

    def __init__(self, envs: DuelVectorEnv, levels: Levels, steady_share: float = 0) -> None:
        super().__init__(envs, levels)
        self._steady_share = steady_share
        self.single_action_space = spaces.Discrete(len(levels))
        self.action_space = batch_space(self.single_action_space, envs.num_envs)

    def step(self, actions: Actions) -> Any:
        turn = self._turn()
        steady = (_draws(turn.keys, 0) * len(self._levels)).astype(np.int64)
        levels = np.where(_draws(turn.keys, 1) < self._steady_share, steady, actions)
        self._observations, *results = self.env.step(self._levels.act(levels, turn))
        return self._observations, *results
