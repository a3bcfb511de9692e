"""Reads the arrays of a zarr group without trusting that their chunks are present and intact."""

import collections
import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HAS_EVERY_CHUNK = "has_every_chunk"  # an array attribute: whether its writer stored every chunk
# Data is sparse if at least this fraction of it equals the fill value.
SPARSE_FRACTION = 0.5
# A stored run of fill values with this fraction of a chunk's rows is comparable to a whole chunk.
COMPARABLE_RUN_FRACTION = 0.25

ChunkIndex = tuple[int, ...]


@dataclass(frozen=True)
class ArrayInfo:
    """The path of an array in its store, and its shape, which is empty if the metadata is lost."""

    path: str
    shape: tuple[int, ...]


def list_arrays(file: Path, group: str) -> dict[str, ArrayInfo]:
    """Lists the arrays under a group without loading their codecs, which zarr's listing requires.

    Args:
        file: The store: a directory or a zip file.
        group: The path of the group in the store.

    Returns:
        The arrays of the group and its subgroups, sorted by their paths relative to `group`.
    """

    def walk(directory: Path | zipfile.Path, path: str) -> Iterator[ArrayInfo]:
        children = {child.name: child for child in directory.iterdir()}
        metadata = children.get(".zarray") or children.get("zarr.json")
        content = json.loads(metadata.read_bytes()) if metadata else {}
        if "shape" in content:
            yield ArrayInfo(path, tuple(content["shape"]))
        elif metadata or ".zgroup" in children or path == group:
            for name, child in children.items():
                if child.is_dir() and not name.startswith("."):
                    yield from walk(child, f"{path}/{name}")
        elif any(re.fullmatch(r"c|\d[\d.]*", name) for name in children):
            yield ArrayInfo(path, ())

    if file.is_dir():
        arrays = list(walk(file / group, group))
    else:
        with zipfile.ZipFile(file) as archive:
            arrays = list(walk(zipfile.Path(archive, f"{group}/"), group))
    return dict(sorted((array.path.removeprefix(f"{group}/"), array) for array in arrays))


def make_missing_chunk_error(array: Any, chunk_key: str | None = None) -> ValueError:
    """Returns the error for an absent chunk, which explains how to declare omitted chunks."""
    message = f"a chunk of {array.path} is missing" + (f": {chunk_key}" if chunk_key else "")
    if HAS_EVERY_CHUNK not in array.attrs:
        message += (
            f". If its writer omitted it because all its values are {array.fill_value or 0}, set "
            f"the array's attribute {HAS_EVERY_CHUNK} to false: "
            f"zarr.open_array(BUFFER, path={array.path!r}).attrs[{HAS_EVERY_CHUNK!r}] = False"
        )
    return ValueError(message)


def read_rows(array: Any, rows: slice, check_plausibility: bool = True) -> NDArray[Any]:
    """Reads consecutive rows of a zarr array.

    Args:
        array: A zarr array with at least one axis.
        rows: The range on the first axis.
        check_plausibility: Whether to test absent chunks against the stored data, for an array
            without the attribute `has_every_chunk`.

    Returns:
        The values. An absent chunk reads as the fill value, as writers may omit such chunks.

    Raises:
        ValueError: If a chunk is truncated, or is absent where the fill value is implausible.
    """
    import zarr

    uses_blosc = not array.shards and any(
        "Blosc" in type(c).__name__ for c in array.compressors[-1:]
    )
    absent_keys: dict[ChunkIndex, str] = {}

    class CheckedStore(zarr.storage.WrapperStore[Any]):
        async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
            chunk = await super().get(key, prototype, byte_range)
            if chunk is None:
                absent_keys[tuple(map(int, re.findall(r"\d+", key[len(array.path) :])))] = key
            # Blosc trusts the length in a chunk's header, and crashes on a truncated chunk.
            elif uses_blosc and len(chunk) < max(
                16, int.from_bytes(chunk[12:16].to_bytes(), "little")
            ):
                raise ValueError(f"{key} is cut off")
            return chunk

    store_path = zarr.storage.StorePath(CheckedStore(array.store), array.path)
    values = np.asarray(zarr.Array(zarr.AsyncArray(array.metadata, store_path))[rows])
    absent_chunks, has_every_chunk = sorted(absent_keys), array.attrs.get(HAS_EVERY_CHUNK)
    if absent_chunks and has_every_chunk:
        raise make_missing_chunk_error(array, absent_keys[absent_chunks[0]])
    if absent_chunks and has_every_chunk is None and check_plausibility:
        lost_chunk = _find_lost_chunk(array, values, rows.start or 0, absent_chunks)
        if lost_chunk is not None:
            raise make_missing_chunk_error(array, absent_keys[lost_chunk])
    return values


def _find_lost_chunk(
    array: Any, values: NDArray[Any], first_row: int, absent_chunks: list[ChunkIndex]
) -> ChunkIndex | None:
    """Returns an absent chunk whose fill values have no counterpart in the stored data."""
    fill_value = array.fill_value or 0
    if not np.isfinite(fill_value):
        return absent_chunks[0]
    chunk_rows, *tile_shape = array.shards or array.chunks
    row_chunks = (first_row + np.arange(len(values))) // chunk_rows
    chunks_by_tile = collections.defaultdict(list)
    for chunk in absent_chunks:
        chunks_by_tile[chunk[1:]].append(chunk[0])
    absent_size, empty_tile = 0, None
    for tile, chunks in chunks_by_tile.items():
        columns = (
            slice(i * size, (i + 1) * size) for i, size in zip(tile, tile_shape, strict=True)
        )
        table = values[:, *columns].reshape(len(values), -1)
        is_absent = np.isin(row_chunks, chunks)
        absent_size += is_absent.sum() * table.shape[1]
        if is_absent.all():
            empty_tile = (chunks[0], *tile)
        elif (row := _find_implausible_gap(table, is_absent, fill_value, chunk_rows)) is not None:
            return int(row_chunks[row]), *tile
    if empty_tile is None:
        return None
    # Columns without any stored chunk are compared with the array's other columns.
    stored_size = values.size - absent_size
    stored_fill_count = np.count_nonzero(values == fill_value) - absent_size
    return None if stored_fill_count >= SPARSE_FRACTION * stored_size > 0 else empty_tile


def _find_implausible_gap(
    table: NDArray[Any], is_absent: NDArray[np.bool_], fill_value: float, chunk_rows: int
) -> int | None:
    """Returns the first row of a run of absent rows that contradicts the stored rows."""
    is_stored_fill = (table == fill_value).all(axis=1) & ~is_absent
    is_flag = table.shape[1] == 1 and np.isin(table, (0, 1)).all()
    if is_flag or is_stored_fill[~is_absent].mean() >= SPARSE_FRACTION:
        return None

    # A gap is a run of fill values that includes absent rows.
    edges = np.diff(is_stored_fill | is_absent, prepend=False, append=False)
    starts, ends = edges.nonzero()[0].reshape(-1, 2).T
    stored_counts = np.add.reduceat(is_stored_fill, starts, dtype=np.intp)
    is_gap = stored_counts < ends - starts
    longest_stored_run = stored_counts[~is_gap].max(initial=0)
    if longest_stored_run >= COMPARABLE_RUN_FRACTION * chunk_rows:
        return None
    # A real gap extends into a neighboring chunk, further than a short run would by coincidence.
    implausible_starts = starts[is_gap & (stored_counts <= max(1, longest_stored_run))]
    if not implausible_starts.size:
        return None
    return int(implausible_starts[0] + is_absent[implausible_starts[0] :].argmax())
