"""Each trainer behind one signature, with a tiny run that has at least two checkpoints."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from heeler import herding, learning, planning, pursuit
from heeler.learning.ppo.network import Architecture

STORED = Path(__file__).parent / "stored"
EPISODES = [(each, each[:, :2]) for each in np.random.default_rng(0).normal(size=(4, 5, 3))]
DIFFUSION = {"steps": 4, "batch_size": 4, "checkpoint_every": 2, "seed": 3}
PPO = {"width": 32, "memory": 32, "horizon": 4, "checkpoint_every": 2, "seed": 3}


def bind_options(train, **options):
    """A resumed run must not need `options` again, which `repeat_options=False` tests."""
    return lambda out, repeat_options=True, **kwargs: train(
        out, **(options if repeat_options else {}) | kwargs
    )


@functools.cache
def make_problems():
    return planning.make_problems("flytrap", 4, training=True)


def make_start_network():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        observation_size = pursuit.PursuitVectorEnv(1).single_observation_space.shape[0]
        return learning.ActorCritic(Architecture(observation_size, [2], 0, 32, 32))


def train_ppo(out, fine_tune=False, **kwargs):
    start = make_start_network() if fine_tune else None
    return learning.train_ppo(pursuit.PursuitVectorEnv(4), out, start=start, **kwargs)


TRAINERS = {
    "diffusion": bind_options(
        lambda out, **kwargs: learning.train_diffusion(EPISODES, out, **kwargs),
        **DIFFUSION | {"width": 16, "depth": 1},
    ),
    "herding": bind_options(
        lambda out, **kwargs: herding.train(STORED / "recording-v1", out, rollouts=0, **kwargs),
        **DIFFUSION | {"start": STORED / "flock-v1.safetensors"},
    ),
    "ppo": bind_options(train_ppo, **PPO, steps=64, fine_tune=True, task={"name": "mine"}),
    "ladder": bind_options(
        lambda out, **kwargs: pursuit.train(out, **kwargs), **PPO, steps=16, worlds=4, levels=0
    ),
    "response": bind_options(
        lambda out, **kwargs: pursuit.train_response("evader", "random", out, **kwargs),
        **PPO | {"steps": 64, "worlds": 4},
    ),
    "sampler": bind_options(
        lambda out, **kwargs: planning.train(make_problems(), out, **kwargs),
        **{"planners": ["est", "rrt_connect"], "objective": "cost", "seed": 3},
        **{"iterations": 11, "rollouts": 1},
    ),
}


def read_results(directory):
    """Maps every path under `directory` to the part of its content that a rerun must reproduce."""
    results = {}
    for path in directory.rglob("*"):
        content = None
        if path.name == "log.csv":
            content = pd.read_csv(path).drop(columns="seconds", errors="ignore").to_csv()
        elif path.suffix == ".safetensors" and path.stem != "checkpoint":
            content = path.read_bytes()
        results[path.relative_to(directory)] = content
    return results
