"""The game's frames, the views, and reading and showing recordings."""

import os

import numpy as np
import pytest

from heeler import herding
from heeler.herding.options import PlayConfig
from heeler.herding.playing import Screen
from heeler.herding.recorder import Recorder
from heeler.herding.session import Session
from heeler.media.window import Window


@pytest.mark.parametrize("sheep", [5, 1000])
def test_frame(benchmark, tmp_path, monkeypatch, sheep):
    """On the screen in DISPLAY, if there is one. Every frame makes a step, as at --speed 60."""
    if "DISPLAY" not in os.environ:
        monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    benchmark.group = "a frame of herd play, with a policy dog"
    with Window("benchmark", 0, needs_screen=True) as window:
        game = herding.HerdingConfig(num_sheep=sheep, step_limit=10_000, terminate_on_win=False)
        screen = Screen(Session(["diffusion"], game, 0), Recorder(tmp_path), PlayConfig(speed=60))
        benchmark.pedantic(
            lambda: window.present(screen.frame(window.events())), rounds=3000, warmup_rounds=5
        )
    slowest = np.quantile(benchmark.stats.stats.data, 0.99)
    print(f"\n{sheep} sheep: 99% of frames take under {1000 * slowest:.1f} ms")


@pytest.mark.parametrize("observation", ["image", "per_dog"])
@pytest.mark.parametrize("sheep", [5, 100])
def test_view(benchmark, sheep, observation):
    benchmark.group = "a step of 1024 worlds with two dogs and a view, on one thread"
    options = {"num_sheep": sheep, "num_dogs": 2, "observation": observation, "num_threads": 1}
    envs = herding.HerdingVectorEnv(1024, **options)
    envs.reset(seed=0)
    benchmark(envs.step, np.zeros((1024, 4), np.float32))


@pytest.mark.parametrize("games", [1000, 10_000])
@pytest.mark.parametrize("form", ["folder", "zarr"])
def test_load(benchmark, tmp_path, games, form):
    benchmark.group = "load_demos"
    path = herding.collect(tmp_path / "games", games).folder
    path = herding.convert(path, tmp_path / "games.zarr") if form == "zarr" else path
    os.sync()
    benchmark.pedantic(herding.load_demos, [path], rounds=1)


def test_compare(benchmark, tmp_path):
    benchmark.group = "compare: three policies, 200 games, and a video of three"
    benchmark.pedantic(herding.compare, [["strombom", "expert", "diffusion"], tmp_path])
