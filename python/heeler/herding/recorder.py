"""Adds games to a folder as they are finished, beside other programs that do the same."""

import contextlib
import errno
import os
import shutil
import tempfile
from pathlib import Path

from heeler.herding.episode import Episode
from heeler.herding.frames import save_frames
from heeler.herding.recordings import check_takes_games, write_tables
from heeler.runs import check_writable, hidden_name, removed_if_empty


class Recorder:
    """A game that cannot be written waits, and `trouble` says why. Meanwhile a copy is kept in the
    first other place that has room, which is `refuge`."""

    def __init__(self, folder: Path) -> None:
        check_writable(folder)
        folder.mkdir(parents=True, exist_ok=True)
        check_takes_games(folder)
        self.folder = folder
        self.saved: list[Path] = []
        self.without_frames = 0  # games whose frames did not fit
        self.trouble = ""
        self.refuge: Path | None = None
        self._waiting: Episode | None = None

    def add(self, episode: Episode) -> None:
        """Only while there is no `trouble`."""
        self._waiting = episode
        self.retry()

    def retry(self) -> None:
        if (episode := self._waiting) is None:
            return
        try:
            self.saved.append(_write_next(episode, self.folder))
        except OSError as error:
            self.trouble = error.strerror or str(error)
            self.refuge = self.refuge or _shelter(episode)
            return
        if self.refuge:
            shutil.rmtree(self.refuge, ignore_errors=True)
        self._waiting, self.refuge, self.trouble = None, None, ""
        # Frames come second, and are let go if they do not fit: they can be drawn again.
        try:
            save_frames(episode, self.saved[-1])
        except OSError:
            self.without_frames += 1

    def discard_last(self) -> None:
        """It is only hidden from `load_demos`, so a slip of the finger loses nothing."""
        with contextlib.suppress(FileNotFoundError):
            self.saved[-1].rename(hidden_name(self.saved[-1], "discarded"))
        self.saved.pop()

    def close(self) -> None:
        self.retry()
        if self.trouble:
            fate = f"is in {self.refuge}: move it" if self.refuge else "found no room anywhere"
            raise OSError(f"cannot write in {self.folder}: {self.trouble}. The last game {fate}")


def _shelter(episode: Episode) -> Path | None:
    for place in (tempfile.gettempdir, Path.home, lambda: "/dev/shm"):
        with contextlib.suppress(OSError):
            folder = Path(tempfile.mkdtemp(prefix="heeler-games-", dir=str(place())))
            with removed_if_empty(folder):
                return _write_next(episode, folder).parent
    return None


def _write_next(episode: Episode, folder: Path) -> Path:
    """Renaming a folder onto one that has files fails, so no number is ever taken twice."""
    partial = hidden_name(folder / "game")
    try:
        partial.mkdir(parents=True)
        write_tables(episode, partial)
        for file in partial.iterdir():
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        while True:
            taken = (int(each.name) for each in folder.iterdir() if each.name.isdecimal())
            try:
                return partial.rename(folder / str(max(taken, default=0) + 1))
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)
