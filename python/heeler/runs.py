"""Output directories, and atomic writes into them.

Each function here that accepts or creates an output directory also locks it, until the enclosing
`lock_scope` ends. The command line opens a scope for each command, and a public function that
writes under `out` is decorated with its own.
"""

import contextlib
import errno
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from heeler.locks import acquire_lock, holds_lock

PathLike = str | os.PathLike[str]

SUMMARY_FILE = "summary.json"
LOCK_FILE = ".heeler.lock"
# A trainer's state before its first step, which stands in for the first checkpoint.
INITIAL_STATE_FILE = ".initial-state.safetensors"
_PARTIAL_PREFIX = ".partial-"
# The logging services create these before the first checkpoint, and only ever add files to them.
_SERVICE_DIRECTORIES = {"tensorboard", "wandb"}


def _nearest(out: PathLike) -> Path:
    """It, or the last of its parents that exists."""
    return next(path for path in (Path(out), *Path(out).absolute().parents) if path.exists())


def _cannot_write(path: PathLike, error: OSError) -> OSError:
    """The system's own error names no file, or a temporary one."""
    return OSError(error.errno, f"cannot write {path}: {os.strerror(error.errno or errno.EIO)}")


def check_writable(out: PathLike) -> None:
    """Only a real write shows a full disk, a quota or a read-only mount."""
    try:
        with tempfile.TemporaryFile(dir=_nearest(out)) as file:
            file.write(bytes(2**13))
    except OSError as error:
        raise _cannot_write(out, error) from None


def lock_directory(out: PathLike, *, shared: bool = False) -> None:
    """Locks an output directory, whatever it contains, and checks that it is writable.

    Args:
        out: The directory. It is created, and is removed on release if it is new and still empty.
        shared: Allows other writers with a shared lock, such as two recorders.

    Raises:
        ValueError: `out` is in use, or is not a directory.
        OSError: `out` cannot be written.
    """
    if not (existing := _nearest(out)).is_dir() and existing.exists():
        raise _make_not_empty_error(existing)
    _lock_output(out, Path(out, LOCK_FILE), shared)
    check_writable(out)


def lock_new_file(path: Path) -> None:
    """Locks an output file that must not exist yet, and checks that it can be written.

    Args:
        path: The file, which this function does not create.

    Raises:
        ValueError: `path` is in use, or exists.
        OSError: `path` cannot be written.
    """
    _lock_output(path, path.with_name(f".{path.name}{LOCK_FILE}"), shared=False)
    if path.exists():
        raise ValueError(f"{path} already exists: choose a new name")
    check_writable(path)


def _lock_output(out: PathLike, lock_path: Path, shared: bool) -> None:
    try:
        acquired = acquire_lock(lock_path, shared=shared)
    except OSError as error:
        raise _cannot_write(out, error) from None
    if not acquired:
        raise ValueError(
            f"{out} is in use by another heeler command or call: wait for it, or choose another out"
        )


def _make_not_empty_error(path: PathLike) -> ValueError:
    return ValueError(f"{path} already exists and is not an empty folder: choose a new one")


def _list_results(out: PathLike) -> set[str]:
    """The names in `out`, apart from the temporary files that a killed process leaves."""
    names = (path.name for path in Path(out).iterdir())
    temporary = (LOCK_FILE, INITIAL_STATE_FILE, _PARTIAL_PREFIX)
    return {name for name in names if not name.startswith(temporary)}


def _remove_temporary_files(out: PathLike, *, keep_initial_state: bool = False) -> None:
    for path in Path(out).glob(f"{_PARTIAL_PREFIX}*"):
        _remove_path(path)
    if not keep_initial_state:
        Path(out, INITIAL_STATE_FILE).unlink(missing_ok=True)


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def check_unused(out: PathLike | None) -> None:
    """Locks `out`, which must be missing or empty. A long job calls this before it begins."""
    if out is None:
        return
    lock_directory(out)
    if Path(out).exists():
        if _list_results(out):
            raise _make_not_empty_error(out)
        _remove_temporary_files(out)


def open_run_directory(out: PathLike | None, names: Sequence[str], resume: bool) -> Path | None:
    """Locks a trainer's output directory within a `lock_scope`, and finds the file to resume from.

    Args:
        out: The directory, or None for a numbered one that the trainer creates later.
        names: The files that the trainer can resume from, in order of preference.
        resume: Whether to continue a run in `out`, if there is one.

    Returns:
        The first of `names` that is in `out`, or None if the run starts from the beginning.

    Raises:
        ValueError: `out` is in use, has files but no run, or has a run and `resume` is false.
        OSError: `out` cannot be written.
    """
    if out is None:
        if resume:
            raise ValueError("to resume, give the run's folder as out")
        return None
    lock_directory(out)
    results = _list_results(out)
    if not resume:
        # A logging service's files mark a run that stopped before its first checkpoint.
        if not results.isdisjoint(names) or (results and results <= _SERVICE_DIRECTORIES):
            raise ValueError(
                f"{out} already exists and holds a run: resume it, or choose a new folder"
            )
        check_unused(out)
        return None
    if names[0] not in results and (others := results - _SERVICE_DIRECTORIES):
        raise ValueError(
            f"cannot resume: {out} already exists and contains {min(others)}, but no {names[0]}"
        )
    found = next((path for name in names if (path := Path(out, name)).exists()), None)
    _remove_temporary_files(out, keep_initial_state=found == Path(out, INITIAL_STATE_FILE))
    return found


def new_folder(out: PathLike | None, name: str, *, shared: bool = False) -> Path:
    """Creates and locks an output directory.

    Args:
        out: A missing or empty directory, or None for the next free `runs/<name>-<n>`.
        name: The prefix of a numbered directory.
        shared: Locks a numbered directory as `lock_directory(shared=True)` does.

    Returns:
        The directory.

    Raises:
        ValueError: `out` is in use, or is not empty.
        OSError: The directory cannot be written.
    """
    if out is not None:
        check_unused(out)
        Path(out).mkdir(parents=True, exist_ok=True)
        return Path(out)
    check_writable("runs")
    number = 1
    while True:
        folder = Path("runs", f"{name}-{number}")
        # The lock creates the directory, and removes it on release if it is still empty.
        if not os.path.lexists(folder) and acquire_lock(folder / LOCK_FILE, shared=shared):
            with contextlib.suppress(FileExistsError):
                folder.mkdir(parents=True, exist_ok=holds_lock(folder / LOCK_FILE))
                if not _list_results(folder):
                    return folder
        number += 1


@contextlib.contextmanager
def removed_if_empty(folder: Path) -> Iterator[None]:
    """So that a mistake which is found in this block leaves no new folder behind."""
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()


def hidden_name(path: Path, kind: str = "partial") -> Path:
    """Beside `path`, and no other process's, even on another machine."""
    return path.with_name(f".{kind}-{secrets.token_hex(6)}-{path.name}")


@contextlib.contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A name to write a file or folder under. It becomes `path` only once it is complete."""
    partial = hidden_name(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
        if partial.is_dir() and holds_lock(path / LOCK_FILE):  # Only an empty one is replaced.
            (path / LOCK_FILE).replace(partial / LOCK_FILE)
        partial.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS):
            raise _cannot_write(path, error) from None
        raise
    finally:
        _remove_path(partial)


def write_text(path: PathLike, text: str) -> None:
    with whole(Path(path)) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")
