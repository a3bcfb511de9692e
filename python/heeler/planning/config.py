"""The options of planning and of training."""

from typing import Any, Literal

from pydantic import Field, field_validator

from heeler._core import planning as native
from heeler.settings import Seed, Settings

DEFAULT_SECONDS = 10.0
REFINE_RATE = 20_000


class PlanConfig(Settings):
    """Planning"""

    step: float | None = Field(default=None, gt=0)
    """A sampling planner's longest edge, in the world's units. By default it suits the world."""
    shorten: bool = True
    """Whether to pull the path tight. A pendulum's path stays as it is."""
    time_limit: float | None = Field(default=None, gt=0)
    """Seconds for the search: by default 10 for the sampling planners, and none for grid_search."""
    max_samples: int | None = Field(default=None, ge=1, le=2**62)
    """Give up after this many samples. Unlike a time limit, it ends alike on every machine."""
    max_nodes: int | None = Field(default=None, ge=1, le=10**9)
    """Give up at this many nodes. For a sampling planner, by default about 200 MB of them."""
    refine: int | None = Field(default=None, ge=0, le=2**62)
    """Samples for rrt_star after its first path: by default 20,000, or that many a second of
    time_limit."""


class CallConfig(PlanConfig):
    """With the options that only a Python caller has a use for."""

    keep_trees: bool = False
    keep_trace: bool = False


class TrainConfig(Settings):
    """Training"""

    planners: list[str] | None = Field(default=None, min_length=1)
    """Each gets a network. By default all that sample, and for an arm those with two trees."""
    objective: Literal["time", "cost"] = "time"
    """What to cut: measured time, or nodes plus colliding edges, which repeats exactly."""
    sample_cost: float = Field(default=0.01, ge=0)
    """What each sample adds to the cost objective, whether it is accepted or not."""
    iterations: int = Field(default=200, ge=0)
    """Gradient steps of REINFORCE, for each planner."""
    rollouts: int = Field(default=96, ge=1, le=100_000)
    """Plans for each gradient step. It takes fewer if they draw 400,000 samples between them."""
    learning_rate: float = Field(default=0.03, gt=0, le=1)
    """It falls to zero over the second half."""
    imitation: Literal["none", "before", "after", "both"] = "none"
    """When to fit the networks to rrt_star's paths as well: before REINFORCE, or after it."""
    hidden: list[int] = Field(default=[16], max_length=8)
    """The widths of the hidden layers."""
    features: list[str] | None = Field(default=None, min_length=1)
    """The network's inputs: by default all that the world has. The paper's is excess."""
    steps: list[float] = Field(default=[0], min_length=1)
    """The planners' steps to train with, in turn. 0 is the world's default."""
    max_samples: int = Field(default=300_000, ge=1, le=10_000_000)
    """Where a rollout gives up. Those that do teach nothing."""
    seed: Seed = 0
    """Decides the problems, the rollouts and the first weights."""

    @field_validator("hidden")
    @classmethod
    def _check_widths(cls, widths: list[int]) -> list[int]:
        if not all(1 <= width <= native.MAX_WIDTH for width in widths):
            raise ValueError(f"each width must be from 1 to {native.MAX_WIDTH}, not {widths}")
        return widths

    @field_validator("steps")
    @classmethod
    def _check_steps(cls, steps: list[float]) -> list[float]:
        if min(steps) < 0:
            raise ValueError(f"a step cannot be negative, as in {steps}")
        return steps


# How each shipped sampler was trained. 1.5 is the paper's step.
RECIPES: dict[str, dict[str, Any]] = {
    name: {"iterations": 300, "rollouts": 192, **recipe}
    for name, recipe in {
        "flytrap": {"objective": "cost", "sample_cost": 0.1, "steps": [0, 1.5, 0]},
        "flytrap_large": {"objective": "cost", "sample_cost": 0.15, "steps": [0, 1.5]},
        "streets": {},
        "pendulum": {},
        "table": {
            "planners": ["rrt_connect", "est", "rrt"],
            "objective": "cost",
            "sample_cost": 0.05,
            "iterations": 600,
            "max_samples": 5000,
        },
    }.items()
}
