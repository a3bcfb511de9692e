"""heeler beside native OMPL and pyastar2d, on one thread.

    python -m benchmarks.race_planners [FILE.scen]

With a MovingAI scenario file, its longer half is raced too. heeler is timed around the whole Python
call, OMPL around its C++ `solve` alone. In each round, each player solves each problem once.
"""

import sys
import time

import numpy as np
import pyastar2d

from benchmarks.peers import native_ompl
from heeler import planning
from heeler.reports import print_table

SEED, ROUNDS = 2027, 7


def timed(call, jobs):
    seconds = []
    for job in jobs:
        begun = time.perf_counter()
        call(*job)
        seconds.append(time.perf_counter() - begun)
    return np.median(seconds) * 1e6


def ours(problems, seed, planner=None, sampler="uniform", shorten=True):
    def solve(index, world, start, goal):
        result = planning.plan(
            world, start, goal, planner, sampler, seed=seed + index, shorten=shorten
        )
        assert result.solved

    return timed(solve, [(index, *problem[:3]) for index, problem in enumerate(problems)])


def astar(problems):
    weights = {p.world: np.where(p.world.blocked, np.inf, 1).astype(np.float32) for p in problems}
    jobs = [
        (weights[w], (int(s[1]), int(s[0])), (int(g[1]), int(g[0])), True)
        for w, s, g, _ in problems
    ]
    return timed(pyastar2d.astar_path, jobs)


def race(peer, heeler):
    """Cells for the medians over the rounds, in which the two take turns."""
    times = np.array([(peer(), heeler(SEED + 10_000 * turn)) for turn in range(ROUNDS)])
    ratios = times[:, 0] / times[:, 1]
    spread = f"{np.median(ratios):.1f} ({ratios.min():.1f}-{ratios.max():.1f})"
    return [*(f"{value:,.1f}" for value in np.median(times, axis=0)), spread]


def race_ompl(problems, shipped):
    """Returns a row for the default sampling planner, and one for the best planner and sampler."""
    setting = native_ompl.best_setting(problems)
    entries = [(planner, s) for planner in ("rrt_connect", "est") for s in ("uniform", shipped)]
    best = min(entries, key=lambda entry: min(ours(problems, s, *entry, False) for s in (0, 5000)))
    paths = zip(problems, native_ompl.run(problems, *setting)[1], strict=True)
    clips = [not p.world.edges_are_free(at[:-1], at[1:]).all() for p, at in paths if at is not None]
    rows = []
    for entry in (("rrt_connect", "uniform"), best):
        cells = race(
            lambda: np.median(native_ompl.run(problems, *setting)[0]) * 1e6,
            lambda seed, entry=entry: ours(problems, seed, *entry, False),
        )
        rows.append([" ".join(map(str, setting)), " ".join(entry), *cells, f"{np.mean(clips):.0%}"])
    return rows


def race_astar(problems):
    world = problems[0].world
    preparing = timed(planning.GridWorld, [(world.blocked,)] * 20)
    return [*race(lambda: astar(problems), lambda seed: ours(problems, seed)), f"{preparing:,.0f}"]


def main(scenarios=None):
    names = ("flytrap", "flytrap_large", "streets")
    sets = {name: (planning.make_problems(name, 200, SEED), name) for name in names}
    if scenarios:
        problems = sorted(planning.load_scenarios(scenarios), key=lambda problem: problem.optimum)
        sets["longer half"] = problems[len(problems) // 2 :], "streets"
        figures = planning.evaluate(problems, "grid_search", "uniform")[0].summary()
        print("grid_search solves {solved} of {problems}".format(**figures), end=", ")
        print(f"at {figures['mean_length_ratio']:.3f} of the file's optimum on average")
    print_table(
        ["Problems", "pyastar2d, us", "Default call, us", "Ratio", "Preparing the map, us"],
        [[name, *race_astar(problems)] for name, (problems, _) in sets.items()],
    )
    print_table(
        ["Problems", "OMPL's best", "heeler", "OMPL, us", "Ours, us", "Ratio", "OMPL clips"],
        [[name, *row] for name, each in sets.items() for row in race_ompl(*each)],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
