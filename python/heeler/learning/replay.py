"""Diffusion Policy's replay buffer: a zarr group with all episodes' steps end to end."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heeler.extras import needs_extra
from heeler.files import decoding
from heeler.learning.zarr_arrays import (
    HAS_EVERY_CHUNK,
    ArrayInfo,
    list_arrays,
    make_missing_chunk_error,
    read_rows,
)
from heeler.locks import lock_scope
from heeler.runs import PathLike, check_unused, whole
from heeler.settings import unknown

ENDS = "episode_ends"
MAX_BYTES = 2**36
CHUNK_BYTES = 2**21
# Above SMALL_BYTES, an array may unpack to this many times its files' size.
SMALL_BYTES, MAX_PACKING = 2**28, 2**14

Arrays = dict[str, NDArray[Any]]


def is_replay(path: PathLike) -> bool:
    if Path(path).is_dir():
        return any(Path(path, mark).exists() for mark in (".zgroup", "zarr.json"))
    return Path(path).suffix.lower() in (".zarr", ".zip")


@dataclass(frozen=True)
class Replay:
    """`data` lists the arrays [steps, ...]. Each is opened only when it is read."""

    path: Path
    store: Any
    data: dict[str, ArrayInfo]
    episodes: list[slice]
    notes: dict[str, Any]

    def read(
        self, key: str, steps: slice | None = None, check_plausibility: bool = True
    ) -> NDArray[Any]:
        """Reads the rows `steps` of an array, or all. `check_plausibility` is as in `read_rows`."""
        array = self._open_array(key)
        if array.dtype.kind not in "biuf" or array.shape[:1] != (self.episodes[-1].stop,):
            raise ValueError(
                f"{self.path}: data/{key} is {array.dtype} {array.shape}, not numbers for each of "
                f"the {self.episodes[-1].stop} steps that meta/{ENDS} counts"
            )
        values = _unpacked(self.path, array, steps or slice(None), check_plausibility)
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            row = np.argwhere(~finite)[0, 0] + (steps.start if steps else 0)
            raise ValueError(f"{self.path}: row {row} of data/{key} is NaN or infinite")
        return values

    def check_chunks(self, key: str) -> None:
        """Raises `ValueError` if any chunk is absent, for an array that cannot be all zeros."""
        array = self._open_array(key)
        with _reading(self.path):
            may_omit_chunks = array.attrs.get(HAS_EVERY_CHUNK) is False
            if not may_omit_chunks and array.nchunks_initialized < array.nchunks:
                raise make_missing_chunk_error(array)

    def _open_array(self, key: str) -> Any:
        import zarr

        if key not in self.data:
            raise ValueError(f"{self.path}: {unknown('array', key, self.data)}")
        if not self.data[key].shape:
            raise ValueError(
                f"{self.path}: unknown array {key!r}: data/{key} is a scalar, or its .zarray or "
                "zarr.json file is missing"
            )
        with decoding(f"{self.path}: cannot open data/{key}"):
            return zarr.open_array(self.store, path=self.data[key].path, mode="r")


def _reading(path: Path) -> contextlib.AbstractContextManager[None]:
    return decoding(f"{path} is damaged, or not a replay buffer with data/ and meta/{ENDS}")


def _unpacked(
    path: Path, array: Any, steps: slice, check_plausibility: bool = True
) -> NDArray[Any]:
    with _reading(path):
        share = len(range(array.shape[0])[steps]) / max(array.shape[0], 1)
        size = share * array.nbytes
        if size <= MAX_BYTES:
            # A chunk takes time however small it is, and has a byte at least if it is stored.
            work = max(size, share * array.nchunks * MAX_PACKING)
            if work > SMALL_BYTES and work > MAX_PACKING * array.nbytes_stored():
                raise ValueError(f"{array.path} has too few bytes for its shape {array.shape}")
            return read_rows(array, steps, check_plausibility)
    raise ValueError(f"{path}: {array.path} is over the limit of {MAX_BYTES:,} bytes")


def open_replay(path: PathLike) -> Replay:
    """A folder, or a zip file of one's contents."""
    with needs_extra("zarr", "a replay buffer"):
        import zarr

    if not (file := Path(path)).exists():
        raise ValueError(f"{file} is missing")
    if not is_replay(file):
        raise ValueError(f"{file} is not a replay buffer: it has no .zgroup file")
    with _reading(file):
        store = zarr.storage.ZipStore(file) if file.is_file() else zarr.storage.LocalStore(file)
        group: Any = zarr.open_group(store, mode="r", use_consolidated=False)
        data, ends = list_arrays(file, "data"), group["meta"][ENDS]
        notes = dict(group.attrs)
    ends = _unpacked(file, ends, slice(None))
    if ends.ndim != 1 or ends.dtype.kind not in "iu" or not ends.size:
        raise ValueError(f"{file}: meta/{ENDS} must list a whole number for each episode")
    if ends[0] <= 0 or (ends[1:] <= ends[:-1]).any():
        raise ValueError(f"{file}: meta/{ENDS} must rise, as it counts the steps so far")
    episodes = list(itertools.starmap(slice, itertools.pairwise([0, *ends.tolist()])))
    return Replay(file, group.store, data, episodes, notes)


