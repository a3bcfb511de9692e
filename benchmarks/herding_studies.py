"""The studies of docs/studies.md: python -m benchmarks.herding_studies NAME [PICTURE.png]"""

import itertools
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from heeler import herding
from heeler.media.figures import save_figure
from heeler.reports import print_table

SEED = 2027  # of the games that are reported, which no training or tuning plays
GAMES = 500


def in_parallel(function, jobs):
    """A process for each CPU, with one thread each, so that no figure depends on their number."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(None, context, torch.set_num_threads, (1,)) as pool:
        return list(pool.map(function, *zip(*jobs, strict=True)))


def recorded(count, seed=0, policy="expert", **game):
    with tempfile.TemporaryDirectory() as folder:
        return herding.load_demos(
            herding.collect(folder, count, seed, policy=policy, **game).folder
        )


def trained(games, out, **options):
    return herding.train(games, out, rollouts=0, **options).folder


def score(data, options):
    with tempfile.TemporaryDirectory() as folder:
        return herding.evaluate(trained(recorded(**data), folder, **options), GAMES, SEED)


def cell(result):
    return f"{result.success_rate:.1%}, {result.median_steps:g}"


def images():
    ways = {
        "the defaults": {},
        "no nudge": {"nudge": 0},
        "no nudge, no reflect": {"nudge": 0, "reflect": False},
        "rotate": {"rotate": True},
    }
    kinds = ["image", "positions"]
    runs = [{"inputs": kind, **way} for way in ways.values() for kind in kinds]
    runs += [{"inputs": "furthest"}, {"inputs": "flock"}]
    results = in_parallel(score, [({"count": 1000}, run | {"steps": 8000}) for run in runs])
    rows = zip(ways, results[::2], results[1::2], strict=False)
    print_table(["Augmentation", *kinds], ([way, cell(a), cell(b)] for way, a, b in rows))
    print(f"furthest: {cell(results[-2])}\nflock: {cell(results[-1])}")


def derived():
    cases, seeds = list(itertools.product([12, 0], [False, True])), range(3)
    jobs = [
        ({"count": 200, "seed": seed}, {"inputs": "positions", "steps": 6000, "seed": seed} | case)
        for case in ({"nudge": nudge, "derived": added} for nudge, added in cases)
        for seed in seeds
    ]
    results = iter(in_parallel(score, jobs))
    rows = ([*map(str, case), *(cell(next(results)) for _ in seeds)] for case in cases)
    print_table(["Nudge", "Derived", *(f"Seed {seed}" for seed in seeds)], rows)


def demonstrations():
    teachers, counts, seeds = ["expert", "novice"], [1, 2, 5, 15, 50], range(3)
    jobs = [
        ({"count": count, "seed": seed, "policy": teacher}, {"steps": 3000, "seed": seed})
        for count, teacher, seed in itertools.product(counts, teachers, seeds)
    ]
    results = iter(in_parallel(score, jobs))

    def spread():
        runs = [next(results) for _ in seeds]
        rates = ", ".join(f"{run.success_rate:.0%}" for run in runs)
        return f"{rates}; {np.median([run.steps for run in runs]):g}"

    rows = [[str(count), spread(), spread()] for count in counts]
    rows.append(["itself", *(cell(herding.evaluate(each, GAMES, SEED)) for each in teachers)])
    print_table(["Games", *teachers], rows)


def train_on_sizes(out, inputs, sizes):
    games = [game for n in sizes for game in recorded(700 // len(sizes), n, num_sheep=n)]
    return trained(games, out, inputs=inputs)


def at_size(policy, size):
    return herding.evaluate(policy, 250, SEED, num_sheep=size, step_limit=3000)


def flocks(picture=None):
    mixed, some = [1, 2, 5, 10, 20, 50, 100], [1, 5, 20, 50, 100, 150, 200]
    every = [*range(1, 101), 150, 200]
    with tempfile.TemporaryDirectory() as folder:
        recipes = {
            "furthest, trained on 5": ("furthest", [5]),
            "flock, trained on 5": ("flock", [5]),
            "furthest, trained on 1 to 100": ("furthest", mixed),
            "flock, trained on 1 to 100": ("flock", mixed),
        }
        jobs = [(Path(folder, name), *recipe) for name, recipe in recipes.items()]
        policies = dict(zip(recipes, in_parallel(train_on_sizes, jobs), strict=True))
        cases = [(name, size) for name in policies for size in some]
        cases += [(name, size) for name in ("diffusion", "expert") for size in every]
        jobs = [(policies.get(name, name), size) for name, size in cases]
        results = dict(zip(cases, in_parallel(at_size, jobs), strict=True))

    names = [*policies, "diffusion", "expert"]
    rows = ([name, *(cell(results[name, size]) for size in some)] for name in names)
    print_table(["Sheep", *map(str, some)], rows)
    pairs = {n: (results["diffusion", n], results["expert", n]) for n in range(1, 101)}
    ratio, size = max((a.median_steps / b.median_steps, n) for n, (a, b) in pairs.items())
    least = min(learned.success_rate for learned, _ in pairs.values())
    print(f"From 1 to 100 sheep, diffusion wins at least {least:.1%},")
    print(f"and its median is at most {ratio:.3f} times the expert's, at {size} sheep.")
    if picture:
        plot_flocks(picture, names, results)


def plot_flocks(path, names, results):
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    won, steps = figure.subplots(1, 2)
    for name in names:
        sizes, runs = zip(
            *((n, run) for (who, n), run in results.items() if who == name), strict=True
        )
        style = ".--" if "," in name else "-"
        won.plot(sizes, [100 * run.success_rate for run in runs], style, label=name)
        steps.plot(sizes, [run.median_steps for run in runs], style)
    won.set(xlabel="sheep", ylabel="% won within 3,000 steps", ylim=(-3, 103))
    steps.set(xlabel="sheep", ylabel="median steps", ylim=(0, 1500))
    figure.legend(loc="outside right center")
    save_figure(path, figure)


def train_for_role(out, role):
    """The role "alone" learns from one dog, "team" from pairs, and 0 or 1 from one flank."""
    games = recorded(300, num_sheep=50, num_dogs=1 if role == "alone" else 2)
    if role in (0, 1):
        chosen = [game.dogs[80].sum(axis=1).argsort()[[role]] for game in games]
        games = [
            herding.Episode(game.dogs[:, dog], game.sheep, game.goal)
            for game, dog in zip(games, chosen, strict=True)
        ]
    return trained(games, out, steps=10_000, reflect=role not in (0, 1))


def with_dogs(policy, dogs, split_flock):
    shepherd = herding.load_policy(policy, dogs, SEED, split_flock=split_flock)
    games = herding.play_episodes(shepherd, GAMES, SEED, num_sheep=50, num_dogs=dogs)
    apart = [np.linalg.norm(game.dogs[:, 0] - game.dogs[:, -1], axis=1).mean() for game in games]
    won, steps = np.transpose([(game.meta["won"], game.steps) for game in games])
    return herding.Evaluation(won, steps), np.mean(apart)


def dogs():
    with tempfile.TemporaryDirectory() as folder:
        jobs = [(Path(folder, str(role)), role) for role in ("alone", "team", 0, 1)]
        alone, team, *flanks = in_parallel(train_for_role, jobs)
        ways = {
            "one dog": (alone, 1, False),
            "two copies": (alone, 2, False),
            "different target sheep": (alone, 2, True),
            "a data set for each dog": (flanks, 2, False),
            "one policy that sees its mate": (team, 2, False),
        }
        ways |= {f"{p}, {n}": (p, n, False) for p in ("diffusion", "expert") for n in (1, 2, 3)}
        results = zip(ways, in_parallel(with_dogs, ways.values()), strict=True)
    rows = ([name, cell(result), f"{apart:.1f}"] for name, (result, apart) in results)
    print_table(["50 sheep", "Won, median", "Mean distance between dogs"], rows)


if __name__ == "__main__":
    studies = {each.__name__: each for each in (images, derived, demonstrations, flocks, dogs)}
    if len(sys.argv) < 2 or sys.argv[1] not in studies:
        sys.exit(f"name a study: {', '.join(studies)}")
    studies[sys.argv[1]](*sys.argv[2:])
