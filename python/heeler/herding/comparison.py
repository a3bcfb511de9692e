"""Runs several policies and recordings on the same games, and shows them side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from heeler.herding.config import HerdingConfig
from heeler.herding.entrants import Contender, Heat, Recorded, entrant, heats_of
from heeler.herding.evaluation import Evaluation, print_evaluations
from heeler.herding.options import CompareConfig
from heeler.herding.rollouts import episode_seeds
from heeler.herding.videos import MAX_PANELS, write_rounds
from heeler.locks import lock_scope
from heeler.reports import Progress, no_progress, print_table, write_csv
from heeler.runs import SUMMARY_FILE, PathLike, check_unused, new_folder, write_json
from heeler.settings import within

VIDEO = "compare.mp4"


@dataclass(frozen=True)
class Comparison:
    """What `compare` found, by each player's name."""

    folder: Path
    results: dict[str, Evaluation]
    games: dict[str, str]
    """Each player's animals, step limit and starts, in words."""

    def summary(self) -> dict[str, Any]:
        rows = [
            {"name": name, **result.summary(), "games": self.games[name]}
            for name, result in self.results.items()
        ]
        return {"results": rows, "out": str(self.folder)}

    def print(self) -> None:
        print_evaluations(self.results)
        if len(set(self.games.values())) > 1:
            print_table(["Policy", "Its games"], self.games.items())


@lock_scope()
def compare(
    players: Sequence[Any],
    out: PathLike | None = None,
    *,
    config: HerdingConfig | None = None,
    progress: Progress = no_progress,
    finished: Callable[[Comparison], None] = lambda comparison: None,
    **options: Any,
) -> Comparison:
    """Writes tables and a video under `out`. Keywords are `CompareConfig`'s, or override `config`.

    A player is a policy, or a dict with a `policy` or a `recording`, and any of `name`,
    `action_noise`, `split_flock`, `device` and the options of the game and of `Sampling`.
    `finished` is given the result before the files are written.
    """
    own = CompareConfig.take(options)
    how, shared = CompareConfig(**own), HerdingConfig.of(config, **options)
    check_unused(out)
    entrants, counts = _entrants(players, how, shared)

    folder = new_folder(out, "compare")
    done, results = 0, {}
    for each in entrants:
        parts = []
        for part in each.results():
            parts.append(part)
            progress(done := done + len(part.won), sum(counts))
        results[each.name] = Evaluation.joined(parts)
    comparison = Comparison(folder, results, {each.name: each.describe() for each in entrants})
    finished(comparison)
    _save_tables(comparison)
    if count := min(how.videos, *counts):
        rounds = zip(*(each.games(count) for each in entrants), strict=True)
        write_rounds(folder / VIDEO, list(results), rounds, count, progress)
    return comparison


def _entrants(
    players: Sequence[Any], how: CompareConfig, shared: HerdingConfig
) -> tuple[list[Recorded | Contender], list[int]]:
    """They, and how many games each has."""
    if not isinstance(players, list | tuple) or not players:
        raise ValueError("players must be a list, with a line such as '- policy: expert' for each")
    if how.videos and len(players) > MAX_PANELS:
        raise ValueError(
            f"the video has room for {MAX_PANELS} players: list fewer, or set videos: 0"
        )
    entrants: list[Recorded | Contender] = []
    for number, item in enumerate(players, 1):
        with within(f"player {number}"):
            entrants.append(each := entrant(item, how.episodes))
        while each.name in [other.name for other in entrants[:-1]]:
            each.name += f" ({number})"

    recorded = [each for each in entrants if isinstance(each, Recorded)]
    heats = heats_of(recorded[0].episodes, how.seed) if recorded else []
    if recorded and how.starts == "recorded":
        starts = recorded[0].folder
    else:
        seeds, starts = episode_seeds("evaluation", how.seed, how.episodes), f"seed {how.seed}"
        heats = [Heat(heats[0].settings if heats else {}, seeds, {})]
    given = {name: getattr(shared, name) for name in shared.model_fields_set}
    for number, each in enumerate(entrants, 1):
        if isinstance(each, Contender):
            with within(f"player {number}"):
                each.enter(heats, given, how.seed, starts)
    played = sum(len(heat.seeds) for heat in heats)
    return entrants, [len(e.episodes) if isinstance(e, Recorded) else played for e in entrants]


def _save_tables(comparison: Comparison) -> None:
    folder, summary = comparison.folder, comparison.summary()
    write_json(folder / SUMMARY_FILE, summary)
    rows = [dict(row) for row in summary["results"]]
    for row in rows:
        row["success_low"], row["success_high"] = row.pop("success_interval")
    write_csv(folder / "results.csv", list(rows[0]), (row.values() for row in rows))
    games = (
        (name, *row)
        for name, each in comparison.results.items()
        for row in np.column_stack([np.arange(len(each.won)), each.won, each.steps]).tolist()
    )
    write_csv(folder / "episodes.csv", ["name", "episode", "won", "steps"], games)
