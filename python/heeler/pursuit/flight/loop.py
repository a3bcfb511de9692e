"""The game in flight: moves become waypoints, and poses become cells again."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Flags, State
from heeler.pursuit.city import OPEN
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.flight.blocks import cells_of, places_of
from heeler.pursuit.flight.interface import Doubles, Flight, axes_of, heading_of
from heeler.pursuit.games import Games
from heeler.pursuit.layouts import ROLES, Actions
from heeler.pursuit.matches import moments
from heeler.pursuit.players import Player

# A step's seconds. The scout spends the first on the cell beside a corner that it has to go round.
LEGS = (1.2, 1.8)
STEP_SECONDS = sum(LEGS)


class FlownGame(NamedTuple):
    states: State
    """The game at its start and after each step, as `Games.get_state` gives it."""
    poses: NDArray[np.float32]
    """[ticks, 3, 7] from its start, as `Flight.poses` gives them."""
    crashed: Flags
    """[3]"""


def _cells(state: State) -> NDArray[np.int16]:
    return np.stack([state[role] for role in ROLES], axis=1)


def _headings(state: State) -> Doubles:
    """Facing 1 is north, and 2 is east. The scout looks down, and keeps its nose north."""
    facings = np.column_stack(
        [np.ones(len(state)), state["interceptor_facing"], state["evader_facing"]]
    )
    return np.asarray((2 - facings) * np.pi / 2)


class _Pilots:
    """Carries out the moves of a block of games."""

    def __init__(self, flight: Flight, config: PursuitConfig, count: int) -> None:
        self.flight, self.config = flight, config
        self.grid = Games(
            count, config, num_threads=1, autoreset_mode="disabled", terminate_on_win=False
        )
        self.poses: list[NDArray[np.float32]] = []

    def begin(self, state: State) -> None:
        self.cities = [self.config.cities[index] for index in state["map"]]
        places = places_of(_cells(state).astype(np.float64))
        self.flight.begin(self.cities, places, _headings(state), state["key"].copy())
        self.poses.append(self.flight.poses().astype(np.float32))

    def __call__(self, games: Games, actions: Sequence[Actions], playing: NDArray[np.intp]) -> None:
        # The grid's own rules say where each move leads.
        self.grid.set_state(before := games.get_state())
        self.grid.advance(actions[0], actions[1], {})
        after = self.grid.get_state()
        first, last = _cells(after), _cells(after)
        for game in playing:
            (row, column), (to_row, to_column) = before["scout"][game], last[game, 0]
            ways = [(row, to_column), (to_row, column)]
            free = [way for way in ways if self.cities[game].terrain[way] == OPEN]
            if len(free) == 1:
                first[game, 0] = free[0]

        for cells, seconds, left in zip((first, last), LEGS, (STEP_SECONDS, LEGS[1]), strict=True):
            self.flight.send(places_of(cells.astype(np.float64)), _headings(after), left)
            for _ in range(round(seconds / self.flight.tick)):
                self.flight.advance(playing)
                poses = self.flight.poses()
                self.poses.append(poses.astype(np.float32))
        quarters = np.rint(heading_of(axes_of(poses[:, 1:, 3:])) / (np.pi / 2))
        games.core.arrive(cells_of(poses[..., :3]), ((1 - quarters) % 4 + 1).astype(np.uint8))


def fly_games(
    flight: Flight, team: Player, evader: Player, config: PursuitConfig, seeds: Sequence[int]
) -> list[FlownGame]:
    if not all(flight.tick > 0 and abs(math.remainder(leg, flight.tick)) < 1e-9 for leg in LEGS):
        raise ValueError(f"a simulator's tick must divide 0.6 s, which {flight.tick} does not")
    pilots, states = _Pilots(flight, config, len(seeds)), []
    for moment in moments(team, evader, config, seeds, 1, pilots):
        states.append(moment.games.get_state())
        if len(states) == 1:
            pilots.begin(states[0])
    history, poses, crashed = (
        np.stack(states, 1),
        np.stack(pilots.poses, 1),
        flight.crashed().copy(),
    )
    ticks = round(STEP_SECONDS / flight.tick)
    return [
        FlownGame(
            history[game, : steps + 1].copy(),
            poses[game, : steps * ticks + 1].copy(),
            crashed[game],
        )
        for game, steps in enumerate(states[-1]["steps"].tolist())
    ]
