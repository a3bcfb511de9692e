"""Compares planners and samplers on the same problems."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from heeler.cluster import spread
from heeler.envs import checked_seed
from heeler.planning.families import Drawn, make_problems
from heeler.planning.grid import GridWorld
from heeler.planning.planners import check_ends, check_options, checked_problems, plan_many
from heeler.planning.results import Result
from heeler.planning.samplers import (
    RULES,
    LearnedSampler,
    SamplerSource,
    load_sampler,
    shipped_for,
)
from heeler.planning.worlds import Problem
from heeler.reports import Progress, no_progress, print_table, rate_text, wilson_interval

BLOCK = 5  # problems that one entry solves before the next has its turn
MEANS = ("seconds", "cost", "nodes", "colliding_edges", "edge_checks", "samples", "rejected")


@dataclass(frozen=True)
class Evaluation:
    """One planner and sampler's result for each problem."""

    planner: str
    sampler: str
    """It is "none" for grid_search."""
    problems: Sequence[Problem] = field(repr=False)
    results: Sequence[Result] = field(repr=False)

    def values(self, name: str) -> list[float]:
        return [getattr(result, name) for result in self.results]

    def summary(self) -> dict[str, Any]:
        """Counts and times take in the problems that were not solved. Lengths do not."""
        solved = [(p, r) for p, r in zip(self.problems, self.results, strict=True) if r.solved]
        lengths = [result.length for _, result in solved]
        ratios = [result.length / problem.optimum for problem, result in solved if problem.optimum]
        return {
            "planner": self.planner,
            "sampler": self.sampler,
            "problems": len(self.results),
            "solved": len(solved),
            "success_rate": len(solved) / len(self.results),
            "success_interval": list(wilson_interval(len(solved), len(self.results))),
            "median_seconds": float(np.median(self.values("seconds"))),
            **{f"mean_{name}": float(np.mean(self.values(name))) for name in MEANS},
            "mean_length": float(np.mean(lengths)) if lengths else None,
            "mean_length_ratio": float(np.mean(ratios)) if ratios else None,
        }


def evaluate(
    problems: Drawn | Iterable[Problem] = "flytrap",
    planners: str | Sequence[str] | None = None,
    samplers: SamplerSource | Sequence[SamplerSource] | None = None,
    *,
    count: int = 100,
    seed: int = 0,
    progress: Progress = no_progress,
    **options: Any,
) -> list[Evaluation]:
    """Runs each planner with each sampler, on one thread.

    `problems` is a list of your own, or a family's name, a map or an arm's world from which
    `count` are drawn. By default it compares the planners and rules that fit, and a family's
    shipped sampler.
    `options` are those of `plan`, except that rrt_star stops at its first path unless told to
    `refine`.
    """
    family = shipped_for(problems)
    if isinstance(problems, Drawn):
        problems = make_problems(problems, count, seed)
    given = checked_problems(problems)
    if not given:
        raise ValueError("there are no problems to solve")
    world = given[0].world
    if isinstance(planners, str):
        planners = [planners]
    # grid_search stands beside the others without a sampler. Alone, it refuses one that is named.
    beside = samplers is None or len(planners or world.planners) > 1
    if samplers is None:
        samplers = ["uniform", *(RULES if isinstance(world, GridWorld) else ()), *family]
    sources: Any = samplers if isinstance(samplers, list | tuple) else [samplers]

    entries: list[tuple[str, Any]] = []
    for planner in planners or world.compared or world.planners:
        for source in ["uniform"] if beside and planner == "grid_search" else sources:
            sampler = load_sampler(source) or "uniform"
            # A sampler that was trained for some planners need not be run with the rest.
            fits = isinstance(sampler, LearnedSampler) and sampler.world_kind == world.kind
            if fits and not planners and planner not in getattr(sampler, "networks", ()):
                continue
            entries.append((planner, sampler))
    options = {"refine": 0} | options
    for entry in entries:
        check_options(world, *entry, options)
    check_ends(given)

    def solve(job: tuple[int, int, list[Problem]]) -> tuple[int, list[Result]]:
        first, turn, block = job
        block_seed = (checked_seed(seed) + first) % 2**64
        return turn, plan_many(block, *entries[turn], seed=block_seed, num_threads=1, **options)

    # Whichever goes first finds the caches cold.
    jobs = (
        (first, turn, given[first : first + BLOCK])
        for first in range(0, len(given), BLOCK)
        for turn in np.roll(range(len(entries)), first // BLOCK).tolist()
    )
    results: list[list[Result]] = [[] for _ in entries]
    for turn, found in spread(solve, jobs, together=2 * len(entries)):
        results[turn] += found
        progress(sum(map(len, results)), len(given) * len(entries))
    return [
        Evaluation(planner, "none" if planner == "grid_search" else str(sampler), given, found)
        for (planner, sampler), found in zip(entries, results, strict=True)
    ]


def print_comparison(evaluations: Sequence[Evaluation]) -> None:
    rows = []
    for figures in (evaluation.summary() for evaluation in evaluations):
        length, searched = figures["mean_length"], figures["planner"] != "grid_search"
        rows.append(
            [
                f"{figures['planner']} {figures['sampler'] if searched else ''}".strip(),
                rate_text(figures["solved"], figures["problems"]),
                f"{figures['mean_cost']:,.0f}",
                f"{figures['median_seconds'] * 1e6:,.1f}",
                "none" if length is None else f"{length:,.2f}",
            ]
        )
    print(f"Of {len(evaluations[0].results):,} problems, with 95% intervals:")
    print_table(["Planner and sampler", "Solved", "Mean cost", "Median µs", "Length"], rows)
