"""A recording's pictures: `img/0.bmp` and so on."""

import dataclasses
from functools import partial
from pathlib import Path

import numpy as np

from heeler.files import read_image
from heeler.herding.episode import Episode
from heeler.herding.views import Camera, Images
from heeler.runs import whole

FOLDER = "img"
PIXELS = 180  # as in the original game
MAX_SIDE = 4096


def with_frames(episode: Episode) -> Episode:
    """Its frames are what a `Camera` sees."""
    draw = partial(Camera(pixels=PIXELS), episode.observations, episode.config)
    return dataclasses.replace(episode, read_frames=draw)


def save_frames(episode: Episode, game: Path) -> None:
    from PIL import Image

    if (frames := episode.frames) is not None:
        with whole(game / FOLDER) as folder:
            folder.mkdir()
            for row, frame in enumerate(frames):
                Image.fromarray(frame).save(folder / f"{row}.bmp")


def frame_files(folder: Path) -> dict[int, Path]:
    files = (file for file in folder.iterdir() if file.suffix.lower() == ".bmp")
    return {int(file.stem): file for file in files if file.stem.isdecimal()}


def read_frames(folder: Path, rows: int) -> Images:
    """One for each row. The original's start at 1 and show the moment before their row, so its
    first is left out and its last is repeated."""
    files = frame_files(folder)
    numbers = range(rows) if 0 in files else [min(row + 2, rows) for row in range(rows)]
    frames: list[Images] = []
    for number in numbers:
        if number not in files:
            raise ValueError(f"{folder / f'{number}.bmp'} is missing")
        image = read_image(files[number], _check_size)
        image.info.clear()  # Pillow warns of transparency that it drops.
        frames.append(np.asarray(image.convert("RGB")))
        if frames[-1].shape != frames[0].shape:
            raise ValueError(f"{files[number]} is not the size of the frames before it")
    return np.stack(frames)


def _check_size(rows: int, columns: int) -> None:
    if max(rows, columns) > MAX_SIDE:
        raise ValueError(f"{rows:,} by {columns:,} pixels is over the limit of {MAX_SIDE:,} a side")
