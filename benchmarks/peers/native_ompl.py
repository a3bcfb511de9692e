"""Builds native_ompl.cpp against the system's OMPL (Debian: libompl-dev), and runs it."""

import itertools
import subprocess
from pathlib import Path

import numpy as np

SOURCE = Path(__file__).with_suffix(".cpp")
PROGRAM = SOURCE.parents[2] / "build/native_ompl"
PLANNERS = [
    "RRT",
    "RRTConnect",
    "BiTRRT",
    "EST",
    "BiEST",
    "ProjEST",
    "KPIECE1",
    "BKPIECE1",
    "LBKPIECE1",
    "SBL",
]
RANGES = (1, 1.5, 2, 3, 4, 6, 8, 16, 32, 64, 128)


def build():
    if PROGRAM.exists() and PROGRAM.stat().st_mtime > SOURCE.stat().st_mtime:
        return
    headers = next(Path("/usr/include").glob("ompl-*"), None)
    if headers is None:
        raise SystemExit("This benchmark needs OMPL: apt install libompl-dev libeigen3-dev")
    PROGRAM.parent.mkdir(exist_ok=True)
    flags = ["-std=c++17", "-O3", "-march=native", f"-I{headers}", "-I/usr/include/eigen3"]
    subprocess.run(["c++", *flags, SOURCE, "-lompl", "-o", PROGRAM], check=True)


def run(problems, planner, reach, time_limit=1.0):
    """Each problem's seconds, and its path or None."""
    build()
    lines = []
    for world, start, goal, _ in problems:
        cells = (world.blocked.astype(np.uint8) + ord("0")).tobytes().decode()
        lines.append(" ".join(map(str, [*world.blocked.shape, cells, *start, *goal])))
    command = [PROGRAM, planner, str(reach), str(time_limit)]
    output = subprocess.check_output(command, input="\n".join(lines), text=True)
    rows = [np.array(line.split(), float) for line in output.splitlines()]
    return [row[0] for row in rows], [row[2:].reshape(-1, 2) if row[1] else None for row in rows]


def best_setting(problems):
    """The planner and range with the least median time: from a short heat, and then a final."""

    def median(setting, some, time_limit):
        return np.median(run(some, *setting, time_limit)[0])

    few = problems[:: max(1, len(problems) // 15)]
    heat = sorted(itertools.product(PLANNERS, RANGES), key=lambda each: median(each, few, 0.005))
    return min(heat[:8], key=lambda each: median(each, problems, 0.02))
