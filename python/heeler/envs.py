"""Gymnasium's conventions for seeds, masks and time limits, as every simulator follows them."""

import inspect
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from heeler import _core
from heeler.settings import unknown

MAX_WORLDS = MAX_EPISODES = 10_000_000

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
State = NDArray[np.void]
Seeds = int | Sequence[int | None] | NDArray[np.integer[Any]]


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if not isinstance(value, int | np.integer) or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return operator.index(value)


def checked_seed(seed: Any) -> int:
    return whole_number("a seed", seed, 0, 2**64 - 1)


def thread_count(num_threads: int | None) -> int:
    """`num_threads`, or by default one for each CPU that the process may use."""
    if num_threads is None:
        return _core.available_threads()
    return whole_number("num_threads", num_threads, 1, _core.MAX_THREADS)


def floats(name: str, values: ArrayLike) -> Floats:
    try:
        return np.asarray(values, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None


def flags(name: str, values: ArrayLike) -> Flags:
    """Refuses integers, which may be meant as a mask or as a list of worlds."""
    mask = np.asarray(values)
    if mask.dtype != np.bool_:
        raise ValueError(f"{name} must be an array of bools, not of {mask.dtype}")
    return mask


def world_seeds(seed: Seeds, worlds: int) -> tuple[Flags, NDArray[np.uint64]]:
    """Which worlds get a seed, and the seeds. One number seeds world i with `seed + i`."""
    if not isinstance(seed, Sequence | np.ndarray) or getattr(seed, "ndim", 1) == 0:
        first = np.uint64(checked_seed(seed))
        return np.ones(worlds, np.bool_), first + np.arange(worlds, dtype=np.uint64)
    if len(seed) != worlds:
        raise ValueError(f"there are {worlds} worlds, but {len(seed)} seeds")
    seeds = [0 if each is None else checked_seed(each) for each in seed]
    return np.array([each is not None for each in seed]), np.array(seeds, np.uint64)


def world_indices(worlds: ArrayLike | None, count: int) -> NDArray[np.int64]:
    """The numbers of the worlds picked by an index, a list of them or a mask; by default all."""
    everything = np.arange(count, dtype=np.int64)
    if worlds is None:
        return everything
    try:
        picks = np.asarray(worlds)
        return everything[picks if picks.size else []].reshape(-1)
    except (IndexError, ValueError) as error:
        raise ValueError(f"cannot pick these of {count} worlds: {error}") from None


def one_each(state: State, dtype: np.dtype[Any], count: int, source: str) -> State:
    """A copy with a state for each of `count` worlds, from as many or from one."""
    if getattr(state, "dtype", None) != dtype:
        raise ValueError(f"a state must come from get_state() of {source}")
    if state.size not in (1, count):
        raise ValueError(f"there are {state.size} states for {count} worlds")
    return np.broadcast_to(state.reshape(-1), count).copy()


def reset_arguments(
    seed: Seeds | None, options: dict[str, Any], places: Sequence[str], worlds: int
) -> tuple[Flags | None, Flags | None, NDArray[np.uint64] | None]:
    """Which worlds are reset, which are seeded, and the seeds. `places` are the other options."""
    if not isinstance(options, Mapping):
        raise ValueError(f"reset's options must be a dict, not {options!r:.60}")
    for name in options:
        if name not in (*places, "reset_mask"):
            raise unknown("reset option", name, (*places, "reset_mask"))
    mask = options.get("reset_mask")
    seeded, seeds = (None, None) if seed is None else world_seeds(seed, worlds)
    return None if mask is None else flags("reset_mask", mask), seeded, seeds


def check_buffer(out: Floats, actions: NDArray[Any]) -> None:
    if not (isinstance(out, np.ndarray) and out.dtype == np.float32 and out.flags.carray):
        raise ValueError("out must be a writable, C-contiguous float32 array")
    if np.may_share_memory(out, actions):
        raise ValueError("out must not share memory with the actions")


def autoreset_mode_of(mode: AutoresetMode | str) -> AutoresetMode:
    """Takes the enum, its value ("SameStep") or its name in any case ("same_step")."""
    for choice in AutoresetMode:
        if mode in (choice, choice.value) or str(mode).upper() == choice.name:
            return choice
    raise unknown("autoreset_mode", mode, (choice.name.lower() for choice in AutoresetMode))


def limit_given_to_make(env_class: type) -> int | None:
    """The `max_episode_steps` of the `gymnasium.make` call that is building an `env_class`.

    `make` keeps that argument for a wrapper, which can only shorten episodes, and offers the
    environment no way to learn it. So it is read from the call's frame.
    """
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not gymnasium.make.__code__:
        frame = frame.f_back
    if frame is None or frame.f_locals.get("env_creator") is not env_class:
        return None
    limit: int | None = frame.f_locals["max_episode_steps"]
    return frame.f_locals["env_spec"].max_episode_steps if limit is None else limit


def with_step_limit(options: dict[str, Any], max_episode_steps: int | None) -> dict[str, Any]:
    """Makes Gymnasium's `max_episode_steps` the simulator's own `step_limit`."""
    if max_episode_steps in (None, -1):
        return options
    if options.get("step_limit", max_episode_steps) != max_episode_steps:
        raise ValueError(
            f"step_limit={options['step_limit']} and max_episode_steps={max_episode_steps} "
            "disagree: give only one"
        )
    return options | {"step_limit": max_episode_steps}
