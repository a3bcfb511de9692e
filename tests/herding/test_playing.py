import ctypes
import errno
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pygame
import pytest

from heeler import herding
from heeler.herding import recorder as recorder_module
from heeler.herding.options import PlayConfig
from heeler.herding.playing import FRAMES_BETWEEN_GAMES, Screen
from heeler.herding.recorder import Recorder
from heeler.herding.session import Session
from heeler.media.controls import Controls
from heeler.media.window import Window

DIAGONAL = 0.5**0.5


def down(name):
    return pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(name))


def up(name):
    return pygame.event.Event(pygame.KEYUP, key=pygame.key.key_code(name))


def tap(name):
    return [down(name), up(name)]


def axis(which, share, pad=7):
    value = round(32767 * share)
    return pygame.event.Event(pygame.CONTROLLERAXISMOTION, instance_id=pad, axis=which, value=value)


@pytest.fixture
def window():
    with Window("test", 0) as opened:
        yield opened


@pytest.fixture
def open_game(tmp_path, window):
    """A screen that makes one step a frame, and its recorder."""

    def start(dogs, frames=False, **options):
        game = herding.HerdingConfig(**{"num_dogs": len(dogs), "step_limit": 10} | options)
        recorder = Recorder(tmp_path / "games")
        config = PlayConfig(speed=60, pixels=480, frames=frames)
        return Screen(Session(dogs, game, 0), recorder, config), recorder

    return start


def run(screen, frames, *events):
    for frame in range(frames):
        screen.frame(events if frame == 0 else [])


def test_a_game_waits_for_a_key_and_records_each_move(open_game):
    screen, recorder = open_game(["person"], frames=True)
    run(screen, 5)
    assert len(screen.session.rows) == 1
    run(screen, 3, down("d"))
    run(screen, 2, down("up"))
    run(screen, 2, up("d"), up("up"))
    run(screen, 3, *tap("a"))
    (game,) = herding.load_demos(recorder.folder)
    expected = [(1, 0)] * 3 + [(DIAGONAL, -DIAGONAL)] * 2 + [(0, 0)] * 2 + [(-1, 0), (0, 0), (0, 0)]
    np.testing.assert_allclose(game.actions, expected, atol=1e-4)
    assert (game.meta["player"], game.meta["won"], game.taught.all()) == ("person", False, True)
    names = {file.name for file in (recorder.folder / "1").iterdir()}
    assert names == {"pos.csv", "sheep_pos.csv", "target_pos.csv", "meta.json", "img"}
    np.testing.assert_array_equal(game.frames, herding.Camera(pixels=180)(game.observations))


def test_pause_restart_and_discard(open_game):
    screen, recorder = open_game(["person"])
    session, start = screen.session, screen.session.rows[0]
    run(screen, 3, down("d"))
    run(screen, 4, down("space"))
    run(screen, 1, down("space"), up("space"))  # A held key repeats.
    assert (session.state, len(session.rows)) == ("paused", 4)
    run(screen, 1, up("d"), *tap("r"))
    np.testing.assert_array_equal(session.rows, [start])
    run(screen, 2, *tap("d"))
    run(screen, 1, *tap("backspace"))
    assert (session.state, recorder.saved) == ("waiting", [])
    assert (session.rows[0] != start).any()

    for _ in range(2):
        run(screen, 10 + FRAMES_BETWEEN_GAMES, *tap("d"))
    run(screen, 1, *tap("backspace"), *tap("backspace"))
    assert len(herding.load_demos(recorder.folder)) == 1
    assert len(herding.load_demos(next(recorder.folder.glob(".discarded*")))) == 1


def test_the_dog_runs_to_the_mouse(open_game):
    screen, _ = open_game(["person"], step_limit=100)
    run(screen, 1)
    run(screen, 90, pygame.event.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=(240, 240)))
    np.testing.assert_allclose(screen.session.rows[-1][0, :2], (75, 75), atol=2)


