"""An output belongs to one command or call at a time."""

import contextlib
import errno
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from heeler import herding, learning, planning, pursuit, runs
from heeler.locks import lock_scope
from tests.test_disks import GAMES, WRITERS
from tests.trainers import TRAINERS


@contextlib.contextmanager
def hold_in_other_thread(lock, *args, **kwargs):
    with ThreadPoolExecutor(1) as pool:
        scope = lock_scope()
        pool.submit(scope.__enter__).result()
        try:
            yield pool.submit(lock, *args, **kwargs).result()
        finally:
            pool.submit(scope.__exit__, None, None, None).result()


@pytest.mark.parametrize("command", WRITERS)
def test_command_rejects_locked_directory(heeler, command, tmp_path, monkeypatch):
    monkeypatch.setattr("heeler.herding.playing.Window", lambda *_, **__: contextlib.nullcontext())
    with hold_in_other_thread(runs.check_unused, tmp_path / "results/new"):
        assert "results/new is in use" in heeler(f"{command} --out results/new", status=2)
    assert not list(tmp_path.iterdir())


def test_command_holds_lock_before_it_writes(heeler, monkeypatch):
    def run_second_command(*args, **kwargs):
        with pytest.raises(ValueError, match="in use"), hold_in_other_thread(lock, Path(out)):
            pass
        raise KeyboardInterrupt

    monkeypatch.setattr("heeler.herding.commands.progress_bar", run_second_command)
    for out in ("results", "paths.png"):
        lock = runs.lock_new_file if out.endswith(".png") else runs.check_unused
        heeler(f"herd plot {GAMES} --out {out}", status=130)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("train", TRAINERS.values(), ids=TRAINERS)
def test_trainer_rejects_second_call_by_any_path(tmp_path, train):
    (tmp_path / "link").symlink_to(tmp_path / "run")

    def call_again(done, total):
        with pytest.raises(ValueError, match="in use"):
            train(tmp_path / "link", resume=True)
        with ThreadPoolExecutor(1) as pool:
            assert "in use" in str(pool.submit(train, tmp_path / "run").exception())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "run", progress=call_again)
    assert not list(tmp_path.rglob(runs.LOCK_FILE))


@pytest.mark.parametrize(
    "write",
    [
        lambda out: herding.collect(out, 1),
        lambda out: herding.save_demos(herding.load_demos(GAMES), out),
        lambda out: herding.compare(["expert"], out, episodes=1, videos=1, step_limit=2),
        lambda out: herding.convert(GAMES, out),
        lambda out: learning.save_replay(out, [{"action": herding.load_demos(GAMES)[0].goal}]),
        lambda out: pursuit.fly(out=out, episodes=1, step_limit=2),
        lambda out: planning.spherize("heron", out),
    ],
    ids=["collect", "save_demos", "compare", "convert", "save_replay", "fly", "spherize"],
)
def test_function_holds_lock_during_each_write(tmp_path, monkeypatch, write):
    messages, make_name = [], runs.hidden_name

    def probe_lock(path):
        with ThreadPoolExecutor(1) as pool:
            messages.append(str(pool.submit(runs.check_unused, tmp_path / "out").exception()))
        return make_name(path)

    monkeypatch.setattr(runs, "hidden_name", probe_lock)
    write(tmp_path / "out")
    assert messages
    assert all("in use" in message for message in messages)
    assert not list(tmp_path.rglob(runs.LOCK_FILE))


def test_numbered_directory_is_locked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with hold_in_other_thread(runs.new_folder, None, "train") as directory:
        with pytest.raises(ValueError, match="in use"):
            TRAINERS["diffusion"](directory, resume=True)
        assert runs.new_folder(None, "train") == Path("runs/train-2")


def test_exactly_one_of_simultaneous_threads_gets_directory(tmp_path):
    barrier = threading.Barrier(4)

    def write_result(out):
        barrier.wait()
        with lock_scope():
            runs.new_folder(out, "test")
            runs.write_text(out / str(threading.get_ident()), "")

    with ThreadPoolExecutor(4) as pool:
        for index in range(100):
            futures = [pool.submit(write_result, tmp_path / f"{index}/out") for _ in range(4)]
            assert sum(isinstance(each.exception(), ValueError) for each in futures) == 3
            assert len(list((tmp_path / f"{index}/out").iterdir())) == 1


def test_shared_locks_exclude_only_exclusive_ones(tmp_path):
    with hold_in_other_thread(runs.lock_directory, tmp_path, shared=True):
        runs.lock_directory(tmp_path, shared=True)
        with pytest.raises(ValueError, match="in use"):
            runs.check_unused(tmp_path)
    assert not list(tmp_path.iterdir())


def test_kill_releases_lock_although_forked_child_survives(tmp_path):
    program = """
import os, sys
from heeler import runs
from heeler.locks import lock_scope
with lock_scope():
    runs.new_folder(".", "test")
    if os.fork() == 0:
        print("forked", flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, **pipes) as process:
        assert process.stdout.readline() == b"forked\n"
        with pytest.raises(ValueError, match="in use"):
            runs.check_unused(tmp_path)
        process.kill()
        process.wait()
        runs.check_unused(tmp_path)
    assert not list(tmp_path.iterdir())


def test_file_system_without_flock_remains_usable(tmp_path, monkeypatch):
    def fail(*args):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", fail)
    with pytest.warns(UserWarning, match="no flock"), lock_scope():
        runs.write_text(runs.new_folder(tmp_path, "test") / "result", "")
    assert [path.name for path in tmp_path.iterdir()] == ["result"]
