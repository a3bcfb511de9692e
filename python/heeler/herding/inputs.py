"""The choice of what a policy's network sees. This module does not load torch."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from heeler._core import herding as core
from heeler.herding.config import Length
from heeler.settings import Settings

# Saved in checkpoints. A change that alters any input's meaning needs a new number.
FEATURES_VERSION = 1
TASK = {"domain": "herding", "features": FEATURES_VERSION}


class Inputs(Settings):
    """What the network sees."""

    inputs: Literal["flock", "furthest", "positions", "image"] = "flock"
    """The whole flock's outline; the five sheep furthest from the goal, turned to face it or as
    bare positions; or an image."""
    derived: bool = False
    """Add the flock's centre and its distance from the goal to bare positions."""
    pixels: int = Field(default=64, ge=16, le=256, multiple_of=16)
    """An image's side."""
    reflect: bool = True
    """Train on mirror images of the games too."""
    rotate: bool = False
    """Train on quarter turns of the games too. Only positions and images change with a turn."""
    nudge: float = Field(default=12, ge=0, le=1e4)
    """For positions and images: train on dogs that are moved up to about this far off their path,
    and steer back."""

    @model_validator(mode="after")
    def _check_derived(self) -> Self:
        if self.derived and self.inputs != "positions":
            raise ValueError("derived adds to bare positions: give inputs=positions with it")
        return self


class Sight(Inputs):
    """The inputs of a trained model, with what they took from its games."""

    mates: int = Field(default=0, ge=0, le=core.SURVEY_MATES)
    """How many other dogs it has learned to heed."""
    field_size: Length = 150.0
    goal_radius: float = Field(default=15.0, ge=0)
    dog_speed: float = Field(default=2.0, ge=0)

    @classmethod
    def of_task(cls, task: dict[str, Any]) -> Self:
        if {name: task.get(name) for name in TASK} != TASK:
            raise ValueError(f"the model was not trained by herding.train: its task is {task}")
        # The first checkpoints name no inputs.
        return cls.of(task.get("sight", {"inputs": "furthest", "reflect": False}))

    @property
    def task(self) -> dict[str, Any]:
        return TASK | {"sight": self.model_dump()}
