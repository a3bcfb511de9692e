"""The options of a Diffusion Policy. This module does not load torch."""

from typing import Literal, Self

from pydantic import Field, model_validator

from heeler.settings import Seed, Settings

ARCHITECTURE = {"observed_steps", "predicted_steps", "denoiser", "width", "depth", "noise_levels"}
# The defaults of fine-tuning, which would otherwise wipe out what the model knew.
TUNING = {"steps": 2000, "learning_rate": 2e-4}


class DiffusionConfig(Settings):
    """The model and its training."""

    observed_steps: int = Field(default=2, ge=1, le=256)
    """How many of the latest observations the model sees."""
    predicted_steps: int = Field(default=16, ge=1, le=1024)
    """The length of an action chunk, which begins at the present step."""
    executed_steps: int = Field(default=8, ge=1)
    """How much of a chunk is played before the next is sampled."""
    denoiser: Literal["mlp", "transformer", "unet", "custom"] = "mlp"
    """The network. "custom" stands for one that is passed in from Python."""
    width: int = Field(default=128, ge=16, le=4096, multiple_of=16)
    """The denoiser's hidden size."""
    depth: int = Field(default=3, ge=1, le=32)
    """The denoiser's number of blocks."""
    noise_levels: int = Field(default=100, ge=2, le=10_000)
    """The length of the DDPM noise schedule."""

    steps: int = Field(default=20_000, ge=1)
    """Gradient steps."""
    batch_size: int = Field(default=256, ge=1, le=2**20)
    """Action chunks in each gradient step."""
    learning_rate: float = Field(default=2e-3, gt=0)
    """AdamW's peak rate, reached after a warm-up and followed by a cosine decay."""
    weight_decay: float = Field(default=1e-2, ge=0)
    """AdamW's weight decay."""
    ema_decay: float = Field(default=0.999, ge=0, lt=1)
    """The decay of the moving average of the weights, which is what the policy uses."""
    validation_share: float = Field(default=0.05, ge=0, lt=1)
    """The share of the episodes that is kept out of training, to measure the loss on."""
    checkpoint_every: int = Field(default=500, ge=1)
    """Gradient steps between checkpoints."""
    rollout_every: int = Field(default=2000, ge=1)
    """Gradient steps between rollouts, which are played at the next checkpoint and at the end."""
    seed: Seed = 0
    """Decides the first weights, the split and the batches."""

    @model_validator(mode="after")
    def _check_chunk(self) -> Self:
        if self.executed_steps > self.predicted_steps:
            raise ValueError(
                f"executed_steps ({self.executed_steps}) must be at most predicted_steps "
                f"({self.predicted_steps})"
            )
        return self

    def for_tuning(self, start: Self) -> Self:
        """These options, for fine-tuning a model that has those of `start`."""
        given = self.model_dump(exclude_unset=True)
        kept = start.model_dump(include=ARCHITECTURE)
        for name in given.keys() & kept:
            if given[name] != kept[name]:
                raise ValueError(f"cannot fine-tune with {name}={given[name]}: it was {kept[name]}")
        return self.of(TUNING | {"executed_steps": start.executed_steps} | kept | given)


class Sampling(Settings):
    """How a trained Diffusion Policy draws its action chunks."""

    sampler: Literal["ddim", "ddpm"] = "ddim"
    """DDIM is deterministic after its first draw. DDPM adds noise at each step."""
    sampling_steps: int | None = Field(default=None, ge=1)
    """Calls of the denoiser for each chunk. By default 10 for DDIM and every level for DDPM."""

    def steps_for(self, noise_levels: int) -> int:
        steps = self.sampling_steps or min(10 if self.sampler == "ddim" else 10**9, noise_levels)
        if steps > noise_levels:
            raise ValueError(f"sampling_steps must be at most the {noise_levels} noise levels")
        return steps
