"""What a world and a problem are, and the worlds that need no map."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from heeler._core import planning as native
from heeler.settings import Settings

Doubles = NDArray[np.float64]
# The core to plan in, the start, the goal states, and for each of those the index of the user's
# goal that it satisfies. None means that the user's goals are the states themselves.
Query = tuple[native.World, Any, Any, list[int] | None]


class World:
    """A space to plan in. Planning never changes it, so threads may share it."""

    kind: ClassVar[str]
    """A sampler fits the kind of world that it was trained on."""
    planners: ClassVar[tuple[str, ...]]
    """Those that fit this world. The first is the default."""
    compared: ClassVar[tuple[str, ...]] = ()
    """Those that evaluating and training take by default, if not all."""
    dims: int
    """The numbers in a state."""
    unit = "units"
    """Of a path's length, for tables and pictures."""

    @property
    def core(self) -> native.World:
        raise NotImplementedError

    @property
    def default_step(self) -> float:
        """The sampling planners' step, in the world's units."""
        return self.core.default_step()

    def list_geometry(self) -> list[ArrayLike]:
        """Returns arrays that differ if the obstacles or limits do, to identify a run's worlds."""
        return []

    def resolve_query(self, start: Any, goal: Any, seed: int) -> Query:
        """Converts names and poses to states, in one snapshot of a world that can change."""
        return self.core, start, goal, None


class Problem(NamedTuple):
    """`plan(*problem[:3])` solves it."""

    world: World
    start: Any
    goal: Any
    """A state, or a row for each of several. For an arm, also a pose."""
    optimum: float | None = None
    """A path length to compare with, such as a scenario file's."""


def article(kind: str) -> str:
    return f"an {kind}" if str(kind).startswith(tuple("aeiou")) else f"a {kind}"


def finite(name: str, values: ArrayLike) -> Doubles:
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name}{place or ''} is {array[tuple(place)]}, and must be finite")
    return array


def rows_of(width: int, **named: ArrayLike) -> tuple[list[Doubles], tuple[int, ...]]:
    """Tables of equal length from [..., width] arrays, and the shape that they broadcast to."""
    arrays = [finite(name, values) for name, values in named.items()]
    for name, array in zip(named, arrays, strict=True):
        if array.shape[-1:] != (width,):
            raise ValueError(f"{name} must have shape [..., {width}], not {array.shape}")
    try:
        alike = np.broadcast_arrays(*arrays)
    except ValueError:
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ValueError(f"{' and '.join(named)} must be equally many, not {shapes}") from None
    return [array.reshape(-1, width) for array in alike], alike[0].shape[:-1]


class FunctionWorld(World):
    """The box from `low` to `high`, in which your function says which states are valid.

    `is_valid` takes float64 [states, dims] and returns bool [states]. Edges are straight, and are
    checked at states no more than `resolution` apart: by default, a thousandth of the diagonal.
    """

    kind = "function"
    planners = ("rrt_connect", "rrt", "est", "rrt_star")

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        is_valid: Callable[[Doubles], ArrayLike],
        resolution: float | None = None,
    ) -> None:
        self.low, self.high = finite("low", low), finite("high", high)
        self.dims = self.low.size
        if self.low.shape != (self.dims,) or self.high.shape != (self.dims,):
            raise ValueError(
                "low and high must be lists of equal length, "
                f"not of shapes {self.low.shape} and {self.high.shape}"
            )
        if not 1 <= self.dims <= native.MAX_DIMS:
            raise ValueError(f"a state may have 1 to {native.MAX_DIMS} numbers, not {self.dims}")
        if (self.low > self.high).any():
            raise ValueError(f"low is above high in coordinate {np.argmax(self.low > self.high)}")
        diagonal = math.dist(self.low, self.high)
        if not 1e-12 <= diagonal <= 1e12:
            raise ValueError(f"the box's diagonal must be from 1e-12 to 1e12, not {diagonal}")
        self.resolution = (
            diagonal / 1000 if resolution is None else number("resolution", resolution)
        )
        if self.resolution < diagonal * 1e-7:
            raise ValueError(f"resolution must be at least {diagonal * 1e-7:g}, not {resolution}")
        if not callable(is_valid):
            raise ValueError(f"is_valid must be a function, not {is_valid!r:.60}")
        self.is_valid = is_valid

    def list_geometry(self) -> list[ArrayLike]:
        return [self.low, self.high, self.resolution]

    @property
    def core(self) -> native.World:
        # It is not kept, as Python could not collect a cycle that runs through the core.
        return native.FunctionWorld(
            self.low.tolist(), self.high.tolist(), self.resolution, self.are_valid
        )

    def are_valid(self, states: Doubles) -> NDArray[np.bool_]:
        """`is_valid`, with a check of what it returns."""
        count = len(states)
        try:
            answer = np.asarray(self.is_valid(states))
        except IndexError as error:
            error.add_note(f"is_valid is given a row for each state: here {states.shape}")
            raise
        if answer.dtype != np.bool_ or answer.shape != (count,):
            raise ValueError(
                f"is_valid is given a batch of {count} states, and must return as many bools, "
                f"not {answer.dtype} of shape {answer.shape}"
            )
        return answer


class Pendulum(Settings):
    """Pendulum"""

    mass: float = Field(default=0.2, ge=1e-6, le=1e6)
    """In kilograms."""
    length: float = Field(default=1.0, ge=1e-6, le=1e6)
    """In metres."""
    damping: float = Field(default=0.05, ge=0)
    """In newton metres for each radian a second."""
    gravity: float = Field(default=9.81, ge=0)
    """In metres a second squared."""
    max_torque: float = Field(default=1.0, gt=0)
    """In newton metres."""
    max_speed: float = Field(default=10.0, gt=0)
    """In radians a second."""
    tolerance: float = Field(default=0.1, gt=0)
    """How near to the goal a path must end: the Euclidean distance, with the angle wrapped."""


class PendulumWorld(World):
    """m l² θ″ = u - b θ′ - m g l sin θ. A state is (θ, θ′), and θ = 0 hangs down.

    The keywords are the fields of `Pendulum`.
    """  # noqa: RUF002

    kind = "pendulum"
    planners = ("rrt", "est")
    dims = 2
    unit = "s"
    HANGING, UPRIGHT = (0.0, 0.0), (math.pi, 0.0)

    def __init__(self, **numbers: float) -> None:
        self.model = Pendulum(**numbers)
        self._core = native.Pendulum(**dict(self.model))

    @property
    def core(self) -> native.World:
        return self._core

    def list_geometry(self) -> list[ArrayLike]:
        return list(dict(self.model).values())

    def __getstate__(self) -> dict[str, Any]:
        return dict(self.model)

    def __setstate__(self, numbers: dict[str, Any]) -> None:
        PendulumWorld.__init__(self, **numbers)


def number(name: str, value: ArrayLike) -> float:
    array = finite(name, value)
    if array.ndim:
        raise ValueError(f"{name} must be one number, not {value!r:.60}")
    return float(array)
