"""A denoiser with its normalisers and schedule: all that turns observations into actions."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn

from heeler.envs import whole_number
from heeler.files import interpreting
from heeler.learning.checkpoints import Tensors, load_checkpoint, prefixed, save_checkpoint, section
from heeler.learning.diffusion.config import DiffusionConfig, Sampling
from heeler.learning.diffusion.denoisers import DENOISERS
from heeler.learning.diffusion.encoder import ImageEncoder
from heeler.learning.diffusion.normaliser import Normaliser, ObservationNormalizer
from heeler.learning.diffusion.schedule import Schedule
from heeler.learning.stored import CHECKPOINT_FILE, POLICY_FILE
from heeler.runs import PathLike

KIND = "diffusion policy"
MAX_SIZE = 2**24  # numbers in an observation or an action


class DiffusionModel(nn.Module):
    """`task` is the caller's own JSON, saved with the weights: what the inputs mean, say.

    With an `image_shape` (rows, columns, channels), an observation is such an image, flattened.
    """

    def __init__(
        self,
        config: DiffusionConfig,
        observation_size: int,
        action_size: int,
        task: dict[str, Any] | None = None,
        network: nn.Module | None = None,
        image_shape: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        if network is None and config.denoiser == "custom":
            raise ValueError("the denoiser is a custom one: pass it as network= from Python")
        if not isinstance(network, nn.Module | None):
            raise ValueError(f"network must be an instance of a torch module, not {network!r:.60}")
        self.config = config if network is None else config.replace(denoiser="custom")
        self.observation_size = observation_size
        self.action_size = action_size
        self.task = dict(task or {})
        self.schedule = Schedule(config.noise_levels)
        self.image_shape = image_shape and tuple(image_shape)
        self.observations = (
            ImageEncoder(*image_shape) if image_shape else ObservationNormalizer(observation_size)
        )
        self.actions = Normaliser(action_size)
        if network is None:
            network = DENOISERS[config.denoiser](config, self.observations.outputs, action_size)
        self.denoiser = network

    @property
    def device(self) -> torch.device:
        return self.actions.centre.device

    @torch.no_grad()
    def check_denoiser(self) -> None:
        """Torch would broadcast a wrong shape into the loss, and train on."""
        chunks = torch.zeros(2, self.config.predicted_steps, self.action_size, device=self.device)
        seen = chunks.new_zeros(2, self.config.observed_steps, self.observations.outputs)
        if (shape := self.denoiser(chunks, chunks.new_zeros(2), seen).shape) != chunks.shape:
            raise ValueError(f"the network must return {list(chunks.shape)}, not {list(shape)}")

    @property
    def piece(self) -> int:
        """The samples in a `Crew`'s piece, or 0 for a network that is left to torch's threads."""
        small = self.config.denoiser == "mlp" and self.config.width <= 256
        return small * (64 if self.image_shape else 128)

    def exercise(self, histories: torch.Tensor, chunks: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Draws noise for action chunks [B, H, A] that follow observation histories [B, T, O]."""
        count = self.config.noise_levels
        levels = torch.randint(count, (len(chunks),), device=self.device)
        noise = torch.randn(chunks.shape, device=self.device)
        return (
            histories,
            levels / count,
            *self.schedule.corrupt(self.actions(chunks), noise, levels),
        )

    def forward(
        self,
        histories: torch.Tensor,
        levels: torch.Tensor,
        noisy: torch.Tensor,
        velocity: torch.Tensor,
    ) -> torch.Tensor:
        """The loss of an `exercise`."""
        predicted = self.denoiser(noisy, levels, self.observations(histories))
        return nn.functional.mse_loss(predicted, velocity)

    def loss(self, histories: torch.Tensor, chunks: torch.Tensor) -> torch.Tensor:
        """The DDPM loss of action chunks [B, H, A] that follow observation histories [B, T, O]."""
        return self.forward(*self.exercise(histories, chunks))

    @torch.inference_mode()
    def sample(
        self,
        histories: torch.Tensor,
        sampling: Sampling | None = None,
        draw_noise: Callable[[], torch.Tensor] | None = None,
    ) -> torch.Tensor:
        """An action chunk [B, H, A] for each observation history [B, T, O], oldest step first.

        `draw_noise` gives standard normal noise [B, H, A]. By default it is torch's own.
        """
        if (width := histories.shape[-1]) != self.observation_size:
            raise ValueError(
                f"the model takes observations of width {self.observation_size}, not {width}"
            )
        sampling = sampling or Sampling()
        count = self.config.noise_levels
        seen = self.observations(histories.to(self.device))
        shape = (len(seen), self.config.predicted_steps, self.action_size)

        def velocity_at(chunks: torch.Tensor, level: int) -> torch.Tensor:
            velocity: torch.Tensor = self.denoiser(
                chunks, seen.new_full(shape[:1], level / count), seen
            )
            return velocity

        chunks = self.schedule.sample(
            velocity_at,
            lambda: (draw_noise() if draw_noise else torch.randn(shape)).to(self.device),
            sampling.steps_for(count),
            stochastic=sampling.sampler == "ddpm",
        )
        return self.actions.restore(chunks)

    def save(self, path: PathLike, extra: Tensors | None = None, **notes: Any) -> None:
        """A trainer adds what it needs to resume, as `extra` tensors and JSON `notes`."""
        description = {
            "config": self.config.model_dump(),
            "observation_size": self.observation_size,
            "action_size": self.action_size,
            "task": self.task,
            "image_shape": self.image_shape,
        }
        tensors = prefixed("model", self.state_dict()) | (extra or {})
        save_checkpoint(Path(path), KIND, tensors, description | notes)

    @classmethod
    def load(cls, path: PathLike, network: nn.Module | None = None) -> Self:
        """Reads a policy file, a checkpoint, or a run's folder, finished or not."""
        file = Path(path)
        if file.is_dir():
            # A run that was resumed and cut short has a checkpoint that is newer than its policy.
            policy, resumable = file / POLICY_FILE, file / CHECKPOINT_FILE
            try:
                return cls.load(resumable if resumable.exists() else policy, network)
            except ValueError as error:
                hint = f". Try {policy}" if policy.exists() and resumable.exists() else ""
                raise ValueError(f"{error}{hint}") from None
        tensors, saved = load_checkpoint(file, KIND)
        with interpreting(f"cannot build the policy in {file}"):
            config, weights = DiffusionConfig(**saved["config"]), section("model", tensors)
            observed, acted = (
                whole_number(name, saved[name], 1, MAX_SIZE)
                for name in ("observation_size", "action_size")
            )
            image = [
                whole_number("image_shape", n, 1, observed) for n in saved.get("image_shape") or ()
            ]
            if image and (len(image) != 3 or math.prod(image) != observed):
                raise ValueError(f"an image of shape {image} is not {observed} numbers")
            # So that a small file cannot make a huge network.
            least = _fewest_weights(config, image[2] ** 2 if image else observed, acted)
            if network is None and least > sum(value.numel() for value in weights.values()):
                raise ValueError("it has too few weights for its config and sizes")
            model = cls(config, observed, acted, saved["task"], network, image or None)
            model.load_state_dict(weights)
        state = model.state_dict()
        if not all(value.isfinite().all() for value in state.values()):
            raise ValueError(f"{file} is damaged: it has weights that are NaN or infinite")
        for name in state.keys() & {
            "observations.scale",
            "observations.extrapolation_scale",
            "observations.brightest",
            "actions.scale",
        }:
            if (state[name] <= 0).any():
                raise ValueError(f"{file} is damaged: {name} must be above zero")
        return model.eval()


def _fewest_weights(config: DiffusionConfig, inputs: int, action_size: int) -> int:
    """These denoisers have no fewer, and not many times more."""
    outputs = action_size * (config.predicted_steps if config.denoiser == "mlp" else 1)
    rows = config.observed_steps * inputs + config.width * config.depth + outputs
    return config.width * rows if config.denoiser in ("mlp", "transformer", "unet") else 0