def test_only_a_persons_corrections_are_learned(open_game, tmp_path):
    screen, recorder = open_game(["diffusion", "diffusion"])
    run(screen, 3, *tap("tab"))
    run(screen, 4, down("s"))
    run(screen, 3 + FRAMES_BETWEEN_GAMES + 10, up("s"))
    corrected, watched = herding.load_demos(recorder.folder)
    assert (corrected.meta["taught"], watched.meta["taught"]) == ([[1, 3, 7]], [])
    np.testing.assert_allclose(corrected.actions[3:7, 2:], [(0, 1)] * 4, atol=1e-4)
    assert np.abs(corrected.actions[7:, 2]).min() > 0

    run_ = herding.train(
        recorder.folder, tmp_path / "run", start="diffusion", steps=150, reflect=False, rollouts=0
    )
    seen = corrected.observations[3]
    assert (
        herding.load_policy("diffusion", 2)(seen)[3]
        < 0.5
        < herding.load_policy(run_.model, 2)(seen)[3]
    )
    with pytest.raises(ValueError, match="trained policy do not count"):
        herding.train([watched], tmp_path / "none")


def test_two_people_beside_a_script_and_a_function(open_game):
    screen, recorder = open_game(["person", "expert", "person", lambda seen: seen[:, :2] * 0 + 0.5])
    run(screen, 10, down("w"), down("left"))
    (game,) = herding.load_demos(recorder.folder)
    np.testing.assert_allclose(
        game.actions[0, [0, 1, 4, 5, 6, 7]], [0, -1, -1, 0, 0.5, 0.5], atol=1e-4
    )
    assert game.taught.all(axis=1).tolist() == [True, False, True, False]


@pytest.mark.usefixtures("window")
def test_a_stick_has_a_dead_zone_and_a_trigger_is_no_stick():
    controls = Controls(0.2)
    controls.update([axis(pygame.CONTROLLER_AXIS_TRIGGERLEFT, 1), axis(0, 0.1), axis(1, -0.1)])
    assert controls.take_moves(1) == [None]
    controls.update([axis(0, 0.6), axis(1, 0)])
    assert controls.take_moves(2) == [None, pytest.approx(0.5, abs=1e-3)]
    controls.update([axis(0, -1), axis(1, -1)])
    assert controls.take_moves(1) == [pytest.approx(-DIAGONAL - DIAGONAL * 1j)]


@pytest.mark.skipif(sys.platform != "linux", reason="finds SDL in the process's maps")
def test_a_virtual_controller_is_plugged_in_and_out(open_game, window):
    lines = Path("/proc/self/maps").read_text().splitlines()
    sdl = ctypes.CDLL(next(line.split()[-1] for line in lines if "libSDL2-" in line))
    sdl.SDL_SetHint(b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", b"1")
    screen, _ = open_game(["person"])
    index = sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    device = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
    try:
        for tilt in (0, 0, 32767, 32767):
            sdl.SDL_JoystickSetVirtualAxis(device, 1, tilt)
            screen.frame(window.events())
    finally:
        sdl.SDL_JoystickDetachVirtual(index)
    screen.frame(window.events())
    rows = screen.session.rows
    np.testing.assert_allclose(rows[-1][0, :2] - rows[-2][0, :2], (0, 2), atol=1e-3)
    assert screen.session.state == "paused"


@pytest.fixture
def full_disk(monkeypatch, tmp_path):
    """Writing fails half way under the folders in the list."""
    full, write = [], recorder_module.write_tables

    def failing(episode, folder):
        write(episode, folder)
        if folder.parent in full:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recorder_module, "write_tables", failing)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return full


def test_a_game_waits_for_room_on_the_disk(open_game, full_disk, tmp_path):
    screen, recorder = open_game(["expert"])
    full_disk.append(recorder.folder)
    run(screen, 10)
    run(screen, 2 * FRAMES_BETWEEN_GAMES, *tap("r"), *tap("backspace"))
    assert (screen.session.state, list(recorder.folder.iterdir())) == ("over", [])
    assert herding.load_demos(recorder.refuge)[0].steps == 10
    full_disk.clear()
    run(screen, 60)
    assert list(tmp_path.iterdir()) == [recorder.folder]
    assert [game.steps for game in herding.load_demos(recorder.folder)] == [10]


