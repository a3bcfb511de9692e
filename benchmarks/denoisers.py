"""Compares the denoisers at equal training time: python -m benchmarks.denoisers"""

import tempfile
import time
from pathlib import Path

import numpy as np

from heeler import herding
from heeler.reports import print_table

SECONDS = 60
SEED = 2027
CANDIDATES = [
    {"denoiser": "mlp", "width": 256, "depth": 3},
    {"denoiser": "mlp", "width": 128, "depth": 3},
    {"denoiser": "transformer", "width": 64, "depth": 2},
    {"denoiser": "unet", "width": 64, "depth": 2},
]


def seconds_per_step(episodes, out, options):
    times = []
    herding.train(
        episodes, out, steps=150, progress=lambda *_: times.append(time.perf_counter()), **options
    )
    return np.median(np.diff(times))


def chunk_milliseconds(model):
    policy, observation = herding.load_policy(model), herding.HerdingEnv().reset(seed=0)[0]
    times = []
    for _ in range(50):
        policy.reset()
        start = time.perf_counter()
        policy(observation)
        times.append(time.perf_counter() - start)
    return 1000 * np.median(times)


def measure(episodes, folder, options):
    options = options | {"rollouts": 0}
    steps = round(SECONDS / seconds_per_step(episodes, folder / "trial", options))
    run = herding.train(episodes, folder / "run", steps=steps, **options)
    result = herding.evaluate(run.model, 500, SEED)
    return [
        "{denoiser} {width}x{depth}".format(**options),
        f"{sum(weights.numel() for weights in run.model.parameters()):,}",
        f"{steps:,}",
        f"{run.losses[-1]['validation']:.4f}",
        f"{result.won.sum()}/500",
        f"{result.median_steps:g}",
        f"{chunk_milliseconds(run.model):.1f}",
    ]


def main():
    with tempfile.TemporaryDirectory() as name:
        episodes = herding.load_demos(herding.collect(Path(name, "demos"), 1000, SEED).folder)
        rows = [measure(episodes, Path(name, str(i)), each) for i, each in enumerate(CANDIDATES)]
    print_table(["Denoiser", "Weights", "Steps", "Loss", "Won", "Median", "Chunk, ms"], rows)


if __name__ == "__main__":
    main()
