"""Recurrent PPO beside sb3-contrib's, on Pursuit-v0: python -m benchmarks.race_ppo [THREADS]

Both have one shared LSTM of 128, two epochs, and the same rollouts. Neither has shaped rewards or a
privileged critic. Speed is measured in turns, and then each trains to a capture rate.
"""

import collections
import contextlib
import statistics
import sys
import tempfile
import time
from functools import partial

import gymnasium as gym
import torch
from sb3_contrib import RecurrentPPO

from heeler.learning import train_ppo
from heeler.sb3 import make_vec_env

NAME, WORLDS, MINIBATCH, SEED = "heeler/Pursuit-v0", 2048, 8192, 2027
HORIZONS = (16, 32, 128)  # the ladder's, the default of train_ppo, and that of sb3-contrib
TARGET, WINDOW = 0.45, 4000  # the capture rate, over this many of the latest training games
MOST_SECONDS = 300


class Reached(Exception):
    pass


class Meter(gym.vector.VectorWrapper):
    """Raises `Reached` after a number of steps, or else at the target."""

    def __init__(self, envs, most_steps):
        super().__init__(envs)
        self.most_steps, self.steps, self.began = most_steps, 0, None
        self.wins = collections.deque([0] * WINDOW, WINDOW)

    def step(self, actions):
        self.began = self.began or time.perf_counter()
        self.seconds = time.perf_counter() - self.began
        if self.steps == self.most_steps or self.seconds > MOST_SECONDS:
            raise Reached
        *_, terminated, truncated, info = result = self.env.step(actions)
        self.steps += WORLDS
        if self.most_steps is None:
            self.wins.extend(info["won"][terminated | truncated].tolist())
            if sum(self.wins) >= TARGET * WINDOW:
                raise Reached
        return result


def ours(meter_of, horizon, precision="auto"):
    envs = meter_of(gym.make_vec(NAME, WORLDS))
    shape = {"horizon": horizon, "minibatches": WORLDS * horizon // MINIBATCH, "epochs": 2}
    with tempfile.TemporaryDirectory() as out:
        train_ppo(envs, out, steps=10**8, seed=SEED, memory=128, precision=precision, **shape)


def theirs(meter_of, horizon):
    envs = make_vec_env(NAME, WORLDS, num_threads=1)
    envs.envs = meter_of(envs.envs)
    network = {"lstm_hidden_size": 128, "shared_lstm": True, "enable_critic_lstm": False}
    shape = {"n_steps": horizon, "batch_size": MINIBATCH, "n_epochs": 2}
    options = {"learning_rate": 0.003, "seed": SEED, "device": "cpu"}
    RecurrentPPO("MlpLstmPolicy", envs, policy_kwargs=network, **shape, **options).learn(10**8)


def measure(player, horizon, most_steps=None):
    meters = []

    def meter_of(envs):
        meters.append(Meter(envs, most_steps))
        return meters[0]

    with contextlib.suppress(Reached):
        player(meter_of, horizon)
    return meters[0].steps, meters[0].seconds


def main():
    if len(sys.argv) > 1:
        torch.set_num_threads(int(sys.argv[1]))
    players = {
        "heeler": (ours, 3),
        "float32": (partial(ours, precision="float32"), 1),
        "sb3-contrib": (theirs, 1),
    }
    for horizon in HORIZONS:
        speeds = collections.defaultdict(list)
        for _ in range(3):
            for name, (player, length) in players.items():
                steps, seconds = measure(player, horizon, length * WORLDS * max(HORIZONS))
                speeds[name].append(steps / seconds)
        for name, each in speeds.items():
            ratios = [a / b for a, b in zip(each, speeds["sb3-contrib"], strict=True)]
            print(
                f"horizon {horizon}, {name}: {statistics.median(each):,.0f} steps a second, "
                f"{statistics.median(ratios):.1f} times sb3-contrib "
                f"({min(ratios):.1f} to {max(ratios):.1f})",
                flush=True,
            )
    for name in ("heeler", "sb3-contrib"):
        steps, seconds = measure(players[name][0], HORIZONS[0])
        outcome = "gave up" if seconds > MOST_SECONDS else f"captures {TARGET:.0%}"
        print(f"{name}: {outcome} after {seconds:.1f} s and {steps:,} steps", flush=True)


if __name__ == "__main__":
    main()
