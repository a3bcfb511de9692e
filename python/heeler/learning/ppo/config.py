"""The options of recurrent PPO."""

from typing import Annotated, Literal

from pydantic import Field

from heeler._core import learning as core
from heeler.settings import Seed, Settings

MAX_ROLLOUT = 2**31

Size = Annotated[int, Field(ge=core.PANEL, le=4096, multiple_of=core.PANEL)]
Share = Annotated[float, Field(ge=0, le=1)]


class PPOSettings(Settings):
    """Recurrent PPO"""

    seed: Seed = 0
    """Decides the first weights, the games and the actions."""
    width: Size = 128
    """The units of the layers before and after the LSTM."""
    memory: Size = 64
    """The units of the LSTM."""
    horizon: int = Field(default=32, ge=2, le=100_000)
    """The steps of each world in a rollout, which is how far back gradients reach."""
    epochs: int = Field(default=1, ge=1, le=1000)
    """How often each rollout is learned from."""
    minibatches: int = Field(default=8, ge=1)
    """Gradient steps in each epoch. Each takes a share of the worlds."""
    learning_rate: float = Field(default=0.003, gt=0, le=1)
    """At the start. It falls to zero."""
    discount: Share = 0.99
    """Gamma."""
    gae_lambda: Share = 0.9
    """How far the advantage looks ahead before it trusts the critic."""
    clip: float = Field(default=0.2, gt=0, le=1e6)
    """How far an action's chance may move in one rollout, as a ratio."""
    entropy_weight: float = Field(default=0.01, ge=0)
    """At the start. It falls with the learning rate."""
    value_weight: float = Field(default=1.0, ge=0)
    """The weight of the critic's squared error."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the network's arithmetic. auto is bfloat16 on a CPU that has it."""
    checkpoint_every: int = Field(default=50, ge=1)
    """Rollouts between checkpoints."""

    def check_rollout(self, worlds: int, observation_size: int) -> None:
        if (numbers := worlds * self.horizon * observation_size) > MAX_ROLLOUT:
            raise ValueError(
                f"a rollout of {numbers:,} numbers is over the limit of {MAX_ROLLOUT:,}: "
                "lower the horizon, or the number of worlds"
            )


class PPOConfig(PPOSettings):
    """The options of `train_ppo`."""

    steps: int = Field(default=1_000_000, ge=1)
    """Of all worlds together. It is rounded up to whole rollouts."""
    bootstrap_timeouts: bool = True
    """Whether a truncated episode would have gone on. Turn it off if the limit is a rule."""
