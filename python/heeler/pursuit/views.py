"""How far each role sees."""

from typing import Annotated

from pydantic import AfterValidator, Field

from heeler._core import pursuit as core
from heeler.settings import Settings


def _odd(width: int) -> int:
    if width % 2 == 0:
        raise ValueError(
            f"a view's width must be odd, so that the drone is in its middle: not {width}"
        )
    return width


Depth = Annotated[int, Field(ge=1, le=2 * core.MAX_SIDE + 1)]
Width = Annotated[Depth, AfterValidator(_odd)]


class Views(Settings):
    scout_view: Width = 9
    """The side of the square around the scout, in cells."""
    interceptor_view: tuple[Width, Depth] = (5, 5)
    """The width and depth of the box ahead of the interceptor, its own row included."""
    evader_view: tuple[Width, Depth] = (7, 7)
    """The width and depth of the box ahead of the evader."""

    @property
    def sizes(self) -> list[int]:
        return [self.scout_view, *self.interceptor_view, *self.evader_view]
