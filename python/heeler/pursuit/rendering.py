"""Draws games for Gymnasium's and PettingZoo's render modes."""

from functools import partial

from heeler.media.rendering import Draw, Renderer, render_metadata
from heeler.pursuit.config import PursuitConfig

RENDER_METADATA = render_metadata(5)


def new_renderer(config: PursuitConfig, mode: str | None) -> Renderer:
    return Renderer(partial(_new_painter, config), mode, RENDER_METADATA)


def _new_painter(config: PursuitConfig) -> Draw:
    from heeler.pursuit.drawing import Painter

    return Painter(config).paint
