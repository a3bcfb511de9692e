"""A batch of games as one side sees it, with a player on the other side."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heeler import envs
from heeler.envs import Floats, State
from heeler.pursuit.games import SIDES, Games, Outcome
from heeler.pursuit.layouts import CHOICES, GAME, OTHER, Actions, Side, action_shape, whole_numbers
from heeler.pursuit.players import Seat, ShortestRoute
from heeler.pursuit.roster import PlayerSource, find_player
from heeler.pursuit.run_file import game_of
from heeler.runs import PathLike


class Duel:
    """`arguments` are those of `Games`, apart from the game's own options."""

    def __init__(
        self,
        side: Side,
        opponent: PlayerSource,
        run: PathLike | None,
        config: Any,
        options: dict[str, Any],
        **arguments: Any,
    ) -> None:
        self.side, self._other = side, OTHER[side]
        self.games = games = Games(config=game_of(run, config, options), **arguments)
        player = find_player(opponent, self._other, games.config, games.num_threads, run)
        self.seat = Seat(player, games.num_envs)
        self._in_core = isinstance(player, ShortestRoute)
        self._sides = [side] if self._in_core else SIDES
        self._opposing: Floats = np.empty(0, np.float32)  # the opponent's observations
        self._shape = action_shape(side, games.num_envs)
        self._dtype = np.dtype([*GAME.descr, ("opponent", np.float32, (player.memory_size,))])

    def reset(
        self, seed: envs.Seeds | None, options: dict[str, Any] | None
    ) -> tuple[Floats, Outcome]:
        self.games.start(seed, options)
        return self._observe()

    def step(
        self, actions: ArrayLike, out: Floats | None = None
    ) -> tuple[Floats, Floats, Outcome, Floats | None]:
        """Returns the observations, the rewards, the outcome, and any final observations."""
        own = whole_numbers("actions", actions)
        observations = self.games.new_observations(self._sides)
        if out is not None:
            envs.check_buffer(out, own)
            observations[self.side] = out
        theirs = None if self._in_core else self._opponent_actions(own, observations[self.side])
        moves: Any = (own, theirs) if self.side == "team" else (theirs, own)
        rewards, outcome, final = self.games.advance(*moves, observations, (self.side,))  # type: ignore[call-arg]
        self._opposing = observations.get(self._other, self._opposing)
        own_rewards = rewards[SIDES.index(self.side)]
        return observations[self.side], own_rewards, outcome, final.get(self.side)

    def opposing_observations(self) -> Floats:
        """What the opponent observes now. Only a critic in training may use it."""
        return (
            self.games.observe([self._other])[0][self._other] if self._in_core else self._opposing
        )

    def get_state(self, worlds: ArrayLike | None = None) -> State:
        indices = envs.world_indices(worlds, self.games.num_envs)
        state = np.empty(len(indices), self._dtype)
        state[list(GAME.names or ())] = self.games.get_state(indices)
        state["opponent"] = self.seat.memory[indices]
        return state

    def set_state(self, state: State, worlds: ArrayLike | None = None) -> Floats:
        indices = envs.world_indices(worlds, self.games.num_envs)
        source = "an environment with this kind of opponent"
        each = envs.one_each(state, self._dtype, len(indices), source)
        self.games.set_state(each[list(GAME.names or ())].astype(GAME), indices)
        self.seat.memory[indices] = each["opponent"]
        return self._observe()[0]

    def _observe(self) -> tuple[Floats, Outcome]:
        observations, outcome = self.games.observe(self._sides)
        self._opposing = observations.get(self._other, self._opposing)
        return observations[self.side], outcome

    def _opponent_actions(self, own: Actions, out: Floats) -> Actions:
        # A call that the core will refuse must not move the opponent's memory on.
        fits = own.shape == self._shape and out.shape == self._opposing.shape
        if not fits or (own.view(np.uint64) >= _LIMITS[self.side]).any():
            return np.zeros(action_shape(self._other, self.games.num_envs), np.int64)
        return self.seat.player.act(self.seat.turn_in(self.games.core, self._opposing))


_LIMITS = {side: np.array(choices, np.uint64) for side, choices in CHOICES.items()}
