"""`heeler demo`."""

import json
from pathlib import Path

from pydantic import Field

from heeler.command import JsonOption
from heeler.runs import new_folder
from heeler.settings import Seed, Settings


class DemoOptions(Settings):
    out: Path | None = None
    """The folder for all that it makes. By default a new one under runs/."""
    seed: Seed = 0
    """Decides the games and the training."""
    demonstrations: int = Field(default=500, ge=1)
    """How many of the scripted expert's games to record."""
    steps: int = Field(default=8000, ge=1)
    """Gradient steps."""
    episodes: int = Field(default=500, ge=1)
    """How many games each shepherd plays for its table, and each team against each evader."""
    videos: int = Field(default=3, ge=1, le=100)
    """How many games the herding video shows."""
    sampler_iterations: int = Field(default=100, ge=1)
    """Gradient steps for the planner's sampler."""
    device: str = "cpu"
    """Where to train the shepherd, such as cuda or mps."""


def demo(options: DemoOptions, output: JsonOption) -> None:
    """Trains a shepherd and a path planner's sampler, and plays the shipped pursuit teams."""
    from heeler.herding import demo as herding
    from heeler.herding.evaluation import print_evaluations
    from heeler.learning.devices import checked_device
    from heeler.planning import demo as planning
    from heeler.planning.evaluation import print_comparison
    from heeler.pursuit import demo as pursuit
    from heeler.pursuit.table import print_captures

    checked_device(options.device)
    folder = new_folder(options.out, "demo")
    games = herding.run_demo(folder, **options.model_dump(exclude={"out", "sampler_iterations"}))
    plans = planning.run_demo(folder, options.seed, options.sampler_iterations)
    hunts = pursuit.run_demo(folder, options.seed, options.episodes)
    if output.json:
        figures = {
            "herding": {name: result.summary() for name, result in games.items()},
            "pursuit": hunts.summary(),
            "planning": [result.summary() for result in plans],
        }
        print(json.dumps(figures | {"out": str(folder)}))
        return
    print_evaluations(games)
    print(f"Video:   {folder / herding.VIDEO}\nPaths:   {folder / herding.PATHS}")
    print(f"Policy:  {folder / herding.POLICY}\n\nOut of a flytrap:")
    print_comparison(plans)
    print(f"Trees:   {folder / planning.TREES}\nSampler: {folder / planning.SAMPLER}")
    print("\nPursuit in the shipped city:")
    print_captures(hunts, "random")
    print(f"Video and plots: {folder / pursuit.FOLDER}")
