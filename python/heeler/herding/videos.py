"""Shows games side by side in a video, which is written as it is drawn."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from heeler.herding.drawing import Painter
from heeler.herding.episode import Episode, Games, check_games
from heeler.media.rendering import Picture
from heeler.media.video import write_video
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike

MAX_PANELS = 36
WIDTH, PANEL_PIXELS = 1920, 640  # at most
FRAMES_PER_SECOND = 30
STEPS_PER_FRAME = 2


def save_video(path: PathLike, games: Games, progress: Progress = no_progress) -> None:
    """An MP4 with a panel for each player. Their first games play together, then their next."""
    check_games(path, ".mp4", games)
    rounds = list(zip(*games.values(), strict=True))
    write_rounds(Path(path), list(games), rounds, len(rounds), progress)


def write_rounds(
    path: Path,
    names: Sequence[str],
    rounds: Iterable[Sequence[Episode]],
    count: int,
    progress: Progress,
) -> None:
    """Each of the `count` rounds has a game for each name."""
    down = 1 if len(names) <= 3 else round(math.sqrt(len(names) / 1.5))
    across = math.ceil(len(names) / down)
    side = min(PANEL_PIXELS, WIDTH // across // 2 * 2)
    sheet = np.zeros((down, side, across, side, 3), np.uint8)

    def frames() -> Iterator[Picture]:
        for done, games in enumerate(rounds):
            longest = max(game.steps for game in games)
            clock = range(0, longest + FRAMES_PER_SECOND * STEPS_PER_FRAME, STEPS_PER_FRAME)
            panels = [_panel(*named, clock, side) for named in zip(names, games, strict=True)]
            for frame, pictures in enumerate(zip(*panels, strict=True), 1):
                for place, picture in enumerate(pictures):
                    sheet[place // across, :, place % across] = picture
                yield sheet.reshape(down * side, across * side, 3)
                progress(100 * done + 100 * frame // len(clock), 100 * count)

    write_video(path, frames(), FRAMES_PER_SECOND)


def _panel(name: str, game: Episode, clock: range, pixels: int) -> Iterator[Picture]:
    painter = Painter(game.config, pixels)
    for step in clock:
        if step >= game.steps:
            break
        yield painter.paint(game.dogs[step], game.sheep[step], game.goal, step, name)
    outcome = {True: "won in", False: "lost after"}.get(game.meta.get("won", ""), "ended after")
    last = painter.paint(
        game.dogs[-1], game.sheep[-1], game.goal, game.steps, name, f"{outcome} {game.steps}"
    )
    yield from (last for step in clock if step >= game.steps)