def load_replay(
    path: PathLike, observations: Sequence[str] | str | None = None, actions: str = "action"
) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """Episodes for `train_diffusion`.

    `observations` names arrays, which are flattened and joined in that order, or one array of
    images. By default it is all but the actions and the images, in the order of their names.
    """
    replay = open_replay(path)
    keys = observation_keys(replay, observations, actions)
    arrays, done = [replay.read(key) for key in keys], replay.read(actions)
    if any(array.ndim == 4 for array in arrays):
        if len(keys) > 1:
            raise ValueError(f"observe one array of images or several of numbers, not {keys}")
        seen = arrays[0]
    else:
        seen = np.hstack([array.reshape(len(done), -1) for array in arrays])
    return [(seen[steps], done.reshape(len(done), -1)[steps]) for steps in replay.episodes]


def observation_keys(
    replay: Replay, observations: Sequence[str] | str | None, actions: str = "action"
) -> list[str]:
    if observations:
        return [observations] if isinstance(observations, str) else list(observations)
    if not (others := [key for key in replay.data if key != actions]):
        raise ValueError(f"{replay.path} has no observations under data/")
    numeric_keys = [key for key in others if len(replay.data[key].shape) < 4]
    if not numeric_keys and len(others) > 1:
        raise ValueError(
            f"{replay.path} has several arrays of images, {others}: select one with observations= "
            "or --observe"
        )
    return numeric_keys or others


@lock_scope()
def save_replay(
    path: PathLike, episodes: Iterable[Mapping[str, NDArray[Any]]], notes: Mapping[str, Any] = {}
) -> None:
    """Writes zarr's format 2. Episodes have arrays [T, ...] that differ only in T."""
    with needs_extra("zarr", "a replay buffer"):
        import zarr

    check_unused(path)
    with whole(Path(path)) as partial:
        group = zarr.open_group(partial, mode="w-", zarr_format=2, attributes=dict(notes))
        data, stored, lengths = group.create_group("data"), {}, []
        for batch in _batches(episodes):
            lengths += [len(next(iter(episode.values()))) for episode in batch]
            for key in batch[0]:
                rows = np.concatenate([episode[key] for episode in batch])
                if key not in stored:
                    chunk = (max(1, CHUNK_BYTES // rows[:1].nbytes), *rows.shape[1:])
                    stored[key] = data.create_array(
                        key,
                        shape=(0, *rows.shape[1:]),
                        dtype=rows.dtype,
                        chunks=chunk,
                        config={"write_empty_chunks": True},
                        attributes={HAS_EVERY_CHUNK: True},
                    )
                stored[key].append(rows)
        group.create_group("meta").create_array(ENDS, data=np.cumsum(lengths, dtype=np.int64))


def _batches(
    episodes: Iterable[Mapping[str, NDArray[Any]]],
) -> Iterator[list[Mapping[str, NDArray[Any]]]]:
    """Each append rewrites a chunk, so many short episodes are written at once."""
    batch, size = [], 0
    for episode in episodes:
        batch.append(episode)
        if (size := size + sum(array.nbytes for array in episode.values())) > 16 * CHUNK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
