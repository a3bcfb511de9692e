"""One process beside two of torchrun's ranks: python -m benchmarks.ranks_study"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from heeler import herding, pursuit

SEEDS, TEST_SEED = (1, 2, 3), 2027
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]


def shepherd(folder):
    result = herding.evaluate(folder, 1000, TEST_SEED)
    return f"{result.success_rate:.1%} in a median of {result.median_steps:g} steps"


def team(folder):
    return f"{pursuit.evaluate(folder, 'level0', 4000, TEST_SEED).capture_rate:.1%} captured"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        games = herding.collect(Path(scratch, "games"), 200).folder
        jobs = [
            (["herd", "train", games, "--steps=4000", "--rollouts=0"], shepherd),
            (["pursuit", "train", "--against-evader=level0", "--steps=5000000"], team),
        ]
        for command, measure in jobs:
            for ranks, launcher in ((1, []), (2, TORCHRUN)):
                for seed in SEEDS:
                    line = [*launcher, "-m", "heeler", *command, f"--seed={seed}", "--json"]
                    began = time.perf_counter()
                    printed = subprocess.check_output([sys.executable, *line], cwd=scratch)
                    seconds = time.perf_counter() - began
                    figure = measure(Path(scratch, json.loads(printed)["out"]))
                    print(f"{command[0]}, {ranks} ranks, seed {seed}: {figure}, {seconds:.0f} s")


if __name__ == "__main__":
    main()
