"""Games in a replay buffer, as the original trains on them. See docs/formats.md."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from heeler.envs import Floats, whole_number
from heeler.files import interpreting
from heeler.herding.default_goal import infer_default_goal, matches_goal
from heeler.herding.episode import FORMAT_VERSION, MAX_NUMBER, Episode, checked_meta
from heeler.herding.views import Images
from heeler.learning.diffusion.images import as_channels_last
from heeler.learning.replay import Arrays, Replay, open_replay, save_replay
from heeler.reports import Progress
from heeler.runs import PathLike

DOGS, SHEEP, GOAL, ACTIONS, FRAMES = "pos", "sheep_pos", "goal", "action", "img"


def holds_games(replay: Replay) -> bool:
    return DOGS in replay.data and SHEEP in replay.data


def save_buffer(path: PathLike, games: Sequence[Episode], frames: bool, progress: Progress) -> None:
    """Animals are repeated to fill the widest game's columns. The notes have their true counts."""
    counts = [[game.dogs.shape[1], game.sheep.shape[1]] for game in games]
    dogs, sheep = np.max(counts, axis=0)
    frames = frames and any(game.read_frames for game in games)

    def filled(points: Floats, count: int) -> Floats:
        return points[:, np.arange(count) % points.shape[1]].reshape(len(points), -1)

    def arrays() -> Iterator[Arrays]:
        size = None
        for number, game in enumerate(games, 1):
            actions = np.zeros_like(game.dogs)  # The last row has none.
            actions[:-1] = game.actions.reshape(actions[:-1].shape)
            rows: Arrays = {
                DOGS: filled(game.dogs, dogs),
                SHEEP: filled(game.sheep, sheep),
                GOAL: np.tile(game.goal, (len(actions), 1)),
                ACTIONS: filled(actions, dogs),
            }
            if frames:
                if (pictures := game.frames) is None or size not in (None, pictures.shape[1:]):
                    raise ValueError(
                        f"{game.source} has no frames, or frames of another size than the "
                        "others: convert without them (--no-frames)"
                    )
                rows[FRAMES], size = pictures, pictures.shape[1:]
            yield rows
            progress(number, len(games))

    notes = [
        {"animals": count, "rows": game.steps + 1, "format_version": FORMAT_VERSION, **game.meta}
        for count, game in zip(counts, games, strict=True)
    ]
    save_replay(path, arrays(), {"heeler": notes})


def load_buffer(path: PathLike, fallback_goal: Floats | None) -> list[Episode]:
    replay = open_replay(path)
    dogs, sheep = _read_dogs(replay), _points(replay, SHEEP)
    if not sheep.all():  # Counting many chunks is slow.
        replay.check_chunks(SHEEP)
    has_goals = GOAL in replay.data or "heeler" in replay.notes
    # An omitted goal of (0, 0) is validated against the positions instead.
    goals = _points(replay, GOAL, check_plausibility=False) if has_goals else None
    notes = _notes(replay, dogs.shape[1], sheep.shape[1])

    def read_goal(steps: slice, source: str) -> Floats:
        if goals is None:
            if fallback_goal is not None:
                return fallback_goal
            return infer_default_goal(dogs[steps], sheep[steps], f"{source}: data/{GOAL}", False)
        goal: Floats = goals[steps.start, 0]
        if not goal.any() and not matches_goal(dogs[steps], sheep[steps], goal):
            replay.check_chunks(GOAL)
        return goal

    episodes = []
    for steps, (num_dogs, num_sheep, meta) in zip(replay.episodes, notes, strict=True):
        source = f"{replay.path}, from row {steps.start}"
        read_frames = partial(_frames, replay, steps) if FRAMES in replay.data else None
        animals = dogs[steps, :num_dogs], sheep[steps, :num_sheep]
        episodes.append(Episode(*animals, read_goal(steps, source), meta, read_frames, source))
    return episodes


def _read_dogs(replay: Replay) -> Floats:
    """Reads the dogs' positions. All their chunks may be absent if all actions are zero too."""
    try:
        return _points(replay, DOGS)
    except ValueError:
        dogs = _points(replay, DOGS, check_plausibility=False)
        may_be_idle = not dogs.any() and ACTIONS in replay.data
        if may_be_idle and not replay.read(ACTIONS, check_plausibility=False).any():
            return dogs
        raise


def _points(replay: Replay, key: str, check_plausibility: bool = True) -> Floats:
    shape = replay.data[key].shape if key in replay.data else ()
    if shape and (math.prod(shape[1:]) % 2 or 0 in shape[1:]):
        raise ValueError(f"{replay.path}: data/{key} is {shape}, not pairs of x and y")
    values = replay.read(key, check_plausibility=check_plausibility)
    if max(float(values.max()), -float(values.min())) > MAX_NUMBER:
        raise ValueError(f"{replay.path}: data/{key} must be within {MAX_NUMBER:g} of zero")
    return values.astype(np.float32, copy=False).reshape(len(values), -1, 2)


def _frames(replay: Replay, steps: slice) -> Images:
    frames = replay.read(FRAMES, steps)
    frames = as_channels_last(frames) if frames.ndim == 4 else frames[..., np.newaxis]
    if frames.ndim != 4 or frames.shape[3] not in (1, 3, 4):
        raise ValueError(
            f"{replay.path}: data/{FRAMES} must hold grayscale, RGB or RGBA images, got shape "
            f"{replay.data[FRAMES].shape}"
        )
    frames = frames.repeat(3, axis=3) if frames.shape[3] == 1 else frames[..., :3]
    if not frames.size or (frames.dtype != np.uint8 and (frames.min() < 0 or frames.max() > 255)):
        raise ValueError(f"{replay.path}: data/{FRAMES} must have pixels from 0 to 1, or to 255")
    scale = 255 if frames.dtype.kind == "f" and frames.max() <= 1 else 1
    return frames if frames.dtype == np.uint8 else (scale * frames).round().astype(np.uint8)


def _notes(replay: Replay, dogs: int, sheep: int) -> list[tuple[int, int, dict[str, Any]]]:
    """Each game's dogs, sheep and meta."""
    if "heeler" not in replay.notes:
        return [(dogs, sheep, {}) for _ in replay.episodes]
    with interpreting(f"{replay.path}: the attribute 'heeler' is wrong"):
        notes = [dict(each) for each in replay.notes["heeler"]]
        if [each.pop("rows") for each in notes] != [s.stop - s.start for s in replay.episodes]:
            raise ValueError("it describes other episodes than the buffer has")
        counts = [each.pop("animals") for each in notes]
        return [
            (
                whole_number("a game's dogs", own_dogs, 1, dogs),
                whole_number("a game's sheep", own_sheep, 1, sheep),
                checked_meta(each),
            )
            for (own_dogs, own_sheep), each in zip(counts, notes, strict=True)
        ]
