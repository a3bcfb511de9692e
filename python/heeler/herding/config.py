"""The options of the herding game. Lengths are in field units, and y points down."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from heeler._core import herding as core
from heeler.herding.numbers import Number, Range, Within, bounds_of
from heeler.settings import Settings

NUMBER_NAMES = core.number_names()

# Within this distance of the origin, float32 rounding is far below the gap kept from obstacles.
MAX_COORDINATE = 20_000
MAX_OBSTACLES = 10_000

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Length = Annotated[float, Field(gt=0, le=MAX_COORDINATE)]
Corners = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
Radius = Annotated[Number, Within(0, 10**9)]
Weight = Annotated[Number, Within(0, 1_000)]
Speed = Annotated[Number, Within(0, 100)]
RewardWeight = Annotated[float, Field(ge=-1e9, le=1e9)]

_PAPER: dict[str, Any] = {
    "alarm_radius": 65.0,
    "noise": 0.3,
    "graze_probability": 0.05,
    "dog_speed": 1.5,
    "goal_radius": 10.0,
    "win_rule": "centre",
    "step_limit": 8000,
}


class HerdingConfig(Settings):
    """The game, with the defaults of the "game" preset."""

    preset: Literal["game", "paper"] = "game"
    """The original shepherding game, or Strömbom's paper. Other options override it."""
    num_sheep: int = Field(default=5, ge=1, le=core.MAX_SHEEP)
    """Sheep in each world."""
    num_dogs: int = Field(default=1, ge=1, le=core.MAX_DOGS)
    """Dogs in each world."""

    neighbours: Annotated[Number | None, Within(1, core.MAX_SHEEP, whole=True)] = None
    """How many of its nearest neighbours attract an alarmed sheep. By default all the others."""
    alarm_radius: Radius = 20.0
    """A sheep that sees a dog this close is alarmed."""
    repulsion_radius: Radius = 2.0
    """Sheep this close push each other apart."""
    repulsion_weight: Weight = 2.0
    """The strength of that push."""
    attraction_weight: Weight = 1.05
    """The strength of the pull towards the neighbours."""
    dog_weight: Weight = 1.0
    """The strength of the push away from dogs."""
    inertia: Weight = 0.5
    """The weight of the previous heading."""
    noise: Weight = 0.0
    """The weight of a random direction in an alarmed sheep's heading."""
    graze_probability: Annotated[Number, Within(0, 1)] = 0.1
    """The chance that a calm sheep takes a step in a random direction."""
    sheep_speed: Speed = 1.0
    """The length of a sheep's step."""
    dog_speed: Speed = 2.0
    """The length of a dog's step at full action."""
    goal_radius: Radius = 15.0
    """The radius of the goal's disc."""

    field_size: Length = 150.0
    """The side of the square field, which runs from (0, 0)."""
    fence: bool = False
    """Keep all animals in the field."""
    walls: tuple[Corners, ...] = Field(default=(), max_length=MAX_OBSTACLES)
    """Segments [x1, y1, x2, y2] that block movement and sight."""
    discs: tuple[tuple[Coordinate, Coordinate, Length], ...] = Field(
        default=(), max_length=MAX_OBSTACLES
    )
    """Discs [x, y, radius] that block movement and sight."""
    goal: tuple[Coordinate, Coordinate] | None = None
    """The goal's centre [x, y]. By default the field's bottom left corner."""
    random_goal: bool = False
    """Draw each episode's goal from the whole field."""
    sheep_area: Corners | None = None
    """Where sheep start: [left, top, right, bottom]. By default the top right quarter."""
    sheep_anywhere: bool = False
    """Start the sheep anywhere in the field."""
    dog_area: Corners | None = None
    """Where dogs start. By default the goal's disc, or the paper's bottom left quarter."""

    win_rule: Literal["all", "centre"] = "all"
    """What has to be in the goal's disc: all sheep, or the flock's centre."""
    terminate_on_win: bool = True
    """End an episode when it is won."""
    step_limit: int = Field(default=900, ge=1, lt=2**32)
    """Truncate an episode after this many steps."""
    progress_weight: RewardWeight = 0.1
    """The reward for each unit by which the sheep's mean distance to the goal falls."""
    win_weight: RewardWeight = 10.0
    """The reward for an episode's first winning step."""
    step_weight: RewardWeight = 0.0
    """The reward for every step. Make it negative to charge for time."""

    @model_validator(mode="after")
    def _apply_preset_and_check(self) -> Self:
        if self.preset == "paper":
            vars(self).update({k: v for k, v in _PAPER.items() if k not in self.model_fields_set})
        if self.neighbours is not None and max(bounds_of(self.neighbours)[1]) >= self.num_sheep:
            raise ValueError(f"neighbours must be below num_sheep, which is {self.num_sheep}")
        if self.goal and self.random_goal:
            raise ValueError("give a goal or random_goal, not both")
        if self.sheep_area and self.sheep_anywhere:
            raise ValueError("give a sheep_area or sheep_anywhere, not both")
        for name, area in (("sheep_area", self.sheep_area), ("dog_area", self.dog_area)):
            if area and (area[0] > area[2] or area[1] > area[3]):
                raise ValueError(f"{name} must be [left, top, right, bottom], not {list(area)}")
        return self

    @property
    def field(self) -> Corners:
        return (0, 0, self.field_size, self.field_size)

    @property
    def goal_start(self) -> Corners:
        """The rectangle that the goal is drawn from. A fixed goal's has no size."""
        if self.random_goal:
            return self.field
        corner = (0, self.field_size if self.preset == "paper" else self.field_size * 149 / 150)
        return (self.goal or corner) * 2

    @property
    def sheep_start(self) -> Corners:
        half = self.field_size / 2
        return self.field if self.sheep_anywhere else self.sheep_area or (half, 0, 2 * half, half)

    @property
    def dog_start(self) -> Corners | None:
        """None stands for the goal's disc."""
        half = self.field_size / 2
        return self.dog_area or ((0, half, half, 2 * half) if self.preset == "paper" else None)

    def bounds(self, name: str, worlds: int) -> tuple[list[float], list[float]]:
        """The bounds of one of the model's numbers, in a batch of this many worlds."""
        number = getattr(self, name)
        if isinstance(number, list) and len(number) != worlds:
            raise ValueError(
                f"{name} has {len(number)} values for {worlds} worlds. For a range, give a tuple "
                "in Python, or {low: ..., high: ...} in YAML and on the command line"
            )
        return bounds_of(self.num_sheep - 1 if number is None else number)

    def limits(self, name: str) -> tuple[float, float]:
        """The lowest and highest value that one of the model's numbers may take in this game."""
        if name == "neighbours":
            return min(1, self.num_sheep - 1), self.num_sheep - 1
        (within,) = type(self).model_fields[name].metadata
        return within.low, within.high

    def varies(self, name: str) -> bool:
        return isinstance(getattr(self, name), list | Range)

    def typical(self, name: str) -> float:
        """One value to stand for one of the model's numbers, where that varies."""
        low, high = bounds_of(getattr(self, name))
        return (sum(low) + sum(high)) / (2 * len(low))

    def for_worlds(self, worlds: slice, total: int) -> Self:
        """The same game for a part of a batch of `total` worlds."""
        for name in self.per_env_names:
            self.bounds(name, total)  # raises unless the list has `total` values
        return self.select_envs(range(total)[worlds])

    @property
    def per_env_names(self) -> list[str]:
        """The parameters that are lists, with one value for each environment."""
        return [name for name in NUMBER_NAMES if isinstance(getattr(self, name), list)]

    def select_envs(self, indices: Sequence[int]) -> Self:
        """Returns the config of a batch of the environments at `indices`, which may repeat."""
        lists = {name: getattr(self, name) for name in self.per_env_names}
        return self.replace(**{name: [each[i] for i in indices] for name, each in lists.items()})
