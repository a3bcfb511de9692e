"""Recordings on disk, in the layout of the original shepherding game. See docs/formats.md."""

import json
from collections.abc import Iterable, Sized
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heeler import _core
from heeler.envs import Floats, floats
from heeler.files import interpreting, read_json
from heeler.herding import frames
from heeler.herding.buffers import load_buffer
from heeler.herding.default_goal import MISSING_GOAL_ADVICE, infer_default_goal
from heeler.herding.episode import FORMAT_VERSION, Episode, checked_meta
from heeler.learning.replay import is_replay
from heeler.locks import lock_scope
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike, new_folder, whole

DOGS, SHEEP, GOAL, META = "pos.csv", "sheep_pos.csv", "target_pos.csv", "meta.json"
MAX_META_BYTES = 2**26


def write_tables(episode: Episode, folder: Path) -> None:
    """Nine digits keep every float32 exactly."""
    for name, points in ((DOGS, episode.dogs), (SHEEP, episode.sheep), (GOAL, episode.goal[None])):
        rows = floats(name, points).reshape(len(points), -1)
        (folder / name).write_bytes(_core.csv_rows(rows))
    meta = {"format_version": FORMAT_VERSION, **episode.meta}
    (folder / META).write_text(json.dumps(meta, indent=1), encoding="utf-8")


def save_episode(episode: Episode, folder: Path) -> None:
    with whole(folder) as hidden:
        hidden.mkdir()
        write_tables(episode, hidden)
        frames.save_frames(episode, hidden)


@lock_scope()
def save_demos(
    episodes: Iterable[Episode], out: PathLike | None = None, progress: Progress = no_progress
) -> Path:
    """Writes the episodes as `out/1`, `out/2` and so on, and returns the folder."""
    folder = new_folder(out, "demos")
    for number, episode in enumerate(episodes, 1):
        save_episode(episode, folder / str(number))
        progress(number, len(episodes) if isinstance(episodes, Sized) else number)
    return folder


def load_demos(
    path: PathLike, *, goal: ArrayLike | None = None, progress: Progress = no_progress
) -> list[Episode]:
    """The games in the folders of `path` in order of their numbers, or the one game in `path`.

    `path` may also be a replay buffer, or hold only folders of games. `goal` [2] is for the older
    recordings that name none. Without `goal`, they get the "game" preset's if their positions fit
    it, and raise `ValueError` otherwise.
    """
    root = Path(path)
    fallback = None if goal is None else floats("goal", goal)
    if fallback is not None and (fallback.shape != (2,) or not np.isfinite(fallback).all()):
        raise ValueError(f"goal must be x and y, not {goal!r:.60}")
    if is_replay(root):
        return load_buffer(root, fallback)
    if not root.is_dir():
        raise ValueError(f"{root} is not a folder of recordings")
    folders = [root] if _is_game(root) else _games_in(root)
    folders = folders or [game for each in _folders_in(root) for game in _games_in(each)]
    if not folders:
        raise ValueError(f"{root} holds no recordings, such as {root / '1' / DOGS}")
    episodes = []
    parents_with_goals = {folder.parent for folder in folders if GOAL in _files(folder)}
    for folder in folders:
        episodes.append(_load_episode(folder, fallback, folder.parent in parents_with_goals))
        progress(len(episodes), len(folders))
    return episodes


def check_takes_games(folder: Path) -> None:
    """Refuses a folder in which `load_demos` would miss a new game, or then miss the others."""
    if is_replay(folder) or _is_game(folder):
        raise ValueError(f"{folder} is a replay buffer or a single game: choose another folder")
    if not _games_in(folder) and any(map(_games_in, _folders_in(folder))):
        raise ValueError(f"{folder} holds folders of games: choose one, or a new one in it")


def _files(folder: Path) -> dict[str, Path]:
    return {file.name.lower(): file for file in folder.iterdir()}


def _is_game(folder: Path) -> bool:
    return not _files(folder).keys().isdisjoint((DOGS, SHEEP))


