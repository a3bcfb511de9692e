"""What a recurrent network is trained for: rewards, or the labels of its own games."""

import abc
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from heeler.learning.ppo.config import PPOConfig
from heeler.learning.ppo.rollouts import Rollout, advantages_of


class Objective(abc.ABC):
    @abc.abstractmethod
    def choose(self, logits: Tensor, draws: Tensor) -> Tensor:
        """The actions [worlds, parts] to play, given a uniform draw for each."""

    @abc.abstractmethod
    def targets(self, rollout: Rollout) -> list[Tensor]:
        """All that the loss needs of the rollout, each [steps, worlds, ...]."""

    @abc.abstractmethod
    def losses(
        self, logits: Tensor, values: Tensor, targets: list[Tensor], left: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Each sample's loss, and figures to log. `left` is the share of the run still to come."""


class Clipped(Objective):
    """PPO's clipped objective, with a critic and an entropy bonus."""

    def __init__(self, config: PPOConfig, choices: list[int]) -> None:
        self._config, self._choices = config, choices

    def choose(self, logits: Tensor, draws: Tensor) -> Tensor:
        # With the options first, torch's loops run along the worlds, which is several times faster.
        parts = logits.T.contiguous().split_with_sizes(self._choices)
        sums = (part.softmax(0)[:-1].cumsum(0) for part in parts)
        return torch.stack([(s <= draw).sum(0) for s, draw in zip(sums, draws.T, strict=True)], 1)

    def targets(self, rollout: Rollout) -> list[Tensor]:
        config = self._config
        advantages = advantages_of(
            rollout, config.discount, config.gae_lambda, config.bootstrap_timeouts
        )
        returns = advantages + rollout.values[:-1]
        spread, mean = torch.std_mean(advantages[~rollout.closing], correction=0)
        taken = rollout.actions + rollout.actions.new_tensor(np.cumsum([0, *self._choices[:-1]]))
        before = _taken(self._log_chances(rollout.logits), taken)
        # With large returns, the critic's error would drown the actor's in the shared layers.
        damping = 1 / returns.var(correction=0).clamp(min=1).expand_as(returns)
        return [taken, before, (advantages - mean) / (spread + 1e-6), returns, damping]

    def losses(
        self, logits: Tensor, values: Tensor, targets: list[Tensor], left: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        config, (taken, before, advantages, returns, damping) = self._config, targets
        logs = self._log_chances(logits)
        change = (_taken(logs, taken) - before).clamp(max=20)
        ratio = change.exp()
        gain = torch.min(
            ratio * advantages, ratio.clamp(1 - config.clip, 1 + config.clip) * advantages
        )
        entropy = -(logs.exp() * logs).sum(0)
        error = (values - returns).square()
        loss = config.value_weight * damping * error - gain - config.entropy_weight * left * entropy
        return loss, {"entropy": entropy, "value_error": error, "kl": ratio.detach() - 1 - change}

    def _log_chances(self, logits: Tensor) -> Tensor:
        """[options, steps, worlds]."""
        parts = logits.movedim(-1, 0).contiguous().split_with_sizes(self._choices)
        return torch.cat([part.log_softmax(0) for part in parts])


def _taken(logs: Tensor, taken: Tensor) -> Tensor:
    return logs.gather(0, taken.movedim(-1, 0)).sum(0)


class Guessing(Objective):
    """Cross-entropy, for a classifier whose guesses steer the very games that it learns from.

    The privileged information is the one-hot label. `decide` maps chances to actions [worlds].
    """

    def __init__(self, decide: Callable[[NDArray[Any]], NDArray[Any]]) -> None:
        self._decide = decide

    def choose(self, logits: Tensor, draws: Tensor) -> Tensor:
        return torch.as_tensor(self._decide(logits.softmax(-1).numpy(force=True)))[:, None]

    def targets(self, rollout: Rollout) -> list[Tensor]:
        return [rollout.privileged.argmax(-1)]

    def losses(
        self, logits: Tensor, values: Tensor, targets: list[Tensor], left: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        logs = logits.movedim(-1, 0).contiguous().log_softmax(0)
        loss = -_taken(logs, targets[0][..., None])
        return loss, {"cross_entropy": loss, "accuracy": (logits.argmax(-1) == targets[0]).float()}
