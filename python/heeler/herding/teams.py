"""Ways to put several dogs under several shepherds."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from heeler.envs import Floats, flags, floats
from heeler.herding.config import HerdingConfig
from heeler.herding.observations import as_complex, as_pairs, split
from heeler.policies import Policy, bind_env_config


def check_team_size(member_count: int, num_dogs: int) -> None:
    """Raises `ValueError` unless a team has one member for each dog."""
    if member_count != num_dogs:
        raise ValueError(f"there are {member_count} policies, but num_dogs is {num_dogs}")


class Team:
    """A policy for each dog, or None to leave it standing.

    Each sees the whole game. It returns its own dog's action, or all the dogs'.
    """

    def __init__(self, members: Sequence[Policy | None]) -> None:
        self._members = members
        self._distinct = {id(member): member for member in members if member is not None}

    def bind_env_config(self, env_config: HerdingConfig) -> Self:
        """Returns a new team whose members are configured for `env_config`."""
        check_team_size(len(self._members), env_config.num_dogs)
        members = {key: bind_env_config(each, env_config) for key, each in self._distinct.items()}
        bound = copy.copy(self)
        Team.__init__(bound, [members.get(id(member)) for member in self._members])
        return bound

    def __call__(self, observations: ArrayLike) -> Floats:
        seen, count = floats("observations", observations), len(self._members)
        wishes = {key: floats("actions", member(seen)) for key, member in self._distinct.items()}
        actions = np.zeros((*seen.shape[:-1], count, 2), np.float32)
        for dog, member in enumerate(self._members):
            if member is None:
                continue
            wish = wishes[id(member)]
            if wish.shape not in (shapes := [(*seen.shape[:-1], 2 * n) for n in (1, count)]):
                raise ValueError(
                    f"the actions of dog {dog + 1}'s policy have shape {wish.shape}, not "
                    f"{shapes[0]} or {shapes[1]}"
                )
            actions[..., dog, :] = wish if wish.shape[-1] == 2 else wish[..., 2 * dog : 2 * dog + 2]
        return actions.reshape(*seen.shape[:-1], 2 * count)

    def reset(self, mask: ArrayLike | None = None) -> None:
        for member in self._distinct.values():
            member.reset(mask)


class SplitFlock:
    """A shepherd of one dog steers each of several, and sees only that dog's share of the sheep.

    The shares lie side by side, as seen from the goal, in the order that the dogs do.
    """

    def __init__(self, shepherd: Policy, num_dogs: int) -> None:
        self._shepherd, self._num_dogs = shepherd, num_dogs

    def bind_env_config(self, env_config: HerdingConfig) -> Self:
        """Returns a new policy that splits the flock among `env_config.num_dogs` dogs."""
        # The shepherd gets one row for each dog of each environment.
        names = env_config.per_env_names
        env_count = len(getattr(env_config, names[0])) if names else 0
        row_config = env_config.select_envs(
            np.arange(env_count).repeat(env_config.num_dogs).tolist()
        )
        shepherd = bind_env_config(self._shepherd, row_config.replace(num_dogs=1))
        bound = copy.copy(self)
        SplitFlock.__init__(bound, shepherd, env_config.num_dogs)
        return bound

    def __call__(self, observations: ArrayLike) -> Floats:
        seen, count = np.atleast_1d(floats("observations", observations)), self._num_dogs
        dogs, sheep, goal = split(seen.reshape(-1, seen.shape[-1]), count)
        pack, flock, end = as_complex(dogs)[..., 0], as_complex(sheep)[..., 0], as_complex(goal)
        across = (flock.mean(axis=1, keepdims=True) - end).conj()
        lanes = (pack * across).imag.argsort(axis=1).argsort(axis=1)
        in_order = np.take_along_axis(flock, (flock * across).imag.argsort(axis=1), axis=1)
        size = -(-flock.shape[1] // count)
        firsts = np.linspace(0, flock.shape[1] - size, count).round().astype(int)[lanes]
        shares = np.take_along_axis(in_order[:, None], firsts[..., None] + np.arange(size), axis=2)
        views = as_pairs(np.dstack([pack, shares, end.repeat(count, axis=1)]))
        actions = self._shepherd(views.reshape(-1, views.shape[2]))
        return actions.reshape(*seen.shape[:-1], 2 * count)

    def reset(self, mask: ArrayLike | None = None) -> None:
        chosen = None if mask is None else flags("mask", mask)
        self._shepherd.reset(
            chosen.repeat(self._num_dogs) if chosen is not None and chosen.ndim else chosen
        )