def _folders_in(root: Path) -> list[Path]:
    listed = (each for each in root.iterdir() if not each.name.startswith(".") and each.is_dir())
    return sorted(listed, key=_order)


def _games_in(root: Path) -> list[Path]:
    """A game that has lost both its main files is listed too, so that it is reported."""
    names = (DOGS, SHEEP, GOAL)
    return [each for each in _folders_in(root) if not _files(each).keys().isdisjoint(names)]


def _order(folder: Path) -> tuple[float, str]:
    return int(folder.name) if folder.name.isdecimal() else np.inf, folder.name


def _load_episode(folder: Path, fallback_goal: Floats | None, siblings_have_goal: bool) -> Episode:
    from heeler.herding.tables import read_table  # Loading pandas takes a while.

    files = _files(folder)
    meta = _read_meta(files[META]) if META in files else {}
    tables = [read_table(files.get(name, folder / name)) for name in (DOGS, SHEEP)]
    dogs, sheep = tables[0].values, _pairs(tables[1].values)
    column_count, goal = dogs.shape[1], fallback_goal
    if GOAL in files or meta:
        dogs, goal = _pairs(dogs), _pairs(read_table(files.get(GOAL, folder / GOAL)).values).ravel()
    elif not _is_older_layout(dogs):
        raise ValueError(f"{folder / GOAL} is missing, and {DOGS} is not in the older layout")
    elif column_count == 2 and siblings_have_goal and goal is None:
        raise ValueError(
            f"{folder / GOAL} is missing, though other episodes in {folder.parent} have that file: "
            f"{MISSING_GOAL_ADVICE}"
        )
    else:
        dogs, goal = dogs[:, :2], dogs[0, 7:] if column_count == 9 else goal

    if goal is not None and goal.size != 2:
        raise ValueError(f"{folder / GOAL} must hold one x and one y, not {goal.size} numbers")
    for name, table in ((DOGS, dogs), (SHEEP, sheep)):
        if table.shape[1] % 2:
            raise ValueError(f"{folder / name} has {table.shape[1]} columns, not pairs of x and y")
    if len(dogs) != len(sheep):
        short, long = sorted(tables, key=lambda table: len(table.lines))
        raise ValueError(
            f"{short.path} ends at line {short.lines[-1]}, and has no row for line "
            f"{long.lines[len(short.lines)]} of {long.path.name}: {DOGS} has {len(dogs)} rows, but "
            f"{SHEEP} has {len(sheep)}"
        )
    rows, images = len(dogs), files.get(frames.FOLDER)
    has_frames = images is not None and images.is_dir() and frames.frame_files(images)
    read = partial(frames.read_frames, images, rows) if images and has_frames else None
    dogs, sheep = dogs.reshape(rows, -1, 2), sheep.reshape(rows, -1, 2)
    if goal is None:
        # Two columns are also the current layout, in which the goal file has been lost.
        goal = infer_default_goal(dogs, sheep, str(folder / GOAL), needs_match=column_count == 2)
    return Episode(dogs, sheep, goal, meta, read, str(folder))


def _is_older_layout(table: Floats) -> bool:
    """Whether the columns are one dog, then optionally its action, the flock's center, a distance
    and the goal. Row numbers followed by three or four dogs also make 7 or 9 columns."""
    if table.shape[1] == 4:
        dog, action = table[:, :2], table[:, 2:]
        target_errors = np.abs(action - dog), np.abs(action[:-1] - dog[1:])
        is_target = any(errors.size and errors.max() < 0.01 for errors in target_errors)
        return is_target or bool(np.abs(action).max() <= 10)
    return table.shape[1] in (2, 7, 9) and _pairs(table).shape == table.shape


def _pairs(table: Floats) -> Floats:
    """Drops a column of row numbers from before pairs of x and y."""
    is_index = table[0, 0] in (0, 1) and (np.diff(table[:, 0]) == 1).all()
    return table[:, 1:] if table.shape[1] % 2 and table.shape[1] > 1 and is_index else table


def _read_meta(path: Path) -> dict[str, Any]:
    stored = read_json(path, MAX_META_BYTES)
    with interpreting(str(path)):
        return checked_meta(stored)
