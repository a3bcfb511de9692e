"""Detects observations from a map that a policy was not configured for."""

from collections.abc import Sequence

import numpy as np

from heeler.envs import Floats
from heeler.pursuit.city import BUILDING, CANOPY, OPEN, City
from heeler.pursuit.layouts import MOVES, Side, fields

# The (row, column) offsets of the first 12 values of the `around` observation.
_OFFSETS = np.array(MOVES[1:])


def check_observed_map(observations: Floats, side: Side, cities: Sequence[City]) -> None:
    """Compares the terrain around the drone in each episode's first observation with the map.

    Args:
        observations: Float32 [batch, 128]. Rows from after an episode's first step are skipped.
        side: The side that made the observations.
        cities: The maps of the policy's config, in order.

    Raises:
        ValueError: If an observation cannot come from its map in `cities`.
    """
    batch = fields(observations, side)
    batch = batch[(batch["clock"][:, 0] == -1) & (batch["clock"][:, 1] == 1)]
    role = "interceptor" if side == "team" else "evader"
    fractions = (
        np.column_stack([batch[f"{role}_row"][:, 0], batch[f"{role}_column"][:, 0]]) / 2 + 0.5
    )
    map_indices = np.rint(batch["map"] * len(cities)).clip(0, len(cities) - 1).astype(np.intp)
    for map_index in np.unique(map_indices):
        city, selected = cities[map_index], map_indices == map_index
        last_cell = np.subtract(city.shape, 1)
        cells = np.rint(fractions[selected] * last_cell).astype(np.intp)[:, None] + _OFFSETS
        inside = ((cells >= 0) & (cells <= last_cell)).all(axis=2)
        terrain = city.terrain[tuple(cells.clip(0, last_cell).transpose(2, 0, 1))]
        passable = (
            (terrain == OPEN) | (terrain == CANOPY) if side == "team" else terrain != BUILDING
        )
        if ((batch["around"][selected, : len(_OFFSETS)] > 0) != (inside & passable)).any():
            raise ValueError(
                f"the observations do not come from {city.name}, which the policy was loaded for: "
                f"pass the environment's config, map or run to load_{side}"
            )
