from __future__ import annotations
import collections.abc
import numpy
import numpy.typing
import typing
__all__: list[str] = ['FIELD_LIMIT', 'MAX_DOGS', 'MAX_PIXELS', 'MAX_SHEEP', 'SURVEY_DIRECTIONS', 'SURVEY_MATES', 'SURVEY_VECTORS', 'Simulator', 'dog_views', 'images', 'number_names', 'steer', 'survey']
class Simulator:
    def __init__(self, *, worlds: typing.SupportsInt | typing.SupportsIndex, num_sheep: typing.SupportsInt | typing.SupportsIndex, num_dogs: typing.SupportsInt | typing.SupportsIndex, numbers: collections.abc.Mapping[str, tuple[collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex]]], walls: collections.abc.Sequence[typing.Annotated[collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], "FixedSize(4)"]], discs: collections.abc.Sequence[typing.Annotated[collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], "FixedSize(3)"]], fence: typing.Annotated[collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], "FixedSize(4)"] | None, sheep_area: typing.Annotated[collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], "FixedSize(4)"], goal_area: typing.Annotated[collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], "FixedSize(4)"], dog_area: typing.Annotated[collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], "FixedSize(4)"] | None, win_by_centre: bool, terminate_on_win: bool, step_limit: typing.SupportsInt | typing.SupportsIndex, progress_weight: typing.SupportsFloat | typing.SupportsIndex, win_weight: typing.SupportsFloat | typing.SupportsIndex, step_weight: typing.SupportsFloat | typing.SupportsIndex, autoreset: str, threads: typing.SupportsInt | typing.SupportsIndex, seed: typing.SupportsInt | typing.SupportsIndex) -> None:
        ...
    def get_records(self, worlds: typing.Annotated[numpy.typing.ArrayLike, numpy.int64]) -> numpy.typing.NDArray[numpy.float32]:
        ...
    def observe(self) -> tuple[numpy.typing.NDArray[numpy.float32], numpy.typing.NDArray[numpy.bool_], numpy.typing.NDArray[numpy.bool_]]:
        """
        Returns observations, won and first.
        """
    def reset(self, chosen: typing.Annotated[numpy.typing.ArrayLike, numpy.bool_] | None, seeded: typing.Annotated[numpy.typing.ArrayLike, numpy.bool_] | None, seeds: typing.Annotated[numpy.typing.ArrayLike, numpy.uint64] | None, dogs: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None = None, sheep: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None = None, goal: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None = None) -> None:
        ...
    def set_records(self, worlds: typing.Annotated[numpy.typing.ArrayLike, numpy.int64], records: typing.Annotated[numpy.typing.ArrayLike, numpy.float32]) -> None:
        ...
    def step(self, actions: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], out: numpy.typing.NDArray[numpy.float32] | None = None, final_out: numpy.typing.NDArray[numpy.float32] | None = None) -> tuple[numpy.typing.NDArray[numpy.float32], numpy.typing.NDArray[numpy.float32], numpy.typing.NDArray[numpy.bool_], numpy.typing.NDArray[numpy.bool_], numpy.typing.NDArray[numpy.bool_], numpy.typing.NDArray[numpy.bool_]]:
        """
        Returns observations, rewards, terminated, truncated, won and first.
        """
    @property
    def ready(self) -> bool:
        ...
def dog_views(observations: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], num_dogs: typing.SupportsInt | typing.SupportsIndex, radius: typing.SupportsFloat | typing.SupportsIndex, sheep: typing.SupportsInt | typing.SupportsIndex, dogs: typing.SupportsInt | typing.SupportsIndex, threads: typing.SupportsInt | typing.SupportsIndex) -> numpy.typing.NDArray[numpy.float32]:
    ...
def images(observations: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], num_dogs: typing.SupportsInt | typing.SupportsIndex, background: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8], corner: typing.SupportsFloat | typing.SupportsIndex, side: typing.SupportsFloat | typing.SupportsIndex, goal_radius: typing.SupportsFloat | typing.SupportsIndex, threads: typing.SupportsInt | typing.SupportsIndex) -> numpy.typing.NDArray[numpy.uint8]:
    ...
def number_names() -> list[str]:
    ...
def steer(observations: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], keys: typing.Annotated[numpy.typing.ArrayLike, numpy.uint64], ages: typing.Annotated[numpy.typing.ArrayLike, numpy.uint32], num_dogs: typing.SupportsInt | typing.SupportsIndex, expert: bool, noise: typing.SupportsFloat | typing.SupportsIndex, alarm_radius: typing.SupportsFloat | typing.SupportsIndex, repulsion_radius: typing.SupportsFloat | typing.SupportsIndex, dog_speed: typing.SupportsFloat | typing.SupportsIndex, threads: typing.SupportsInt | typing.SupportsIndex) -> numpy.typing.NDArray[numpy.float32]:
    ...
def survey(observations: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], num_dogs: typing.SupportsInt | typing.SupportsIndex, mates_seen: typing.SupportsInt | typing.SupportsIndex, threads: typing.SupportsInt | typing.SupportsIndex) -> numpy.typing.NDArray[numpy.float32]:
    ...
FIELD_LIMIT: float = 1000000.0
MAX_DOGS: int = 1000
MAX_PIXELS: int = 1024
MAX_SHEEP: int = 10000000
SURVEY_DIRECTIONS: int = 8
SURVEY_MATES: int = 3
SURVEY_VECTORS: int = 24
