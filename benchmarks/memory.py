"""Memory at the largest sizes and over long runs, on Linux: python -m benchmarks.memory"""

import itertools
import multiprocessing
import re
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

from heeler import herding, planning, pursuit

LONG_RUNS = ["heeler/Herding-v0", "heeler/Pursuit-v0", "streets", "flytrap est flytrap", "table"]


def status_bytes(name):
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak_bytes():
    return status_bytes("VmHWM")


def measure(worlds, options):
    """The process's peak, before the batch is made and after it has been stepped."""
    gym.make_vec("heeler/Herding-v0").reset()
    before = peak_bytes()
    envs = gym.make_vec("heeler/Herding-v0", worlds, alarm_radius=1e5, **options)
    result = envs.reset(seed=0)
    for _ in range(5):
        result = envs.step(np.ones(envs.action_space.shape, np.float32))
    del result
    return before, peak_bytes()


def film(videos):
    with tempfile.TemporaryDirectory() as folder:
        herding.compare(["expert", "strombom"], folder, videos=videos)
    return peak_bytes()


def pursue(side):
    """Long enough for the routes to nearly all goals to be found."""
    envs = gym.make_vec("heeler/Pursuit-v0", 1024, map=pursuit.generate_city(side, 2027))
    envs.reset(seed=0)
    actions = envs.action_space.sample()
    for _ in range(20 * side):
        envs.step(actions)
    return peak_bytes()


def drift(kind):
    """The process's memory after each tenth of a billion steps, or of a million plans."""
    if kind.startswith("heeler/"):
        envs, calls = gym.make_vec(kind, 4000), 250_000
        envs.reset(seed=0)
        actions = itertools.cycle([envs.action_space.sample() for _ in range(101)])
        work = lambda _: envs.step(next(actions))  # noqa: E731
    else:
        family, *how = kind.split()
        problems, calls = itertools.cycle(planning.make_problems(family, 100)), 1_000_000
        work = lambda seed: planning.plan(*next(problems)[:3], *how, seed=seed)  # noqa: E731
    sizes = []
    for call in range(1, calls + 1):
        work(call)
        if call % (calls // 10) == 0:
            sizes.append(status_bytes("VmRSS") / 1e6)
    return sizes


def plan_on(image, radius, planner, ends):
    result = planning.plan(planning.load_map(image, radius), *ends, planner)
    return result.reason or "solved", peak_bytes()


def large_maps():
    """Each with its name, a radius, a planner, and a start and goal."""
    side, rng = 4096, np.random.default_rng(0)
    town = planning.streets(side).blocked
    ends = planning.make_problems(planning.GridWorld(town, 2), 1)[0][1:3]
    yield "town", town, 0, "grid_search", ends
    yield "town", town, 2, "grid_search", ends

    # The worst case for a graph search: corners everywhere, and a wall that misleads it.
    noise = rng.random((side, side)) < 0.25
    noise[:-8, side // 2], noise[:8, side // 2 - 9 : side // 2], noise[-8:] = True, False, False
    noise[:8, side // 2 + 1 : side // 2 + 9] = False
    yield "noise", noise, 0, "grid_search", [(side / 2 - 3, 3), (side / 2 + 3, 3)]

    # Worse still: slanted rows of dots, with gaps that the robot barely fits.
    dots = (
        np.arange(side, dtype=np.int16) - 5 * np.arange(side, dtype=np.int16)[:, None]
    ) % 13 == 0
    dots[:-8, side // 2], dots[-8:] = True, False
    dots[:8, side // 2 - 9 : side // 2] = dots[:8, side // 2 + 1 : side // 2 + 9] = False
    yield "dots", dots, 1.1, "grid_search", [(side / 2 - 4, 4), (side / 2 + 5, 4)]
    for planner in ("rrt_connect", "est", "rrt_star"):
        yield "sealed", np.eye(side, dtype=bool), 0, planner, [(9, 900), (900, 9)]


def main():
    flock = {"num_sheep": 100_000, "neighbours": 10, "field_size": 15 * 100_000**0.5}
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        before, after = pool.apply(measure, (1, flock))
        print(f"100,000 sheep with 10 neighbours: {(after - before) / 100_000:.0f} bytes a sheep")
        _, after = pool.apply(measure, (1_000_000, {}))
        print(f"a million five-sheep worlds: {after / 1e6:.0f} MB for the whole process")
        for videos in (2, 20):
            print(
                f"compare, {videos} games in the video: {pool.apply(film, (videos,)) / 1e6:.0f} MB"
            )
        for side in (256, 1024):
            peak = pool.apply(pursue, (side,))
            print(f"1,024 pursuit games, {side} cells a side: {peak / 1e6:.0f} MB")
        for kind in LONG_RUNS:
            first, *_, last = pool.apply(drift, (kind,))
            print(f"{kind}: {first:.1f} MB after a tenth of the run, and {last:.1f} MB at its end")
        for name, blocked, *job in large_maps():
            with tempfile.NamedTemporaryFile(suffix=".png") as image:
                Image.fromarray(np.uint8(255) * ~blocked).save(image.name)
                outcome, peak = pool.apply(plan_on, (image.name, *job))
            print(f"4096 by 4096 {name}, radius {job[0]}, {job[1]}: {peak / 1e6:.0f} MB, {outcome}")


if __name__ == "__main__":
    main()
