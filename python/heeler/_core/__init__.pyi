"""
The C++ core. It is private: use the classes of each domain.
"""
from __future__ import annotations
import collections.abc
import numpy
import numpy.typing
import typing
from . import herding
from . import learning
from . import pursuit
from . import planning
__all__: list[str] = ['MAX_THREADS', 'available_threads', 'csv_rows', 'current_isa', 'draw_choices', 'episode_keys', 'herding', 'learning', 'normal_noise', 'planning', 'pursuit', 'supported_isas', 'use_isa']
def available_threads() -> int:
    ...
def csv_rows(table: typing.Annotated[numpy.typing.ArrayLike, numpy.float32]) -> bytes:
    ...
def current_isa() -> str:
    ...
def draw_choices(logits: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], sizes: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], keys: typing.Annotated[numpy.typing.ArrayLike, numpy.uint64], counters: typing.Annotated[numpy.typing.ArrayLike, numpy.uint32]) -> numpy.typing.NDArray[numpy.int64]:
    ...
def episode_keys(seed: typing.SupportsInt | typing.SupportsIndex, worlds: typing.Annotated[numpy.typing.ArrayLike, numpy.int64], observations: typing.Annotated[numpy.typing.ArrayLike, numpy.float32]) -> numpy.typing.NDArray[numpy.uint64]:
    ...
def normal_noise(keys: typing.Annotated[numpy.typing.ArrayLike, numpy.uint64], counters: typing.Annotated[numpy.typing.ArrayLike, numpy.uint32], width: typing.SupportsInt | typing.SupportsIndex) -> numpy.typing.NDArray[numpy.float32]:
    ...
def supported_isas() -> list[str]:
    ...
def use_isa(name: str) -> None:
    """
    Applies to the simulators that are made from now on.
    """
MAX_THREADS: int = 256
