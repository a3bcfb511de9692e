"""Measures how often and how soon a policy wins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Flags
from heeler.herding.config import HerdingConfig
from heeler.herding.policies import PolicySource, load_policy
from heeler.herding.rollouts import Block, episode_seeds, play_blocks
from heeler.reports import Progress, no_progress, print_table, rate_text, wilson_interval


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each array has an entry for every game."""

    won: Flags
    steps: NDArray[np.int64]
    """Until the first win, or else the step limit."""

    @classmethod
    def joined(cls, parts: Sequence["Evaluation | Block"]) -> Self:
        won, steps = zip(*((part.won, part.steps) for part in parts), strict=True)
        return cls(np.concatenate(won), np.concatenate(steps))

    @property
    def success_rate(self) -> float:
        return float(self.won.mean())

    @property
    def success_interval(self) -> tuple[float, float]:
        """The 95% Wilson interval."""
        return wilson_interval(int(self.won.sum()), len(self.won))

    @property
    def median_steps(self) -> float:
        """Over all episodes, so a lost one counts as the step limit."""
        return float(np.median(self.steps))

    def summary(self) -> dict[str, Any]:
        return {
            "episodes": len(self.won),
            "wins": int(self.won.sum()),
            "success_rate": self.success_rate,
            "success_interval": list(self.success_interval),
            "median_steps": self.median_steps,
            "mean_steps": float(self.steps.mean()),
        }


def evaluate(
    policy: PolicySource = "diffusion",
    episodes: int = 1000,
    seed: int = 0,
    *,
    config: HerdingConfig | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Evaluation:
    """Plays games that `collect` never plays, whatever its seed. Keywords override `config`."""
    game = HerdingConfig.of(config, **options)
    seeds = episode_seeds("evaluation", seed, episodes)
    blocks = []
    for block in play_blocks(
        load_policy(policy, seed=seed, config=game), game, seeds, record=False
    ):
        blocks.append(block)
        progress(block.end, episodes)
    return Evaluation.joined(blocks)


def print_evaluations(results: Mapping[str, Evaluation]) -> None:
    print_table(
        ["Policy", "Won", "Success (95% interval)", "Median steps"],
        (
            [
                name,
                f"{result.won.sum()}/{len(result.won)}",
                rate_text(int(result.won.sum()), len(result.won)),
                f"{result.median_steps:g}",
            ]
            for name, result in results.items()
        ),
    )
