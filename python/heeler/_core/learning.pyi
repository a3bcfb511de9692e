from __future__ import annotations
import collections.abc
import numpy
import numpy.typing
import typing
__all__: list[str] = ['PANEL', 'Recurrent']
class Recurrent:
    def __init__(self, panels: typing.Annotated[collections.abc.Sequence[typing.Annotated[numpy.typing.ArrayLike, numpy.float32]], "FixedSize(4)"]) -> None:
        ...
    def step(self, observations: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], memory: numpy.typing.NDArray[numpy.float32], offset: typing.SupportsInt | typing.SupportsIndex, threads: typing.SupportsInt | typing.SupportsIndex) -> numpy.typing.NDArray[numpy.float32]:
        ...
PANEL: int = 32
