"""A number of the flock model: one value, a value for each world, or a range."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydantic
from pydantic_core import core_schema


@dataclass(frozen=True)
class Range:
    """Drawn uniformly at each reset, for each world. A tuple `(low, high)` means the same."""

    low: float
    high: float


Number = float | Range | list[float]


def bounds_of(number: Number) -> tuple[list[float], list[float]]:
    """The lowest and highest values: one of each, or one of each for every world."""
    if isinstance(number, Range):
        return [number.low], [number.high]
    values = number if isinstance(number, list) else [number]
    return values, values


@dataclass(frozen=True)
class Within:
    """Annotates a `Number` field with the values that it may take."""

    low: float
    high: float
    whole: bool = False

    def __get_pydantic_core_schema__(
        self, source: Any, handler: pydantic.GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self._number)

    def _number(self, given: Any) -> Number | None:
        if given is None and self.whole:
            return None
        if isinstance(given, Range):
            given = (given.low, given.high)
        elif isinstance(given, Mapping) and set(given) == {"low", "high"}:
            given = (given["low"], given["high"])
        values = self._values(given)
        if not isinstance(given, tuple):
            number: Number = values.tolist()
            return number
        if len(values) != 2 or values[0] > values[1]:
            raise ValueError(
                f"a range is (low, high), not {given!r:.60}; a list gives each world its own value"
            )
        return Range(*values.tolist())

    def _values(self, given: Any) -> np.ndarray[Any, Any]:
        try:
            values = np.asarray(given, np.float64)
        except (TypeError, ValueError, OverflowError):
            values = np.empty(0)
        if values.ndim > 1 or values.size == 0 or isinstance(given, bool):
            raise ValueError(
                "must be a number, a list with one for each world, or a range with a low and a "
                f"high, not {given!r:.60}"
            )
        allowed = (values >= self.low) & (values <= self.high)
        if self.whole:
            allowed &= values == np.round(values)
        if not allowed.all():
            kind = "a whole number " if self.whole else ""
            raise ValueError(
                f"must be {kind}from {self.low:,} to {self.high:,}, not {values[~allowed][0]:g}"
            )
        return values.astype(np.int64) if self.whole else values
