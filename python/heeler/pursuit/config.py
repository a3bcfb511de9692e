"""The options of the game."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from heeler._core import pursuit as core
from heeler.pursuit.city import City, is_rows, load_map
from heeler.pursuit.views import Views
from heeler.settings import unknown

MAX_MAPS = 10_000
STARTS = ("random", "fixed")

Index = Annotated[int, Field(ge=0, lt=core.MAX_SIDE)]
Cell = tuple[Index, Index]
Weight = Annotated[float, Field(ge=-1e9, le=1e9)]


class PursuitConfig(Views):
    """The game"""

    map: list[Path] | Any = Field(default="city", validate_default=True)
    """The shipped city, or a map file. With several, each game draws one."""
    allow_unseen_maps: bool = False
    """Let trained weights run on a map that they were not trained on, where they perform worse."""
    starts: Annotated[list[tuple[Cell, Cell]], Field(min_length=1)] | Literal["random", "fixed"] = (
        "random"
    )
    """The evader's start and goal: random, fixed, or a list of [[row, column], [row, column]]."""
    pursuer_starts: Annotated[list[Cell], Field(min_length=1)] | None = None
    """The cells where a pursuer can start. By default the 16 open ones nearest the centre."""
    capture_range: int = Field(default=1, ge=0, le=core.MAX_SIDE)
    """How many cells from the interceptor, diagonals included, the evader is captured."""
    step_limit: int | None = Field(default=None, ge=1, le=10**9)
    """The steps until a draw. By default four times the map's longer side."""
    terminate_on_win: bool = True
    """Whether a capture or an escape ends the game."""
    win_weight: Weight = 1.0
    """The winner's reward."""
    loss_weight: Weight = -1.0
    """The loser's reward, and the evader's for a draw."""
    draw_weight: Weight = 0.0
    """The team's reward for a draw."""
    sight_weight: Weight = 0.0
    """Paid to the team, and taken from the evader, for each step with the evader in view."""
    progress_weight: Weight = 0.0
    """Paid to the evader for each cell nearer its goal, and taken for each cell further."""
    step_weight: Weight = 0.0
    """Paid to both sides at each step."""

    @field_validator("map", mode="plain")
    @classmethod
    def _load(cls, given: Any) -> tuple[City, ...]:
        if isinstance(given, Sequence) and not isinstance(given, str) and not is_rows(given):
            if not 1 <= len(given) <= MAX_MAPS:
                raise ValueError(f"a list must have 1 to {MAX_MAPS:,} maps, not {len(given):,}")
            if isinstance(given[0], City | str | os.PathLike) or np.ndim(given[0]) == 2:
                return tuple(map(load_map, given))
        return (load_map(given),)

    @field_validator("starts", mode="wrap")
    @classmethod
    def _explained(cls, given: Any, check: ValidatorFunctionWrapHandler) -> Any:
        try:
            return check(given)
        except ValidationError:
            choices = (*STARTS, "a list of starts and goals, such as [[[0, 0], [24, 24]]]")
            raise unknown("set of starts", f"{given!s:.60}", choices) from None

    @property
    def cities(self) -> tuple[City, ...]:
        return cast(tuple[City, ...], self.map)

    def describe(self) -> dict[str, Any]:
        """The options that were set, as JSON, with the maps themselves in place of their paths."""
        maps = [{"name": Path(city.name).name, "text": city.text} for city in self.cities]
        # A run does not store allow_unseen_maps: each use of its weights must opt in again.
        excluded = {"map", "allow_unseen_maps"}
        return self.model_dump(mode="json", exclude=excluded, exclude_unset=True) | {"map": maps}

    def resumed(self, given: Self, free: Collection[str] = ()) -> Self:
        """Merges `given` into a run's config. `allow_unseen_maps` may differ from the run's."""
        return super().resumed(given, {*free, "allow_unseen_maps"})

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        return cls.of(description, map=[City.from_text(**each) for each in description["map"]])