def test_a_game_that_never_gets_room_is_put_elsewhere(tmp_path, full_disk):
    recorder = Recorder(tmp_path / "games")
    full_disk.append(recorder.folder)
    recorder.add(*herding.play_episodes("expert", step_limit=4))
    with pytest.raises(OSError, match=r"No space left.*heeler-games-"):
        recorder.close()
    assert herding.load_demos(next(tmp_path.glob("heeler-games-*")))[0].steps == 4


@pytest.mark.parametrize("out", ["", "games/1", "games.zarr"])
def test_no_game_is_put_where_it_would_be_missed_or_hide_others(tmp_path, out):
    herding.convert(herding.collect(tmp_path / "games", 1).folder, tmp_path / "games.zarr")
    with pytest.raises(ValueError, match="choose"):
        Recorder(tmp_path / out)


def start_playing(folder, options, **environment):
    command = [sys.executable, "-m", "heeler", "herd", "play", "--out", folder, *options.split()]
    env = {name: value for name, value in (os.environ | environment).items() if value}
    return subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_two_games_share_a_folder_and_one_is_killed(tmp_path):
    quick = "--dogs expert --step-limit 3 --speed 600"
    with (
        start_playing(tmp_path, quick) as killed,
        start_playing(tmp_path, f"{quick} --episodes 2") as other,
    ):
        try:
            other.communicate(timeout=120)
            wait_for((tmp_path / "3").exists)
        finally:
            killed.kill()
    games = herding.load_demos(tmp_path)
    assert len({game.meta["seed"] for game in games}) == len(games) >= 3


def test_a_number_that_is_taken_at_the_last_moment_is_passed_over(tmp_path, monkeypatch):
    ours, theirs = herding.play_episodes("expert", 2, step_limit=2)
    rename = Path.rename

    def overtaken(path, target):
        monkeypatch.undo()
        Recorder(tmp_path).add(theirs)
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", overtaken)
    Recorder(tmp_path).add(ours)
    assert [game.meta for game in herding.load_demos(tmp_path)] == [theirs.meta, ours.meta]


@pytest.mark.parametrize("driver", ["offscreen", "x11"])
def test_without_a_screen_it_says_so(heeler, monkeypatch, driver):
    pygame.display.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", driver)
    monkeypatch.delenv("DISPLAY", raising=False)
    assert "no screen" in heeler("herd play", status=2)
    assert not Path("runs").exists()


@pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool"
)
def test_real_keys_in_a_real_window_beside_a_policy(tmp_path):
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-noreset",
        "-nolisten",
        "tcp",
        "-screen",
        "0",
        "800x800x24",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        display = {"DISPLAY": f":{server.stdout.readline().strip()}"}

        def xdotool(line):
            words, env = ["xdotool", *line.split()], os.environ | display
            return subprocess.run(words, env=env, capture_output=True, text=True, timeout=60).stdout

        options = "--dogs person diffusion --step-limit 40 --episodes 1 --json"
        with start_playing(tmp_path, options, SDL_VIDEODRIVER="x11", **display) as game:
            try:
                found = wait_for(lambda: xdotool("search --onlyvisible --class ."))
                xdotool(f"mousemove 400 400 windowfocus --sync {found} keydown d keydown Up")
                out, err = game.communicate(timeout=120)
            finally:
                game.kill()
                server.terminate()
    assert json.loads(out or "{}").get("episodes") == 1, err
    (played,) = herding.load_demos(tmp_path)
    np.testing.assert_allclose(played.actions[-1, :2], (DIAGONAL, -DIAGONAL), atol=1e-4)
    assert np.linalg.norm(played.dogs[-1, 1] - played.dogs[0, 1]) > 40
    assert played.meta["player"] == "person, diffusion"
