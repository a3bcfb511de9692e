"""What test_cluster.py runs in each of torchrun's ranks."""

import contextlib
import io
import json
import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

from heeler import herding, learning, pursuit, ranks
from heeler.cli import main
from tests.learning.test_ppo import SMALL, Task
from tests.trainers import TRAINERS


def weights(module):
    return torch.nn.utils.parameters_to_vector(module.parameters()).tolist()


def check_alike(module):
    assert all(each == weights(module) for each in ranks.gathered(weights(module)))


def stop_after(limit):
    def stop(done, total):
        if done > limit:
            raise KeyboardInterrupt

    return stop


class Spare(torch.nn.Module):
    """Its first weights differ between the ranks, and one layer is never used."""

    def __init__(self):
        super().__init__()
        self.used, self.unused = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)

    def forward(self, chunks, levels, observations):
        return self.used(chunks)


def diffusion():
    rng = np.random.default_rng(0)
    episodes = [(seen, seen[:, :2]) for seen in rng.uniform(-1, 1, (40, 30, 3))]
    how = {"predicted_steps": 1, "executed_steps": 1, "width": 32, "depth": 1, "steps": 400}
    how |= {"batch_size": 65, "checkpoint_every": 100, "learning_rate": 0.01}
    run = learning.train_diffusion(episodes, **how)
    assert ranks.gathered(run.folder) == [Path("runs/train-1")] * 2
    check_alike(run.model)
    seen = rng.uniform(-1, 1, (200, 3))
    assert np.abs(learning.ChunkPlayer(run.model, seed=0)(seen) - seen[:, :2]).mean() < 0.1

    with pytest.raises(KeyboardInterrupt):
        learning.train_diffusion(episodes, "broken", progress=stop_after(250), **how)
    resumed = learning.train_diffusion(episodes, "broken", resume=True)
    assert weights(resumed.model) == weights(run.model)

    torch.manual_seed(ranks.RANK)
    check_alike(learning.train_diffusion(episodes, network=Spare(), steps=5).model)
    with pytest.raises(ValueError, match="batch_size must be at least the 2 ranks"):
        learning.train_diffusion(episodes, batch_size=1)


def ppo():
    envs = Task(ranks.share_of("worlds", 65))
    run = learning.train_ppo(envs, steps=80_000, checkpoint_every=10, **SMALL)
    check_alike(run.network)
    assert run.log[-1]["win_rate"] > 0.95
    assert 80_000 <= run.log[-1]["steps"] < 80_000 + 65 * 16

    torch.manual_seed(ranks.RANK)
    start = learning.ActorCritic(run.network.architecture)
    check_alike(learning.train_ppo(envs, steps=1, start=start, **SMALL).network)

    envs = gym.make_vec("heeler/Pursuit-v0", 4)
    learning.train_ppo(envs, steps=1)
    assert not np.array_equal(*ranks.gathered(envs.get_state()))


def ladder():
    how = {"steps": 1024, "worlds": 17, "width": 32, "levels": 1, "checkpoint_every": 2}
    how["map"] = pursuit.generate_city(12, seed=3)
    run = pursuit.train("unbroken", **how)
    with pytest.raises(KeyboardInterrupt):
        pursuit.train("stopped", progress=stop_after(2500), **how)
    pursuit.train("stopped", resume=True)
    for file in run.folder.glob("*.safetensors"):
        assert file.read_bytes() == Path("stopped", file.name).read_bytes()

    Path(f"machine-{ranks.RANK}").mkdir()
    with contextlib.chdir(f"machine-{ranks.RANK}"), pytest.raises(ValueError, match="must see"):
        pursuit.train(**how)


def commands():
    ranks.leading(herding.collect, "games", 4, step_limit=30)
    with contextlib.redirect_stdout(out := io.StringIO()):
        assert main(["herd", "train", "games", "--steps", "5", "--rollouts", "2", "--json"]) == 0
    assert json.loads(out.getvalue())["success_rate"] is not None
    assert main(["herd", "train", "games", "--out", "games"]) == 2
    assert main(["herd", "eval"]) == 2


def locks():
    def call_again(done, total):
        with pytest.raises(ValueError, match="in use"):
            TRAINERS["ppo"]("locked", resume=True)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):  # before the first checkpoint
        TRAINERS["ppo"]("locked", progress=call_again)
    resumed = TRAINERS["ppo"]("locked", resume=True, repeat_options=False)
    assert weights(resumed.network) == weights(TRAINERS["ppo"]("new", resume=True).network)


if __name__ == "__main__":
    assert os.environ["WORLD_SIZE"] == "2"
    for trial in (diffusion, ppo, ladder, commands, locks):
        trial()
    envs = gym.make_vec("heeler/Pursuit-v0", 4)
    with pytest.raises(KeyboardInterrupt):  # for one process to resume
        learning.train_ppo(envs, "half", steps=1024, checkpoint_every=1, progress=stop_after(500))
