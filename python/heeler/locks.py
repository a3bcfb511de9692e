"""Locks on outputs, between processes and between threads.

A lock is `flock` on a lock file, so the kernel releases it when its process dies. The lock file is
deleted on release. One that a killed process left behind is unlocked, and is reused.
"""

import contextlib
import errno
import fcntl
import os
import warnings
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO


@dataclass
class _Scope:
    delegates: bool
    lock_paths: set[Path] = field(default_factory=set)
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)


_scopes: ContextVar[tuple[_Scope, ...]] = ContextVar("lock_scopes", default=())
_open_lock_files: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()


@contextlib.contextmanager
def lock_scope(*, delegates: bool = False) -> Iterator[None]:
    """Holds each lock that is acquired in a block, or in a decorated function, until its end.

    Args:
        delegates: Whether a nested scope may use this scope's locks. It is for a caller that passes
            its output on to the function that writes it.
    """
    scope = _Scope(delegates)
    token = _scopes.set((*_scopes.get(), scope))
    try:
        with scope.cleanup:
            yield
    finally:
        _scopes.reset(token)


def acquire_lock(lock_path: Path, *, shared: bool = False) -> bool:
    """Locks a file until the innermost `lock_scope` ends. Outside a scope, only tests the lock.

    Missing parent directories are created, and are removed on release if they are empty.

    Args:
        lock_path: The lock file.
        shared: Whether other shared locks on the file are allowed at the same time.

    Returns:
        False if another process, thread or call holds a conflicting lock.

    Raises:
        OSError: The lock file cannot be created.
    """
    with contextlib.nullcontext() if _scopes.get() else lock_scope():
        lock_path, scope = lock_path.resolve(), _scopes.get()[-1]
        if (holder := _find_holder(lock_path)) is None:
            try:
                scope.cleanup.enter_context(_hold_lock(lock_path, shared))
            except BlockingIOError:
                return False
        elif holder is not scope and not holder.delegates:
            return False
        scope.lock_paths.add(lock_path)
    return True


def holds_lock(lock_path: Path) -> bool:
    """Returns whether an enclosing `lock_scope` has acquired the lock file `lock_path`."""
    return _find_holder(lock_path.resolve()) is not None


def release_locks() -> None:
    """Releases the locks of all enclosing scopes, for a process that exits without unwinding."""
    for scope in reversed(_scopes.get()):
        scope.cleanup.close()


def _find_holder(lock_path: Path) -> _Scope | None:
    return next((each for each in reversed(_scopes.get()) if lock_path in each.lock_paths), None)


@contextlib.contextmanager
def _hold_lock(lock_path: Path, shared: bool) -> Iterator[None]:
    created_directories = [parent for parent in lock_path.parents if not parent.exists()]
    try:
        with _open_locked(lock_path, fcntl.LOCK_SH if shared else fcntl.LOCK_EX) as file:
            try:
                yield
            finally:
                # Of a shared lock's holders, only the last gets the exclusive lock.
                with contextlib.suppress(OSError):
                    if not file.closed and _lock_file(file, lock_path, fcntl.LOCK_EX):
                        lock_path.unlink()
    finally:
        for directory in created_directories:
            with contextlib.suppress(OSError):
                directory.rmdir()


def _open_locked(lock_path: Path, operation: int) -> IO[bytes]:
    """Retries if the previous holder deletes the file or its directory in the meantime."""
    for attempts_left in reversed(range(100)):
        with contextlib.ExitStack() as stack:
            try:
                lock_path.parent.mkdir(parents=True, exist_ok=True)
                _open_lock_files.add(file := stack.enter_context(lock_path.open("a+b")))
                if _lock_file(file, lock_path, operation):
                    stack.pop_all()
                    return file
            except FileNotFoundError:
                if not attempts_left:
                    raise
    raise BlockingIOError


def _lock_file(file: IO[bytes], lock_path: Path, operation: int) -> bool:
    """Returns whether the locked file is still the one at `lock_path`."""
    try:
        fcntl.flock(file, operation | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP):
            raise
        message = f"the file system of {lock_path.parent} has no flock: run one command at a time"
        warnings.warn(message, stacklevel=1)
    return os.path.samestat(os.fstat(file.fileno()), lock_path.stat())


def _close_inherited_files() -> None:
    """A forked worker would otherwise keep the locks of a parent process that was killed."""
    for file in list(_open_lock_files):
        file.close()


os.register_at_fork(after_in_child=_close_inherited_files)
