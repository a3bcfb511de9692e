"""Gymnasium's render modes for a batch of worlds. Nothing is loaded until a frame is drawn."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from heeler.envs import State
from heeler.settings import unknown

if TYPE_CHECKING:
    from heeler.media.window import Window

Picture = NDArray[np.uint8]  # [rows, columns, 3], RGB
Draw = Callable[[State], Picture]  # one world, frame after frame

WORLDS_IN_WINDOW = 3
MAX_PICTURES = 1024


def render_metadata(frames_per_second: int) -> dict[str, Any]:
    return {"render_modes": ["human", "rgb_array"], "render_fps": frames_per_second}


class Renderer:
    def __init__(
        self, new_painter: Callable[[], Draw], mode: str | None, metadata: dict[str, Any]
    ) -> None:
        if mode is not None and mode not in metadata["render_modes"]:
            raise unknown("render_mode", mode, metadata["render_modes"])
        self._new_painter = new_painter
        self._mode = mode
        self._metadata = metadata
        self._painters: list[Draw] = []
        self._window: Window | None = None

    def render(
        self, count: int, get_state: Callable[[ArrayLike], State]
    ) -> tuple[Picture, ...] | None:
        if self._mode is None:
            gymnasium.logger.warn("render() draws nothing, as no render_mode was given")
            return None
        from heeler.media.window import Window

        if self._mode == "human":
            count = min(count, WORLDS_IN_WINDOW)
        if count > MAX_PICTURES:
            raise ValueError(f"render() draws up to {MAX_PICTURES:,} worlds, not {count:,}")
        self._painters = self._painters or [self._new_painter() for _ in range(count)]
        states = get_state(np.arange(count))
        pictures = tuple(draw(state) for draw, state in zip(self._painters, states, strict=True))
        if self._mode == "rgb_array":
            return pictures
        self._window = self._window or Window("heeler", self._metadata["render_fps"])
        self._window.show(np.hstack(pictures))
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self._new_painter, self._mode, self._metadata)
