"""The planning part of `heeler demo`: learns to leave a flytrap, and is tested on other traps."""

import dataclasses
from pathlib import Path

from heeler.planning.evaluation import Evaluation, evaluate
from heeler.planning.pictures import save_plan
from heeler.planning.planners import plan
from heeler.planning.sampler_pictures import save_acceptance
from heeler.planning.samplers import SamplerSource
from heeler.planning.training import train
from heeler.reports import progress_bar

TREES, SAMPLER = "trees.png", "sampler"
STEP = 1.5  # the paper's


def run_demo(folder: Path, seed: int, iterations: int) -> list[Evaluation]:
    with progress_bar("Learning a sampler") as progress:
        options = {"planners": ["rrt"], "steps": [STEP], "iterations": iterations, "seed": seed}
        sampler = train("flytrap", folder / SAMPLER, config=options, progress=progress)
    samplers: dict[str, SamplerSource] = {
        "uniform": "uniform",
        "learned": dataclasses.replace(sampler, name="learned (new)"),
    }
    planners = ["rrt", "grid_search"]
    evaluations = evaluate("flytrap", planners, list(samplers.values()), seed=seed, step=STEP)

    problem = evaluations[0].problems[0]
    results = {
        f"RRT, {name}": plan(*problem[:3], "rrt", each, seed=seed, step=STEP, keep_trees=True)
        for name, each in samplers.items()
    }
    save_plan(folder / TREES, problem, results)
    save_acceptance(folder / SAMPLER / "acceptance.png", problem, sampler, step=STEP)
    return evaluations
