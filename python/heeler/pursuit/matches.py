"""Plays a team against an evader on games that no training sees."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from heeler.envs import Floats, State, checked_seed
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.games import SIDES, Games
from heeler.pursuit.layouts import Actions, action_shape
from heeler.pursuit.players import Player, Seat

BLOCK = 2048  # games that are played at once
# Takes the games, each side's actions, and the games that are not over.
Carry = Callable[[Games, Sequence[Actions], NDArray[np.intp]], None]


def blocks_of_seeds(seed: int, episodes: int) -> Iterator[range]:
    """Training's seeds are below 2**33, and these are above 2**62."""
    word = np.random.SeedSequence(checked_seed(seed)).generate_state(1, np.uint64)[0]
    first = 2**62 + int(word) // 4
    for begin in range(first, first + episodes, BLOCK):
        yield range(begin, min(begin + BLOCK, first + episodes))


class Moment(NamedTuple):
    """A block of games after the players have chosen, and before the drones move."""

    games: Games
    playing: NDArray[np.intp]  # the games that are not over
    team_memory: Floats


def moments(
    team: Player,
    evader: Player,
    config: PursuitConfig,
    seeds: Sequence[int],
    threads: int,
    carry: Carry | None = None,
) -> Iterator[Moment]:
    """In the last one, all games are over. `carry` moves the drones in place of the rules."""
    mode = AutoresetMode.DISABLED
    games = Games(
        len(seeds), config, num_threads=threads, autoreset_mode=mode, terminate_on_win=True
    )
    games.start(seeds[0] if isinstance(seeds, range) else seeds, None)
    seats = Seat(team, len(seeds)), Seat(evader, len(seeds))
    actions = [np.zeros(action_shape(side, len(seeds)), np.int64) for side in SIDES]
    observations, _ = games.observe(SIDES)
    playing = np.arange(len(seeds))
    while len(playing):
        for side, seat, moves in zip(SIDES, seats, actions, strict=True):
            moves[playing] = seat.player.act_in(
                playing, seat.turn_in(games.core, observations[side])
            )
        yield Moment(games, playing, seats[0].memory)
        if carry is None:
            observations = games.new_observations(SIDES)
            _, outcome, _ = games.advance(actions[0], actions[1], observations)
        else:
            carry(games, actions, playing)
            observations, outcome = games.observe(SIDES)
        playing = (~(outcome.terminated | outcome.truncated)).nonzero()[0]
    yield Moment(games, playing, seats[0].memory)


def final_states(
    team: Player, evader: Player, config: PursuitConfig, seeds: Sequence[int], threads: int
) -> State:
    return deque(moments(team, evader, config, seeds, threads), maxlen=1)[0].games.get_state()
