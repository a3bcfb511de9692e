"""Ctrl-C ends the `heeler` program with status 130 and one line, whenever it arrives."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

LAUNCHERS = {
    "script": [Path(sysconfig.get_path("scripts"), "heeler")],
    "module": [sys.executable, "-m", "heeler"],
}
SIGNAL_ON_IMPORT = """
import signal, sys
sys.addaudithook(
    lambda event, args: event == "import" and args[0] == {!r} and signal.raise_signal(signal.SIGINT)
)
"""
POLICIES = """
import signal

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def discard(observations):
    Finalized()

def wrap(observations):
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt as error:
        raise RuntimeError("wrapped") from error
"""


def run_with_signal_on_import(directory, command, module_name, **kwargs):
    (directory / "sitecustomize.py").write_text(SIGNAL_ON_IMPORT.format(module_name))
    path = os.pathsep.join([str(directory), os.environ.get("PYTHONPATH", "")])
    env = os.environ | {"PYTHONPATH": path}
    return subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True, **kwargs)


@pytest.mark.parametrize("launcher", LAUNCHERS.values(), ids=LAUNCHERS)
@pytest.mark.parametrize("module_name", ["gymnasium", "heeler.locks", "pydantic_core", "torch._C"])
def test_interrupt_during_import_leaves_no_traceback_or_file(tmp_path, launcher, module_name):
    command = [*launcher, "plan", "train", "--out", "results/new"]
    process = run_with_signal_on_import(tmp_path, command, module_name)
    assert (process.returncode, process.stderr) == (130, "heeler: interrupted\n")
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("policy", ["discard", "wrap"])
def test_interrupt_that_other_code_intercepts_still_exits(tmp_path, policy):
    (tmp_path / "mine.py").write_text(POLICIES)
    command = [*LAUNCHERS["module"], "herd", "eval", "--policy", f"mine:{policy}"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (130, "heeler: interrupted\n")


def test_ignored_signal_stays_ignored(tmp_path):
    process = run_with_signal_on_import(
        tmp_path,
        [*LAUNCHERS["module"], "--help"],
        "gymnasium",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    )
    assert process.returncode == 0


def test_import_by_another_program_keeps_keyboard_interrupt(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text("import heeler")
    command = [sys.executable, "-m", "mine", "heeler"]
    assert "KeyboardInterrupt" in run_with_signal_on_import(tmp_path, command, "gymnasium").stderr
