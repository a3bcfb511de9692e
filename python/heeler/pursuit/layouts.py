"""The names of the numbers in an action, an observation and a state, as the core lays them out."""

from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from heeler._core import pursuit as core
from heeler.envs import floats
from heeler.settings import unknown

Side = Literal["team", "evader"]
Actions = NDArray[np.int64]

ROLES = ("scout", "interceptor", "evader")
FACINGS = ("north", "east", "south", "west")  # moves 1 to 4
MOVES = tuple(core.moves())  # the (rows, columns) of each action
CHOICES: dict[Side, list[int]] = {"team": [len(MOVES), 5], "evader": [5]}
OTHER: dict[Side, Side] = {"team": "evader", "evader": "team"}
WIDTH = core.OBSERVATION_WIDTH


def _floats(*groups: tuple[str, int]) -> np.dtype[Any]:
    return np.dtype(
        [
            (name, np.float32, (size,) if size > 1 else ())
            for names, size in groups
            for name in names.split()
        ]
    )


_TRACKED = ("in_view ever_seen", 1), ("age heading course", 2)
OBSERVATIONS = {
    "team": _floats(
        ("interceptor_row interceptor_column scout_row scout_column", 8),
        ("evader_row evader_column clock", 8),
        ("around", 24),
        ("scout_moves", 12),
        ("facing rows_from_interceptor columns_from_interceptor", 4),
        ("rows_from_scout columns_from_scout", 4),
        *_TRACKED,
        ("first_place", 2),
        ("first_time", 1),
        ("spread", 2),
        ("under_cover time_left map", 1),
    ),
    "evader": _floats(
        ("evader_row evader_column goal_row goal_column", 8),
        ("interceptor_row interceptor_column clock", 8),
        ("around", 24),
        ("nearer facing rows_to_interceptor columns_to_interceptor", 4),
        ("rows_to_scout columns_to_scout", 4),
        *_TRACKED,
        ("hidden roofed", 5),
        ("scout_recency to_goal", 2),
        ("time_left map", 1),
    ),
}

_TRACK = [
    *((name, np.int32) for name in ("count", "first_step", "previous_step", "last_step")),
    *((name, np.int16, (2,)) for name in ("first", "previous", "last")),
]
GAME = np.dtype(
    [
        ("key", np.uint64),
        ("map", np.int32),
        ("steps", np.int32),
        *((name, np.int16, (2,)) for name in (*ROLES, "goal")),
        *((f"{role}_track", _TRACK) for role in reversed(ROLES)),
        *((name, np.uint8) for name in ("interceptor_facing", "evader_facing", "status", "unused")),
    ]
)
CAPTURED, ESCAPED, OVER = 1, 2, 4 | 8  # bits of "status"


def fields(observations: ArrayLike, side: Side) -> NDArray[np.void]:
    """A side's observations [..., 128] as a structured array [...], with a name for each part."""
    if side not in OBSERVATIONS:
        raise unknown("side", side, OBSERVATIONS)
    values = np.ascontiguousarray(floats("observations", observations))
    if values.shape[-1] != WIDTH:
        raise ValueError(f"an observation has {WIDTH} numbers, not {values.shape[-1]}")
    return values.view(OBSERVATIONS[side])[..., 0]


def observation_space() -> spaces.Space[Any]:
    return spaces.Box(-1, 1, (WIDTH,))


def action_space(side: Side) -> spaces.Space[Any]:
    return spaces.MultiDiscrete(CHOICES[side]) if side == "team" else spaces.Discrete(5)


def action_shape(side: Side, worlds: int) -> tuple[int, ...]:
    return (worlds, 2) if side == "team" else (worlds,)


def whole_numbers(name: str, values: ArrayLike) -> NDArray[np.int64]:
    try:
        given = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{name} must be an array of whole numbers: {error}") from None
    if given.dtype.kind == "f":
        if (wrong := ~((np.floor(given) == given) & (np.abs(given) <= 60_000))).any():
            place = np.argwhere(np.atleast_1d(wrong))[0].tolist()
            raise ValueError(f"{name} must be whole numbers, not {given[wrong][0]} at {place}")
    elif given.dtype.kind not in "iu":
        raise ValueError(f"{name} must be whole numbers, not {values!r:.60}")
    return given.astype(np.int64, copy=False)
