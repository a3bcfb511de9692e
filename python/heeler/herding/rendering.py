"""Draws a simulator's worlds for Gymnasium's render modes."""

from heeler.envs import State
from heeler.herding.config import HerdingConfig
from heeler.media.rendering import Draw, Picture, render_metadata

RENDER_METADATA = render_metadata(30)


def new_painter(config: HerdingConfig) -> Draw:
    from heeler.herding.drawing import Painter

    painter = Painter(config)

    def draw(state: State) -> Picture:
        return painter.paint(
            state["dogs"],
            state["sheep"],
            state["goal"],
            int(state["steps"]),
            goal_radius=float(state["goal_radius"]),
            alarm_radius=float(state["alarm_radius"]),
        )

    return draw
