"""Plays a network in a vector environment, and works out the advantages of what it did."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray
from torch import Tensor

from heeler import ranks
from heeler.learning.checkpoints import Tensors
from heeler.learning.crew import Crew
from heeler.learning.ppo.network import ActorCritic

Envs = VectorEnv[Any, Any, Any]
# What the critic alone is told about the current observations: [worlds, size].
Privileged = Callable[[], NDArray[Any]]
# Maps logits [worlds, options] and uniform draws [worlds, parts] to actions [worlds, parts].
Choose = Callable[[Tensor, Tensor], Tensor]

WORLDS_IN_PIECE = 1024


class Rollout(NamedTuple):
    """Each is [steps, worlds, ...]. `values` has one more step, to bootstrap from."""

    observations: Tensor
    privileged: Tensor
    closing: Tensor  # the observation is an episode's last, and its action is ignored
    actions: Tensor
    logits: Tensor
    values: Tensor
    rewards: Tensor
    terminated: Tensor
    truncated: Tensor


def sizes_of(envs: Envs) -> tuple[int, list[int]]:
    """The numbers in an observation, and the options of each part of an action."""
    if envs.metadata.get("autoreset_mode") != AutoresetMode.NEXT_STEP:
        raise ValueError('recurrent PPO needs a vector environment with autoreset_mode="next_step"')
    seen, actions = envs.single_observation_space, envs.single_action_space
    if not isinstance(seen, spaces.Box):
        raise ValueError(f"recurrent PPO needs observations in a Box, not {seen}")
    if not isinstance(actions, spaces.Discrete | spaces.MultiDiscrete):
        raise ValueError(f"recurrent PPO needs Discrete or MultiDiscrete actions, not {actions}")
    choices = actions.n if isinstance(actions, spaces.Discrete) else actions.nvec
    return int(np.prod(seen.shape)), np.ravel(choices).tolist()


def advantages_of(rollout: Rollout, discount: float, smoothing: float, bootstrap: bool) -> Tensor:
    """Generalised advantage estimates. With `bootstrap`, a time-out is worth its last value."""
    ended = rollout.terminated | rollout.truncated
    final = rollout.terminated if bootstrap else ended
    errors = rollout.rewards + discount * rollout.values[1:] * ~final - rollout.values[:-1]
    carried = discount * smoothing * ~ended
    for step in reversed(range(len(errors) - 1)):
        errors[step].addcmul_(carried[step], errors[step + 1])
    return errors


class Collector:
    """Keeps the episodes that are under way between rollouts."""

    def __init__(
        self, envs: Envs, actor: ActorCritic, privileged: Privileged | None, crew: Crew
    ) -> None:
        self._envs, self._actor, self._privileged, self._crew = envs, actor, privileged, crew
        self._first_action = getattr(envs.single_action_space, "start", 0)
        self._closing = np.zeros(envs.num_envs, np.bool_)
        self._returns = np.zeros(envs.num_envs)
        self.memory = actor.new_memory(envs.num_envs)
        self.totals = np.zeros(3)  # of the finished episodes: their count, returns and wins

    def collect(self, steps: int, choose: Choose, generator: torch.Generator) -> Rollout:
        like, worlds, sizes = self._actor.head.weight, self._envs.num_envs, self._actor.architecture
        observations = like.new_empty(steps + 1, worlds, sizes.observation_size)
        privileged = like.new_empty(steps + 1, worlds, sizes.privileged_size)
        closing = like.new_empty(steps + 1, worlds, dtype=torch.bool)
        actions = like.new_empty(steps + 1, worlds, len(sizes.choices), dtype=torch.int64)
        logits = like.new_empty(steps + 1, worlds, sum(sizes.choices), dtype=torch.float32)
        values = like.new_empty(steps + 1, worlds, dtype=torch.float32)
        draws = torch.rand(actions.shape, generator=generator).to(like.device)

        @torch.no_grad()
        def think(step: int, seen: Tensor, told: Tensor, piece: slice) -> None:
            now = slice(step, step + 1), piece
            observations[now], privileged[now] = seen[piece], told[piece]
            before = self.memory[0][:, piece], self.memory[1][:, piece]
            # A closing observation is valued with its episode's memory, which is cleared after.
            logits[now], values[now], after = self._actor(
                observations[now], before, None, privileged[now]
            )
            if step < steps:
                actions[step, piece] = choose(logits[step, piece], draws[step, piece])
                going_on = (~closing[now][..., None]).to(like.dtype)
                for kept, new in zip(before, after, strict=True):
                    torch.mul(new, going_on, out=kept)

        results = []
        for step in range(steps + 1):
            seen = torch.as_tensor(self._observations).reshape(worlds, -1)
            told = torch.as_tensor(self._privileged()) if self._privileged else seen[:, :0]
            closing[step] = torch.as_tensor(self._closing)
            self._crew.map(
                partial(think, step, seen, told), self._crew.pieces(worlds, WORLDS_IN_PIECE)
            )
            if step < steps:
                results.append(self._step(actions[step].numpy(force=True)))
        rewards, terminated, truncated = (
            torch.as_tensor(np.stack(each), device=like.device)
            for each in zip(*results, strict=True)
        )
        played = (each[:-1] for each in (observations, privileged, closing, actions, logits))
        return Rollout._make([*played, values, rewards, terminated, truncated])

    def _step(self, actions: NDArray[np.int64]) -> tuple[NDArray[Any], ...]:
        shaped = actions.reshape(self._envs.action_space.shape or ()) + self._first_action
        self._observations, rewards, terminated, truncated, info = self._envs.step(shaped)
        self._closing = ended = np.logical_or(terminated, truncated)
        self._returns += rewards
        wins = np.count_nonzero(ended & info["won"]) if "won" in info else np.nan
        self.totals += np.array([np.count_nonzero(ended), self._returns[ended].sum(), wins])
        self._returns[ended] = 0
        # Copies, as an environment may reuse its arrays.
        return np.array(rewards, np.float32), np.array(terminated, bool), np.array(truncated, bool)

    def tensors(self) -> Tensors:
        """Those of all ranks. Empty unless the environment saves its state as heeler's do."""
        state = self._envs.get_state() if hasattr(self._envs, "set_state") else None  # type: ignore[attr-defined]
        if not isinstance(state, np.ndarray) or state.ndim != 1:
            return {}
        own = {"worlds": state.view(np.uint8), "closing": self._closing, "returns": self._returns}
        memory = torch.cat(ranks.gathered(torch.stack(self.memory).float().cpu()), 2)
        return {"memory": memory} | {
            name: torch.as_tensor(np.concatenate(ranks.gathered(array)))
            for name, array in own.items()
        }

    def begin(self, seed: int) -> None:
        self._observations = self._envs.reset(seed=seed)[0]

    def restore(self, tensors: Tensors, first: int) -> None:
        """Goes on with any episodes in `tensors`, from world `first`."""
        if not tensors:
            return
        envs: Any = self._envs
        own, kind = slice(first, first + envs.num_envs), envs.get_state().dtype
        self._observations = envs.set_state(tensors["worlds"].numpy().view(kind)[own])
        self._closing[:] = tensors["closing"].numpy()[own]
        self._returns[:] = tensors["returns"].numpy()[own]
        for kept, saved in zip(self.memory, tensors["memory"][:, :, own], strict=True):
            kept.copy_(saved)
