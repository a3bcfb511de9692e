"""Turns recordings into a replay buffer, and back."""

import dataclasses
from pathlib import Path

from numpy.typing import ArrayLike

from heeler.herding.buffers import save_buffer
from heeler.herding.recordings import load_demos, save_demos
from heeler.learning.replay import is_replay
from heeler.locks import lock_scope
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike, check_unused, new_folder

BUFFER = "replay.zarr"


@lock_scope(delegates=True)
def convert(
    data: PathLike,
    out: PathLike | None = None,
    *,
    frames: bool = True,
    goal: ArrayLike | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Writes a folder of recordings as a zarr replay buffer, or a buffer as recordings.

    `goal` is that of `load_demos`. Returns what it wrote.
    """
    check_unused(out)
    suffix = "" if out is None else Path(out).suffix.lower()
    if suffix == ".zip":
        raise ValueError(f"a buffer is written as a folder, such as {BUFFER}, not as {out}")
    games = load_demos(data, goal=goal, progress=progress)
    if is_replay(data) and suffix != ".zarr":
        kept = games if frames else [dataclasses.replace(each, read_frames=None) for each in games]
        return save_demos(kept, out, progress)
    if out is not None:
        save_buffer(out, games, frames, progress)
        return Path(out)
    folder = new_folder(None, "convert")
    save_buffer(folder / BUFFER, games, frames, progress)
    return folder / BUFFER
