"""The figures and pictures of docs/samplers.md.

    python -m benchmarks.sampler_study shipped [FILE.scen]   each shipped sampler against uniform
    python -m benchmarks.sampler_study rules [FOLDER]        against tuned rules, with pictures
    python -m benchmarks.sampler_study training              other features, and imitation

Thresholds are tuned on training problems. All figures are from unseen ones.
"""

import sys
from pathlib import Path

import numpy as np

from heeler import planning
from heeler.planning.samplers import SHIPPED
from heeler.reports import print_table

SEED, COUNT = 2027, 1000
PAPERS_STEPS = {"rrt": 1.5, "rrt_connect": 1.5, "est": 4}
THRESHOLDS = (-2, -1, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 9, 14)
TRAPS = ("flytrap", "flytrap_large")


def compare(problems, planner, samplers, **options):
    how = {"count": COUNT, "seed": SEED, "shorten": False, **options}
    figures = [each.summary() for each in planning.evaluate(problems, planner, samplers, **how)]
    assert all(each["success_rate"] == 1 for each in figures)
    return figures


def shipped(scenarios=None):
    sets = [(name, planning.make_problems(name, COUNT, SEED), name) for name in SHIPPED]
    if scenarios:
        problems = sorted(planning.load_scenarios(scenarios), key=lambda problem: problem.optimum)
        sets.append(("longer half", problems[len(problems) // 2 :] * 10, "streets"))
    rows = []
    for name, problems, sampler in sets:
        for planner in problems[0].world.compared or planning.load_sampler(sampler).networks:
            uniform, learned = compare(problems, planner, ["uniform", sampler])
            row = [f"{name} {planner}"]
            for figure, unit in (("mean_cost", 1), ("median_seconds", 1e6), ("mean_seconds", 1e6)):
                before, after = uniform[figure] * unit, learned[figure] * unit
                row.append(f"{before:,.0f} > {after:,.0f} ({before / after:.2f})")
            rows.append(row)
    print_table(["", "Mean cost", "Median us", "Mean us"], rows)


def tuned(rule, family, planner, step):
    problems = planning.make_problems(family, 200, training=True)

    def cost(threshold):
        options = {"step": step, "shorten": False, "max_samples": 1_000_000}
        results = planning.plan_many(problems, planner, rule(threshold), **options)
        return np.mean([result.cost for result in results])

    return rule(min(THRESHOLDS, key=cost))


def rules(folder=None):
    rows = []
    for family in TRAPS:
        for planner, step in PAPERS_STEPS.items():
            best = [
                tuned(r, family, planner, step) for r in (planning.DynamicDomain, planning.BallTree)
            ]
            figures = compare(family, planner, ["uniform", *best, family], step=step)
            costs = [f"{each['mean_cost']:,.0f}" for each in figures]
            for index, rule in enumerate(best, 1):
                costs[index] += f" at {rule.threshold:g}"
            gain = figures[0]["mean_cost"] / figures[-1]["mean_cost"]
            rows.append([f"{family} {planner}", *costs, f"{gain:.1f}"])
            if folder and planner == "rrt":
                problem = planning.make_problems(family, 1, SEED)[0]
                planning.save_acceptance(
                    Path(folder, f"{family}.png"), problem, family, "rrt", best, step
                )
    print_table(["Mean cost", "Uniform", "Dynamic-Domain", "BallTree", "Learned", "Gain"], rows)


def training():
    ways = {
        "REINFORCE, the paper's feature and network": {"features": ["excess"], "hidden": [32, 16]},
        "REINFORCE": {},
        "Imitation alone": {"imitation": "before", "iterations": 0},
        "Imitation, then REINFORCE": {"imitation": "before"},
        "REINFORCE, then imitation": {"imitation": "after"},
    }
    cases = [(family, planner) for family in TRAPS for planner in ("rrt", "rrt_connect")]

    def cost(family, planner, options):
        how = {
            "planners": [planner],
            "steps": [1.5],
            "iterations": 150,
            "sample_cost": 0.01,
        } | options
        samplers = [planning.train(family, seed=seed, **how) for seed in range(3)]
        costs = [each["mean_cost"] for each in compare(family, planner, samplers, step=1.5)]
        return f"{np.mean(costs):,.0f} ± {np.ptp(costs) / 2:,.0f}"

    rows = [[name, *(cost(*case, options) for case in cases)] for name, options in ways.items()]
    print_table(["Mean cost, over three trainings", *map(" ".join, cases)], rows)


if __name__ == "__main__":
    {"shipped": shipped, "rules": rules, "training": training}[sys.argv[1]](*sys.argv[2:])
