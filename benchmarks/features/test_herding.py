"""Each herding function at a small and a large size."""

import functools
import subprocess
import sys

import numpy as np
import pytest

from heeler import herding

sized = pytest.mark.parametrize
SEED = 2027


@functools.cache
def games(count, sheep=5):
    return herding.play_episodes("expert", count, SEED, num_sheep=sheep)


@sized("dogs", [2, 16])
def test_parallel_env_100_steps(timed, dogs):
    env = herding.parallel_env(num_dogs=dogs, num_sheep=10 * dogs)
    actions = dict.fromkeys(env.possible_agents, np.ones(2, np.float32))
    timed(lambda: (env.reset(seed=SEED), [env.step(actions) for _ in range(100)]))


@sized("sheep", [5, 200])
@sized("name", ["expert", "novice", "diffusion"])
def test_evaluate_50_games(timed, name, sheep):
    timed(lambda: herding.evaluate(name, 50, SEED, num_sheep=sheep))


@sized("episodes", [1, 1000])
def test_play_episodes(timed, episodes):
    timed(lambda: herding.play_episodes("diffusion", episodes, SEED))


@sized("dogs", [2, 8])
def test_split_flock(timed, dogs):
    policy = herding.load_policy("expert", dogs, split_flock=True)
    timed(lambda: herding.evaluate(policy, 50, SEED, num_dogs=dogs, num_sheep=50))


@sized(("episodes", "sheep", "frames"), [(1, 5, False), (100, 100, False), (3, 5, True)])
def test_collect(timed, folders, episodes, sheep, frames):
    timed(lambda: herding.collect(next(folders), episodes, SEED, num_sheep=sheep, frames=frames))


@sized(("count", "sheep"), [(1, 5), (100, 100)])
@sized("work", ["save_demos", "load_demos", "convert", "save_paths"])
def test_recordings(timed, folders, work, count, sheep):
    saved = herding.save_demos(played := games(count, sheep), next(folders))
    calls = {
        "save_demos": lambda: herding.save_demos(played, next(folders)),
        "load_demos": lambda: herding.load_demos(saved),
        "convert": lambda: herding.convert(saved, next(folders).with_suffix(".zarr")),
        "save_paths": lambda: herding.save_paths(saved.with_suffix(".png"), {"expert": played}),
    }
    timed(calls[work])


@sized(("panels", "sheep"), [(1, 5), (4, 100)])
def test_save_video(timed, tmp_path, panels, sheep):
    players = {str(panel): games(1, sheep) for panel in range(panels)}
    timed(lambda: herding.save_video(tmp_path / "games.mp4", players))


@sized("episodes", [1, 2000])
def test_compare(timed, folders, episodes):
    timed(lambda: herding.compare(["expert", "novice"], next(folders), episodes=episodes, videos=0))


@sized(("count", "sheep"), [(5, 5), (300, 100)])
@sized("inputs", ["flock", "furthest", "image"])
def test_train_100_steps(timed, folders, inputs, count, sheep):
    played = games(count, sheep)
    timed(lambda: herding.train(played, next(folders), inputs=inputs, steps=100, rollouts=0))


@sized("others", [0, 1])
@sized("work", ["train 500 steps", "evaluate 250 games"])
def test_beside_a_busy_program(timed, folders, request, work, others):
    for _ in range(others):
        other = subprocess.Popen([sys.executable, "-c", "while True: pass"])
        request.addfinalizer(lambda other=other: (other.kill(), other.wait()))
    if work.startswith("train"):
        timed(lambda: herding.train(games(20), next(folders), steps=500, rollouts=0))
    else:
        timed(lambda: herding.evaluate("diffusion", 250, SEED))
