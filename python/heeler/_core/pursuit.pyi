from __future__ import annotations
import collections.abc
import numpy
import numpy.typing
import typing
__all__: list[str] = ['CLOUD_WORDS', 'City', 'MAX_SIDE', 'Model', 'OBSERVATION_WIDTH', 'Simulator', 'moves', 'shortest_moves', 'tracking_moves']
class City:
    def __init__(self, terrain: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8]) -> None:
        ...
    def regions(self) -> numpy.typing.NDArray[numpy.int32]:
        ...
    def visible(self, role: typing.SupportsInt | typing.SupportsIndex, row: typing.SupportsInt | typing.SupportsIndex, column: typing.SupportsInt | typing.SupportsIndex, facing: typing.SupportsInt | typing.SupportsIndex, views: typing.Annotated[collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], "FixedSize(5)"]) -> numpy.typing.NDArray[numpy.bool_]:
        ...
class Model:
    def __init__(self, *, arenas: collections.abc.Sequence[tuple[City, typing.Annotated[numpy.typing.ArrayLike, numpy.int16], typing.Annotated[numpy.typing.ArrayLike, numpy.int16], typing.SupportsInt | typing.SupportsIndex]], views: typing.Annotated[collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex], "FixedSize(5)"], capture_range: typing.SupportsInt | typing.SupportsIndex, terminate_on_win: bool, win_weight: typing.SupportsFloat | typing.SupportsIndex, loss_weight: typing.SupportsFloat | typing.SupportsIndex, draw_weight: typing.SupportsFloat | typing.SupportsIndex, sight_weight: typing.SupportsFloat | typing.SupportsIndex, progress_weight: typing.SupportsFloat | typing.SupportsIndex, step_weight: typing.SupportsFloat | typing.SupportsIndex, threads: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
class Simulator:
    def __init__(self, model: Model, worlds: typing.SupportsInt | typing.SupportsIndex, autoreset: str, threads: typing.SupportsInt | typing.SupportsIndex, seed: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def arrive(self, places: typing.Annotated[numpy.typing.ArrayLike, numpy.float64], facings: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8]) -> None:
        ...
    def clocks(self, team: bool) -> tuple[numpy.typing.NDArray[numpy.uint64], numpy.typing.NDArray[numpy.uint32]]:
        """
        Returns a side's random keys, and the steps played.
        """
    def get_games(self, worlds: typing.Annotated[numpy.typing.ArrayLike, numpy.int64]) -> numpy.typing.NDArray[numpy.uint8]:
        ...
    def observe(self, team_out: numpy.typing.NDArray[numpy.float32] | None, evader_out: numpy.typing.NDArray[numpy.float32] | None) -> numpy.typing.NDArray[numpy.bool_]:
        """
        Returns the flags, as step does.
        """
    def reset(self, chosen: typing.Annotated[numpy.typing.ArrayLike, numpy.bool_] | None, seeded: typing.Annotated[numpy.typing.ArrayLike, numpy.bool_] | None, seeds: typing.Annotated[numpy.typing.ArrayLike, numpy.uint64] | None, scout: typing.Annotated[numpy.typing.ArrayLike, numpy.int16] | None = None, interceptor: typing.Annotated[numpy.typing.ArrayLike, numpy.int16] | None = None, evader: typing.Annotated[numpy.typing.ArrayLike, numpy.int16] | None = None, goal: typing.Annotated[numpy.typing.ArrayLike, numpy.int16] | None = None) -> None:
        ...
    def set_games(self, worlds: typing.Annotated[numpy.typing.ArrayLike, numpy.int64], bytes: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8]) -> None:
        ...
    def step(self, team: typing.Annotated[numpy.typing.ArrayLike, numpy.int64], evader: typing.Annotated[numpy.typing.ArrayLike, numpy.int64] | None, team_out: numpy.typing.NDArray[numpy.float32] | None, evader_out: numpy.typing.NDArray[numpy.float32] | None, team_final: numpy.typing.NDArray[numpy.float32] | None, evader_final: numpy.typing.NDArray[numpy.float32] | None) -> tuple[numpy.typing.NDArray[numpy.float32], numpy.typing.NDArray[numpy.bool_]]:
        """
        Returns each side's rewards; and terminated, truncated, captured, escaped and first.
        """
    @property
    def ready(self) -> bool:
        ...
def moves() -> list[tuple[int, int]]:
    ...
def shortest_moves(observations: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], keys: typing.Annotated[numpy.typing.ArrayLike, numpy.uint64], steps: typing.Annotated[numpy.typing.ArrayLike, numpy.uint32]) -> numpy.typing.NDArray[numpy.int64]:
    ...
def tracking_moves(model: Model, observations: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], keys: typing.Annotated[numpy.typing.ArrayLike, numpy.uint64], steps: typing.Annotated[numpy.typing.ArrayLike, numpy.uint32], memory: numpy.typing.NDArray[numpy.float32], threads: typing.SupportsInt | typing.SupportsIndex) -> numpy.typing.NDArray[numpy.int64]:
    ...
CLOUD_WORDS: int = 256
MAX_SIDE: int = 1024
OBSERVATION_WIDTH: int = 128
