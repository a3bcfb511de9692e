"""A batch of games with every role in the caller's hands. The environments all wrap it."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from heeler import envs
from heeler._core import pursuit as core
from heeler.envs import Flags, Floats, State
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.layouts import GAME, ROLES, WIDTH, Actions, Side, whole_numbers
from heeler.pursuit.starts import build_model
from heeler.settings import unknown

PLACES = (*ROLES, "goal")
SIDES: tuple[Side, Side] = ("team", "evader")
SIDE_OF: dict[str, Side] = {"scout": "team", "interceptor": "team", "evader": "evader"}

BySide = dict[Side, Floats]


class Outcome(NamedTuple):
    """Each is bool [worlds]. `first` marks the observations that open a game."""

    terminated: Flags
    truncated: Flags
    captured: Flags
    escaped: Flags
    first: Flags


class Games:
    """Keywords override `config`: see `PursuitConfig`.

    Observations, actions and rewards are dicts by role. The scout and the interceptor share one
    array of observations, float32 [worlds, 128]. Rewards are float32 [worlds], and actions int.
    """

    def __init__(
        self,
        num_envs: int = 1,
        config: PursuitConfig | None = None,
        *,
        num_threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        self.num_envs = envs.whole_number("num_envs", num_envs, 1, envs.MAX_WORLDS)
        self.config = PursuitConfig.of(config, **options)
        self.num_threads = envs.thread_count(num_threads)
        self.autoreset_mode = envs.autoreset_mode_of(autoreset_mode)
        self.model = build_model(self.config, self.num_threads)
        self.core = core.Simulator(
            self.model,
            self.num_envs,
            self.autoreset_mode.name,
            self.num_threads,
            secrets.randbits(64),
        )
        self._same_step = self.autoreset_mode == AutoresetMode.SAME_STEP

    def reset(
        self, *, seed: envs.Seeds | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        """Starts new games, in all worlds or in those of `options["reset_mask"]`.

        The options "scout", "interceptor", "evader" and "goal" replace the drawn cells. Each is
        a (row, column) for all worlds, or [worlds, 2].
        """
        self.start(seed, options)
        observations, outcome = self.observe(SIDES)
        return _by_role(observations), _info(outcome)

    def step(
        self, actions: Mapping[str, ArrayLike]
    ) -> tuple[dict[str, Floats], dict[str, Floats], Flags, Flags, dict[str, Any]]:
        if not isinstance(actions, Mapping) or len(actions) < len(ROLES):
            raise ValueError(f"actions must be a dict with an entry for each of {', '.join(ROLES)}")
        moves = {}
        for role, given in actions.items():
            if role not in ROLES:
                raise unknown("role", role, ROLES)
            moves[role] = whole_numbers(f"the {role}'s actions", given)
            if moves[role].shape != (self.num_envs,):
                raise ValueError(
                    f"the {role}'s actions must have shape ({self.num_envs},), "
                    f"not {moves[role].shape}"
                )
        team = np.empty((self.num_envs, 2), np.int64)
        team[:, 0], team[:, 1] = moves["scout"], moves["interceptor"]
        observations = self.new_observations(SIDES)
        rewards, outcome, final = self.advance(team, moves["evader"], observations, SIDES)
        info = _info(outcome)
        if final and outcome.first.any():
            info["final_obs"] = _by_role(final)
        paid = dict(zip(ROLES, rewards[[0, 0, 1]], strict=True))
        return (
            _by_role(observations),
            paid,
            outcome.terminated,
            outcome.truncated,
            info,
        )

    def get_state(self, worlds: ArrayLike | None = None) -> State:
        """A structured array with all that decides the future of each chosen world.

        `worlds` is an index, a list of them or a mask; by default all.
        """
        return self.core.get_games(envs.world_indices(worlds, self.num_envs)).view(GAME)[:, 0]

    def set_state(self, state: State, worlds: ArrayLike | None = None) -> dict[str, Floats]:
        """Gives the chosen worlds one state each, or all the same one. Returns all observations."""
        indices = envs.world_indices(worlds, self.num_envs)
        each = envs.one_each(state, GAME, len(indices), "pursuit's Games")
        self.core.set_games(indices, each[:, np.newaxis].view(np.uint8))
        return _by_role(self.observe(SIDES)[0])

    # The wrappers use the methods below, which go by side and observe only the sides asked for.

    def start(self, seed: envs.Seeds | None, options: dict[str, Any] | None) -> None:
        options = options or {}
        choice = envs.reset_arguments(seed, options, PLACES, self.num_envs)
        places = {}
        for name in options.keys() & PLACES:
            cells = whole_numbers(f"the {name}'s rows and columns", options[name])
            cells = np.tile(cells, (self.num_envs, 1)) if cells.shape == (2,) else cells
            places[name] = cells.clip(-(2**15), 2**15 - 1).astype(np.int16)
        self.core.reset(*choice, **places)

    def new_observations(self, sides: Sequence[Side]) -> BySide:
        return {side: np.empty((self.num_envs, WIDTH), np.float32) for side in sides}

    def observe(self, sides: Sequence[Side]) -> tuple[BySide, Outcome]:
        out = self.new_observations(sides)
        return out, Outcome(*self.core.observe(out.get("team"), out.get("evader")))

    def advance(
        self, team: Actions, evader: Actions | None, out: BySide, finals: Sequence[Side] = ()
    ) -> tuple[NDArray[np.float32], Outcome, BySide]:
        """Returns the rewards [sides, worlds], the outcome, and in SAME_STEP the `finals`' last
        observations. An `evader` of None plays level 0 without being observed."""
        final = {side: np.zeros_like(out[side]) for side in finals} if self._same_step else {}
        rewards, flags = self.core.step(
            team, evader, out.get("team"), out.get("evader"), final.get("team"), final.get("evader")
        )
        return rewards, Outcome(flags[0], flags[1], flags[2], flags[3], flags[4]), final

    def __getstate__(self) -> tuple[Any, ...]:
        options = {"num_threads": self.num_threads, "autoreset_mode": self.autoreset_mode}
        return self.num_envs, self.config, options, self.get_state() if self.core.ready else None

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        num_envs, config, options, state = saved
        Games.__init__(self, num_envs, config, **options)
        if state is not None:
            self.set_state(state)


def _by_role(by_side: BySide) -> dict[str, Floats]:
    return {role: by_side[side] for role, side in SIDE_OF.items()}


def _info(outcome: Outcome) -> dict[str, Any]:
    return {"first": outcome.first, "captured": outcome.captured, "escaped": outcome.escaped}
