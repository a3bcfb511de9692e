"""What a policy is, in every domain."""

import abc
import copy
import inspect
import pkgutil
import re
from collections.abc import Callable
from typing import Any, Protocol, Self, cast, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heeler import _core
from heeler.envs import Floats, checked_seed, flags, floats


@runtime_checkable
class Policy(Protocol):
    def __call__(self, observations: Floats, /) -> NDArray[Any]:
        """Maps observations [worlds, width] to an action for each world."""

    def reset(self, mask: ArrayLike | None = None, /) -> None:
        """Forgets the history of the worlds where the bool `mask` [worlds] is set, or of all."""


def bind_env_config(policy: Policy, env_config: Any) -> Policy:
    """Configures a loaded policy for the environment that it is about to run in.

    Args:
        policy: Any policy. It is not modified.
        env_config: The config of the environment.

    Returns:
        The result of the policy's `bind_env_config` method, or `policy` if its class has no such
        method. A wrapper that forwards attributes is thus never replaced by the wrapped policy.

    Raises:
        ValueError: If the policy cannot run with `env_config`.
    """
    bind = getattr(type(policy), "bind_env_config", None)
    return policy if bind is None else cast(Policy, bind(policy, env_config))


class EpisodicPolicy(abc.ABC):
    """Keeps track of how old each world's episode is, and gives it a random key.

    The key depends on the seed, the world's number and the episode's first observation. So no
    episode's randomness depends on those before it, or on the other worlds.
    """

    def __init__(self, seed: int) -> None:
        self._seed = checked_seed(seed)
        self._shape: tuple[int, ...] | None = None
        self._keys = np.zeros(0, np.uint64)
        self._ages = np.zeros(0, np.uint32)

    @abc.abstractmethod
    def act(
        self, observations: Floats, keys: NDArray[np.uint64], ages: NDArray[np.uint32]
    ) -> NDArray[Any]:
        """The actions. A world's age is the number of steps since its episode began."""

    def reset(self, mask: ArrayLike | None = None) -> None:
        chosen = np.True_ if mask is None else flags("mask", mask)
        if chosen.shape == self._ages.shape or chosen.ndim == 0:
            self._ages[chosen] = 0
        elif chosen.all() or self._shape is None:
            self._shape = None
        else:
            raise ValueError(f"mask must have shape {self._ages.shape}, not {chosen.shape}")

    def __call__(self, observations: ArrayLike) -> NDArray[Any]:
        """One observation gives one action. A batch of a new shape starts new episodes."""
        batch = floats("observations", observations)
        if batch.ndim == 1:
            action: NDArray[Any] = self(batch[np.newaxis])[0]
            return action
        if batch.ndim != 2:
            raise ValueError(f"observations must have shape (worlds, width), not {batch.shape}")
        if not np.isfinite(batch).all():
            raise ValueError("an observation is NaN or infinite")
        keys, ages = self._keys, self._ages
        if batch.shape != self._shape:
            keys, ages = np.zeros(len(batch), np.uint64), np.zeros(len(batch), np.uint32)
        if len(fresh := (ages == 0).nonzero()[0]):
            keys[fresh] = _core.episode_keys(self._seed, fresh, batch[fresh])
        actions = self.act(batch, keys, ages)
        self._shape, self._keys, self._ages = batch.shape, keys, ages + np.uint32(1)
        return actions


class UserPolicy:
    """A user's policy, class of policies or plain function, as a `Policy`.

    Its own exceptions become `RuntimeError`s, so that they keep their traceback on the command
    line, where a `ValueError` would be taken for a mistake in the options.
    """

    def __init__(self, given: Any) -> None:
        if not callable(given):
            raise ValueError(f"{given!r:.60} is not a policy, which is callable on a batch")
        if isinstance(given, type):
            try:
                inspect.signature(given).bind()
            except TypeError:
                raise ValueError(f"{given.__name__} needs arguments: name an instance") from None
            given = self._run(given)
        self._policy = given

    def __call__(self, observations: Floats) -> Floats:
        actions = self._run(self._policy, observations)
        if actions is None or (isinstance(actions, tuple) and any(a is None for a in actions)):
            raise ValueError(f"a policy must return its actions alone, not {actions!r:.60}")
        return floats("a policy's actions", actions)

    def bind_env_config(self, env_config: Any) -> Self:
        """Configures the wrapped policy, which may be a loaded one that `module:object` names."""
        bound = copy.copy(self)
        bound._policy = bind_env_config(self._policy, env_config)
        return bound

    def reset(self, mask: ArrayLike | None = None) -> None:
        if hasattr(self._policy, "reset"):
            self._run(self._policy.reset, mask)

    @staticmethod
    def _run(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            raise RuntimeError(f"the policy failed: {error!r}") from error


def names_object(text: str) -> bool:
    """Whether it has the form `module:object`."""
    return re.fullmatch(r"\w[\w.]*:\w+", text) is not None


def import_object(reference: str) -> Any:
    """Returns the object that `module:object` names. Raises `ValueError` if there is none."""
    try:
        return pkgutil.resolve_name(reference)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import the policy {reference}: {error}") from None
