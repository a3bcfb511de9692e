"""REINFORCE with a learned baseline (Williams 1992), for a policy that says yes or no."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from heeler.envs import Flags, Floats
from heeler.learning.checkpoints import Tensors, moments_of, prefixed, restore_moments, section


class Decisions(NamedTuple):
    inputs: Floats
    """[decisions, features]"""
    actions: Flags
    """Whether the policy said yes."""
    returns: Floats
    weights: Floats
    """How many decisions each stands for."""


class Reinforce:
    """A small ReLU network that gives the chance of yes, from `least_chance` to 1 - `least_chance`.

    The chance is 0.5 + (0.5 - least_chance) * z / sqrt(1 + z * z), of the network's output z. It
    starts at 0.5. `examples` are typical inputs, by which later ones are standardised.
    """

    def __init__(
        self, examples: Floats, hidden: Sequence[int], least_chance: float, seed: int
    ) -> None:
        spread = examples.std(axis=0, dtype=np.float64)
        self._mean = torch.from_numpy(examples.mean(axis=0, dtype=np.float64)).float()
        # An input that never changed gets no weight, so no later value of it can do harm.
        scale = np.where(spread > 1e-4, 1 / np.maximum(spread, 0.1), 0)
        self._scale = torch.from_numpy(scale).float()
        self._least_chance = least_chance
        generator = torch.Generator().manual_seed(seed)
        self._policy = _network([len(spread), *hidden, 1], generator)
        self._baseline = _network([len(spread), 16, 1], generator)
        self._optimiser = torch.optim.Adam(
            [*self._policy.parameters(), *self._baseline.parameters()],
            betas=(0.8, 0.99),
            fused=True,
        )

    def chances(self, inputs: Floats) -> Tensor:
        z: Tensor = self._policy(self._standard(inputs))[:, 0]
        return 0.5 + (0.5 - self._least_chance) * z * torch.rsqrt(1 + z * z)

    def improve(self, decisions: Decisions, learning_rate: float) -> None:
        """One step, on decisions that the present policy took."""
        returns = torch.from_numpy(decisions.returns)
        weights = torch.from_numpy(decisions.weights / decisions.weights.sum())
        returns = returns - weights @ returns
        returns = returns / ((weights @ returns**2).sqrt() + 1e-12)
        advantages = returns - self._baseline(self._standard(decisions.inputs))[:, 0]
        surprise = self._surprise(decisions.inputs, decisions.actions)
        self._step(weights @ (surprise * advantages.detach() + advantages**2), learning_rate)

    def imitate(self, inputs: Floats, labels: Flags, weights: Floats, learning_rate: float) -> None:
        """One step of supervised learning, towards yes where the label is true."""
        shares = torch.from_numpy(weights / weights.sum())
        self._step(shares @ self._surprise(inputs, labels), learning_rate)

    def layers(self) -> list[Floats]:
        """For each layer [outputs, 1 + inputs]: a bias, then weights. They take raw inputs."""
        with torch.no_grad():
            linear = [each for each in self._policy if isinstance(each, nn.Linear)]
            pairs = [(each.bias.data, each.weight.data) for each in linear]
            first = pairs[0][1] * self._scale
            pairs[0] = (pairs[0][0] - first @ self._mean, first)
            return [torch.column_stack(pair).numpy() for pair in pairs]

    def get_state(self) -> Tensors:
        """Returns the input statistics, both networks' weights and the optimizer's moments."""
        tensors = {"mean": self._mean, "scale": self._scale}
        tensors |= prefixed("policy", self._policy.state_dict())
        tensors |= prefixed("baseline", self._baseline.state_dict())
        return tensors | moments_of(self._optimiser, "optimizer")

    def set_state(self, tensors: Tensors) -> None:
        """Restores the tensors that `get_state` returned, for networks of the same sizes."""
        self._mean.copy_(tensors["mean"])
        self._scale.copy_(tensors["scale"])
        self._policy.load_state_dict(section("policy", tensors))
        self._baseline.load_state_dict(section("baseline", tensors))
        restore_moments(self._optimiser, "optimizer", tensors)

    def _standard(self, inputs: Floats) -> Tensor:
        return (torch.from_numpy(inputs) - self._mean) * self._scale

    def _surprise(self, inputs: Floats, actions: Flags) -> Tensor:
        chances = self.chances(inputs)
        return -torch.where(torch.from_numpy(actions), chances, 1 - chances).log()

    def _step(self, loss: Tensor, learning_rate: float) -> None:
        self._optimiser.param_groups[0]["lr"] = learning_rate
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        self._optimiser.step()


def _network(widths: Sequence[int], generator: torch.Generator) -> nn.Sequential:
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise(widths), 2):
        linear = nn.Linear(inputs, outputs, device="meta").to_empty(device="cpu")
        nn.init.zeros_(linear.bias)
        nn.init.normal_(linear.weight, std=(index < len(widths)) / inputs**0.5, generator=generator)
        layers += [linear, nn.ReLU()]
    return nn.Sequential(*layers[:-1])
