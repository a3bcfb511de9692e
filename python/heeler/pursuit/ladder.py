"""The options of a whole training run, and the stages that it consists of."""

from typing import NamedTuple

from pydantic import Field

from heeler.learning.ppo.config import PPOConfig, PPOSettings, Share, Size
from heeler.pursuit.layouts import Side
from heeler.pursuit.roster import ADAPTERS

# How long a stage trains, beside a team. Team 0 has the most to learn: its evader is the least
# predictable.
EFFORT = {"team0": 4, "team": 1, "evader": 0.4, "adaptive": 0.25, "switcher": 0.4, "generalist": 2}


class Stage(NamedTuple):
    kind: str  # a side, or one of `ADAPTERS`
    level: int | None = None

    @property
    def name(self) -> str:
        return self.kind if self.level is None else f"{self.kind}{self.level}"

    @property
    def side(self) -> Side:
        return "evader" if self.kind == "evader" else "team"


class LadderConfig(PPOSettings):
    """Training"""

    levels: int = Field(default=2, ge=0, le=100)
    """The top level. Teams 0 to this one are trained, and evaders 1 to this one."""
    steps: int = Field(default=40_000_000, ge=1)
    """For teams 1 and up. The other stages take from a quarter of that to four times that."""
    worlds: int = Field(default=2048, ge=1, le=1_000_000)
    """Games that are played at once."""
    width: Size = 192
    """The units of the layers before and after the LSTM."""
    memory: Size = 32
    """The units of the LSTM."""
    horizon: int = Field(default=16, ge=2, le=100_000)
    """The steps of each world in a rollout, which is how far back gradients reach."""
    minibatches: int = Field(default=4, ge=1)
    """Gradient steps in each epoch. Each takes a share of the worlds."""
    learning_rate: float = Field(default=0.007, gt=0, le=1)
    """At the start of each stage. It falls to zero."""
    discount: Share = 1.0
    """Gamma. With 1, a late win is as good as an early one."""
    gae_lambda: Share = 0.8
    """How far the advantage looks ahead before it trusts the critic."""
    entropy_weight: float = Field(default=0.02, ge=0)
    """At the start of a team's stage, and half of it for an evader. It falls to zero."""

    def stages(self) -> list[Stage]:
        rungs = [Stage(kind, k) for k in range(self.levels + 1) for kind in ("evader", "team")]
        return rungs[1:] + [Stage(kind) for kind in ADAPTERS if self.levels]

    def steps_of(self, stage: Stage) -> int:
        return max(1, round(self.steps * EFFORT.get(stage.name, EFFORT[stage.kind])))

    def ppo(self, side: Side, steps: int, seed: int) -> PPOConfig:
        shared = self.model_dump(include=set(PPOSettings.model_fields))
        entropy_weight = self.entropy_weight / (1 if side == "team" else 2)
        own = {"steps": steps, "seed": seed, "entropy_weight": entropy_weight}
        # A draw is a result of the game, and the time left is in the observations.
        return PPOConfig.of(shared | own, bootstrap_timeouts=False)
