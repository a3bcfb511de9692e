"""An actor and a critic that share an LSTM."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from heeler.envs import whole_number
from heeler.files import interpreting
from heeler.learning.checkpoints import load_checkpoint, save_checkpoint
from heeler.learning.ppo.frozen import KIND, choices_of

Memory = tuple[Tensor, Tensor]  # the LSTM's hidden and cell states, each [1, worlds, memory]

SHUT = -16384.0  # what closes a gate whatever its other inputs are


class Architecture(NamedTuple):
    """The sizes of an `ActorCritic`."""

    observation_size: int
    choices: list[int]  # how many options each part of an action has
    privileged_size: int  # what the critic alone is told
    width: int
    memory: int


class ActorCritic(nn.Module):
    """A layer, an LSTM, a layer that sees both, and the heads.

    A sequence may hold several episodes, and still goes through torch's fused LSTM in one call.
    The observation that closes an episode has no action to learn from. On that step one more input
    shuts the input and forget gates, which leaves exactly the zero state for the next episode.
    The weights of that input get no gradient, as the gates are saturated.
    """

    def __init__(self, architecture: Architecture, task: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.architecture, self.task = architecture, task or {}
        observed, choices, privileged, width, memory = architecture
        self.encoder = nn.Linear(observed, width)
        self.lstm = nn.LSTM(width + 1, memory)
        self.mixer = nn.Linear(width + memory, width)
        self.head = nn.Linear(width, sum(choices))
        self.informer = nn.Linear(width + privileged, width) if privileged else None
        self.critic = nn.Linear(width, 1)
        with torch.no_grad():
            for layer in self.children():
                if isinstance(layer, nn.Linear):
                    gain = 0.01 if layer in (self.head, self.critic) else 2**0.5
                    nn.init.orthogonal_(layer.weight, gain)
                    layer.bias.zero_()
            inputs = self.lstm.get_parameter("weight_ih_l0")
            inputs[:, -1] = 0
            inputs[: 2 * memory, -1] = SHUT
            self.lstm.get_parameter("bias_ih_l0")[memory : 2 * memory] += 1  # slow to forget

    def new_memory(self, worlds: int) -> Memory:
        zeros = self.head.weight.new_zeros(1, worlds, self.architecture.memory)
        return zeros, zeros.clone()

    def forward(
        self,
        observations: Tensor,
        memory: Memory,
        closing: Tensor | None = None,
        privileged: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Memory]:
        """Takes sequences [steps, worlds, ...]. Where the bool `closing` is set, the outputs mean
        nothing and the memory is cleared. Returns float32 logits and values, and the new memory."""
        # On more than two axes a layer returns a view, which autograd copies if it is changed.
        shape = observations.shape[:2]
        encoded = self.encoder(observations.flatten(0, 1)).relu_()
        ends = encoded.new_zeros(shape) if closing is None else closing.to(encoded.dtype)
        inputs = torch.cat([encoded, ends.reshape(-1, 1)], 1)
        hidden, memory = self.lstm(inputs.view(*shape, -1), memory)
        mixed = informed = self.mixer(torch.cat([encoded, hidden.flatten(0, 1)], 1)).relu_()
        if self.informer is not None and privileged is not None:
            informed = self.informer(torch.cat([mixed, privileged.flatten(0, 1)], 1)).relu_()
        logits, values = self.head(mixed).float(), self.critic(informed).float()
        return logits.view(*shape, -1), values.view(shape), memory

    def save(self, path: Path) -> None:
        """In float16, which is finer than the bfloat16 that it may have been trained in."""
        weights = {name: value.half() for name, value in self.state_dict().items()}
        if not all(value.isfinite().all() for value in weights.values()):
            weights = self.state_dict()
        description = {"architecture": self.architecture._asdict(), "task": self.task}
        save_checkpoint(path, KIND, weights, description)

    @classmethod
    def load(cls, path: Path) -> Self:
        weights, description = load_checkpoint(Path(path), KIND)
        with interpreting(f"{path} is damaged"):
            shape = Architecture(**description["architecture"])
            held = sum(value.numel() for value in weights.values())
            sizes = [
                whole_number(name, getattr(shape, name), int(name != "privileged_size"), held)
                for name in ("observation_size", "privileged_size", "width", "memory")
            ]
            # So that a small file cannot make a huge network.
            outputs = whole_number("the sum of its choices", sum(choices_of(description)), 1, held)
            if shape.width * (sum(sizes) + outputs) + shape.memory**2 > held:
                raise ValueError(f"it has too few weights for {shape}")
            network = cls(shape, dict(description["task"]))
            network.load_state_dict(weights)
            if not all(value.isfinite().all() for value in network.parameters()):
                raise ValueError("a weight is NaN or infinite")
        return network

    def start_from(self, other: "ActorCritic") -> None:
        """Takes over each layer of `other` that has the same shape. The heads need not."""
        if any(
            getattr(self.architecture, name) != getattr(other.architecture, name)
            for name in ("observation_size", "width", "memory")
        ):
            raise ValueError(
                f"cannot start a network of {self.architecture} from {other.architecture}"
            )
        own = self.state_dict()
        fitting = {
            k: v for k, v in other.state_dict().items() if k in own and own[k].shape == v.shape
        }
        self.load_state_dict(fitting, strict=False)
