"""Kills a trainer with SIGKILL before each of its file operations in turn, and resumes it.

test_resume.py runs this in a process of its own, which forks one child for each kill.
"""

import itertools
import os
import signal
import sys
from pathlib import Path

import torch

from heeler import runs
from heeler.learning import curves
from tests.trainers import TRAINERS, read_results

STATE_FILES = (runs.INITIAL_STATE_FILE, "checkpoint.safetensors", "run.json")


def changes_files(event, arguments):
    """Returns whether an audit event is about to create, rename or delete a path."""
    if event in ("open", "os.mkdir"):
        return not Path(str(arguments[0])).exists()
    return event == "os.rename" or (event == "os.remove" and Path(arguments[0]).exists())


def train_until_killed(train, out, event_count):
    """Returns whether the child process was killed, as opposed to having finished."""
    if pid := os.fork():
        exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert exit_code in (0, -signal.SIGKILL)
        return exit_code != 0
    counter = itertools.count()

    def kill_at_event(event, arguments):
        is_counted = changes_files(event, arguments) and out.name in str(arguments[0])
        if is_counted and next(counter) == event_count:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_at_event)
    train(out)
    os._exit(0)


def check_resume_after_each_kill(name):
    train = TRAINERS[name]
    train(Path(name))
    expected = read_results(Path(name))
    for event_count in itertools.count():
        out = Path(f"{name}-killed-{event_count}")
        if not train_until_killed(train, out, event_count):
            break
        has_options = any((out / file_name).exists() for file_name in STATE_FILES)
        train(out, resume=True, repeat_options=not has_options)
        assert read_results(out) == expected, out
    assert event_count > 12
    print(name, event_count, "kills")


if __name__ == "__main__":
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork.
    curves._plot = lambda path, *_: runs.write_text(path, "")  # Plots would take most of the time.
    for trainer_name in sys.argv[1:]:
        check_resume_after_each_kill(trainer_name)
