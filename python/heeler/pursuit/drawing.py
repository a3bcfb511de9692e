"""Draws a game: all of it, or only what one side knows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heeler.envs import State
from heeler.media.canvas import Canvas
from heeler.media.rendering import Picture
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.games import SIDE_OF
from heeler.pursuit.layouts import CAPTURED, ESCAPED, FACINGS, MOVES, OVER, ROLES, Side

Point = NDArray[np.float64]  # x and y, in cells

BACKGROUND, INK, FAINT = "#ffffff", "#22262c", "#dfe3e8"
TERRAIN = {
    "open": "#f1efe8",
    "building": "#3a3f47",
    "canopy": "#6fae6a",
    "undergrowth": "#c9c36b",
    "roofed": "#a8907e",
}
DRONES = {"scout": "#1f77d4", "interceptor": "#8e3fc0", "evader": "#e03a2a"}
VIEW_TINT, FOG = 0.22, 0.28
CHEQUER = 0.975  # the shade of every other cell, so that cells can be counted
# A person's view follows their drone in a city that is larger than this.
MOST_CELLS_FOR_A_SIDE = 41
# The picture is this many times as wide as the map, which leaves room above it and beside it.
FRAME = 1.3


def rgb(colours: Sequence[str]) -> NDArray[np.float32]:
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.float32)


def result_of(state: State) -> str | None:
    status = int(state["status"])
    if status & (CAPTURED | ESCAPED):
        return "captured" if status & CAPTURED else "escaped"
    return "drawn" if status & OVER else None


class Painter:
    """It remembers the trails, so give it a game's states in order."""

    def __init__(self, config: PursuitConfig, pixels: int = 640) -> None:
        self._config, self._canvas = config, Canvas(pixels)
        self._key = -1
        self._trail: dict[int, dict[str, Point]] = {}

    def paint(
        self,
        state: State,
        title: str = "",
        chances: Sequence[float] = (),
        side: Side | None = None,
        hint: str = "",
    ) -> Picture:
        """With `side`, the other side shows only where it was last seen. `chances` are the
        classifier's."""
        step, canvas = int(state["steps"]), self._canvas
        if int(state["key"]) != self._key:
            self._key, self._trail = int(state["key"]), {}
        self._trail = {t: places for t, places in self._trail.items() if t < step}
        self._trail[step] = {role: _point(state[role]) for role in ROLES}
        shown = [role for role in ROLES if side in (None, SIDE_OF[role])]

        colours = self._colours(state, shown, foggy=side is not None)
        corner, shape = np.zeros(2, int), np.array(colours.shape[:2])
        if side is not None:
            whole, shape = shape, np.minimum(shape, MOST_CELLS_FOR_A_SIDE)
            corner = np.clip(state[shown[-1]] - shape // 2, 0, whole - shape)
        span = int(shape.max())
        origin, unit = corner[::-1], span / 25  # a unit is a cell of the shipped city
        canvas.begin(BACKGROUND, origin - np.array([0.6, 3.4]) * unit, FRAME * span)
        canvas.tiles(
            colours[corner[0] : corner[0] + shape[0], corner[1] : corner[1] + shape[1]], origin
        )

        def inside(point: Point) -> Point:
            """What is beyond the part in view shows at its edge."""
            return np.clip(point, origin + 0.5, origin + shape[::-1] - 0.5)

        size = max(0.42, 0.3 * unit)
        if "evader" in shown:
            canvas.discs(DRONES["evader"], inside(_point(state["goal"])), size, outline=3)
        for role in shown:
            canvas.line(DRONES[role], [inside(each[role]) for each in self._trail.values()], 2)
        for role, colour in DRONES.items():
            track = state[f"{role}_track"]
            if role in shown:
                facing = 0 if role == "scout" else int(state[f"{role}_facing"])
                self._drone(colour, inside(_point(state[role])), size, facing)
            elif track["count"] and track["last_step"] == step:
                self._drone(colour, inside(_point(track["last"])), size, 0)
            elif track["count"]:
                canvas.discs(colour, inside(_point(track["last"])), size / 2, outline=1.5)

        self._legend(origin + np.array([25.6, 0.5]) * unit, unit, chances)
        canvas.label(INK, hint, origin + np.array([0, 26.8]) * unit, 1.15 * unit)
        result = result_of(state)
        return canvas.finish(INK, title, f"{result} at step {step}" if result else f"step {step}")

    def _colours(self, state: State, shown: list[str], foggy: bool) -> Picture:
        city = self._config.cities[state["map"]]
        colours = rgb(list(TERRAIN.values()))[city.terrain]
        colours[::2, ::2] *= CHEQUER
        colours[1::2, 1::2] *= CHEQUER
        unseen = np.ones(city.shape, np.bool_)
        for role in shown:
            facing = None if role == "scout" else FACINGS[state[f"{role}_facing"] - 1]
            view = city.visible(role, state[role], facing, self._config)
            colours[view] += VIEW_TINT * (rgb([DRONES[role]]) - colours[view])
            unseen &= ~view
        if foggy:
            colours[unseen] *= 1 - FOG
        return colours.astype(np.uint8)

    def _drone(self, colour: str, centre: Point, size: float, facing: int) -> None:
        """A disc, or an arrowhead if it has a facing."""
        ahead = np.array(MOVES[facing][::-1]) * size
        aside = np.array([-ahead[1], ahead[0]])
        for paint, scale in ((BACKGROUND, 1.3), (colour, 1)):
            if facing:
                corners = np.array([1.15 * ahead, aside - ahead, -ahead / 2, -aside - ahead])
                self._canvas.polygons(paint, [centre + scale * corners])
            else:
                self._canvas.discs(paint, centre, 0.85 * size * scale)

    def _legend(self, corner: Point, unit: float, chances: Sequence[float]) -> None:
        canvas = self._canvas

        def at(x: float, y: float) -> Point:
            return np.array([corner[0] + unit * x, corner[1] + unit * y])

        def bar(colour: str, y: float, length: float) -> None:
            canvas.polygons(
                colour, [[at(0, y - 0.4), at(length, y - 0.4), at(length, y + 0.4), at(0, y + 0.4)]]
            )

        for row, (name, colour) in enumerate((DRONES | {"goal": DRONES["evader"]}).items()):
            canvas.discs(colour, at(0.4, 1.2 * row), 0.4 * unit, outline=3 * (name == "goal"))
            canvas.label(INK, name, at(1.1, 1.2 * row), 1.05 * unit)
        for row, (name, colour) in enumerate(list(TERRAIN.items())[1:]):
            bar(colour, 5.6 + 1.2 * row, 0.8)
            canvas.label(INK, name, at(1.1, 5.6 + 1.2 * row), 1.05 * unit)
        if len(chances):
            canvas.label(INK, f"guess: level {np.argmax(chances)}", at(0, 11.6), 1.15 * unit)
        for level, chance in enumerate(chances[:6]):
            canvas.label(INK, f"level {level}: {chance:.0%}", at(0, 13 + 2.1 * level), 1.05 * unit)
            bar(FAINT, 13.9 + 2.1 * level, 5.6)
            bar(DRONES["evader"], 13.9 + 2.1 * level, 5.6 * chance)


def _point(cell: Any) -> Point:
    """The x and y of a cell's centre."""
    return np.array([cell[1] + 0.5, cell[0] + 0.5])
