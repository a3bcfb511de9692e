"""Ctrl-C in the `heeler` program: exit status 130 and no traceback, from the first import on.

`KeyboardInterrupt` is unsafe during an import: extension modules turn it into other errors, discard
it, or abort. So the process then exits at once, and otherwise unwinds as usual.
"""

import os
import signal
import sys
from collections.abc import Callable
from types import FrameType

EXIT_INTERRUPTED = 130
MESSAGE = "heeler: interrupted"
_SHOW_CURSOR = "\x1b[?25h"  # A progress bar hides the terminal's cursor.


def is_heeler_program() -> bool:
    """Returns whether this process is starting as `heeler` or as `python -m heeler`."""
    if sys.argv[:1] == ["-m"]:  # until the module's parent package has been imported
        return sys.orig_argv[-len(sys.argv) :][0].removeprefix("-m") == "heeler"
    return bool(sys.argv) and sys.argv[0].rpartition(os.sep)[2] == "heeler"


def exit_on_interrupt() -> None:
    """Makes Ctrl-C exit at once, unless SIGINT is ignored as in a shell's background job."""
    _set_handler(lambda number, frame: _exit_interrupted())


def run_interruptibly(function: Callable[[], int], cleanup: Callable[[], None]) -> int:
    """Calls a function, and exits the process with status 130 if Ctrl-C stops the function.

    Args:
        function: The program, which gets a `KeyboardInterrupt` unless it is importing a module.
        cleanup: Is called before an exit that does not unwind `function`.

    Returns:
        The result of `function`.
    """
    interrupted = False

    def exit_after_cleanup() -> None:
        try:
            cleanup()
        finally:
            _exit_interrupted()

    def handle_signal(number: int, frame: FrameType | None) -> None:
        nonlocal interrupted
        interrupted = True
        if _is_importing(frame):
            exit_after_cleanup()
        raise KeyboardInterrupt

    def handle_unraisable(event: "sys.UnraisableHookArgs") -> None:
        """Python would print a `KeyboardInterrupt` from a finalizer, and continue."""
        if isinstance(event.exc_value, KeyboardInterrupt):
            exit_after_cleanup()
        sys.__unraisablehook__(event)

    sys.unraisablehook = handle_unraisable
    try:
        try:
            _set_handler(handle_signal)
            status = function()
        finally:
            exit_on_interrupt()
    except BaseException as error:  # A library may have wrapped the KeyboardInterrupt.
        if interrupted or isinstance(error, KeyboardInterrupt):
            _exit_interrupted()
        raise
    if status == EXIT_INTERRUPTED or (interrupted and status):
        _exit_interrupted(is_reported=status == EXIT_INTERRUPTED)
    return status


def _set_handler(handler: Callable[[int, FrameType | None], None]) -> None:
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, handler)


def _is_importing(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def _exit_interrupted(*, is_reported: bool = False) -> None:
    """Skips the interpreter's shutdown, in which unloading torch takes another second."""
    try:
        if not is_reported:
            os.write(2, f"{_SHOW_CURSOR if os.isatty(2) else ''}{MESSAGE}\n".encode())
        if sys.__stdout__:
            sys.__stdout__.flush()
    finally:
        os._exit(EXIT_INTERRUPTED)
