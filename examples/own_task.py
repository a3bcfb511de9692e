"""Trains a Diffusion Policy on a replay buffer of another task. It needs the zarr extra.

A point in three dimensions has to reach a target. The buffer is written here by a script, but any
in Diffusion Policy's layout will do: arrays under data/, and meta/episode_ends.
"""

import tempfile
from pathlib import Path

import numpy as np

from heeler import learning

STEPS, SPEED = 40, 0.1


def demonstrate(rng):
    place, target = rng.uniform(-1, 1, (2, 3))
    places, actions = [], []
    for _ in range(STEPS):
        places.append(place)
        actions.append((0.3 * (target - place) / SPEED + rng.normal(0, 0.2, 3)).clip(-1, 1))
        place = place + SPEED * actions[-1]
    targets = np.tile(target, (STEPS, 1))
    return {"place": np.array(places), "target": targets, "action": np.array(actions)}


def success_rate(model, worlds=200):
    policy = learning.ChunkPlayer(model)
    places, targets = np.random.default_rng(1).uniform(-1, 1, (2, worlds, 3))
    for _ in range(STEPS):
        places += SPEED * policy(np.hstack([places, targets]))
    return float((np.linalg.norm(places - targets, axis=1) < 0.25).mean())


def main():
    with tempfile.TemporaryDirectory() as folder:
        buffer, rng = Path(folder, "reach.zarr"), np.random.default_rng(0)
        learning.save_replay(buffer, (demonstrate(rng) for _ in range(300)))

        episodes = learning.load_replay(buffer, observations=["place", "target"])
        run = learning.train_diffusion(
            episodes,
            Path(folder, "run"),
            steps=1000,
            predicted_steps=4,
            executed_steps=2,
            rollouts=success_rate,
        )
    return run.losses[-1]["success_rate"]


if __name__ == "__main__":
    print(f"{main():.0%} of new targets reached")
