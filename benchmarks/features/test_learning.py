"""The learners on tasks that are not heeler's, and the command's start."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from heeler import learning

sized = pytest.mark.parametrize


def episodes(count, width):
    seen = np.random.default_rng(2027).normal(size=(count, 100, width)).astype(np.float32)
    return [(each, each[:, :2]) for each in seen]


@sized(("count", "width"), [(2, 3), (2000, 100)])
@sized("denoiser", ["mlp", "transformer", "unet"])
def test_train_diffusion_10_steps(timed, folders, denoiser, count, width):
    data = episodes(count, width)
    timed(lambda: learning.train_diffusion(data, next(folders), denoiser=denoiser, steps=10))


@sized("worlds", [1, 1024])
def test_a_chunk_players_16_steps(timed, tmp_path, worlds):
    learning.train_diffusion(episodes(2, 20), tmp_path, steps=1)
    player = learning.ChunkPlayer(learning.DiffusionModel.load(tmp_path))
    timed(lambda: [player(np.zeros((worlds, 20))) for _ in range(16)])


@sized("count", [2, 5000])
@sized("work", ["save_replay", "load_replay"])
def test_replay_buffers(timed, folders, work, count):
    data = [{"state": seen, "action": done} for seen, done in episodes(count, 20)]
    learning.save_replay(saved := next(folders), data)
    timed(
        lambda: (
            learning.load_replay(saved)
            if work == "load_replay"
            else learning.save_replay(next(folders), data)
        )
    )


@sized("worlds", [8, 4096])
def test_train_ppo_4_rollouts(timed, folders, worlds):
    envs = gym.make_vec("CartPole-v1", worlds)
    timed(lambda: learning.train_ppo(envs, next(folders), steps=4 * 32 * worlds))


@sized(
    "command",
    [
        "--help",
        "herd train --help",
        "pursuit train --help",
        "plan train --help",
        "herd eval --episodes 1",
        "pursuit eval --episodes 1",
        "plan solve",
    ],
)
def test_a_new_process(timed, tmp_path, command):
    line = [sys.executable, "-m", "heeler", *command.split()]
    timed(lambda: subprocess.run(line, cwd=tmp_path, check=True, capture_output=True))
