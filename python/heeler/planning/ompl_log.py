"""Writes an OMPL benchmark log, for `ompl_benchmark_statistics` and Planner Arena."""

import datetime
import platform
from collections.abc import Sequence
from importlib import metadata

from heeler.planning.config import DEFAULT_SECONDS
from heeler.planning.evaluation import Evaluation
from heeler.runs import PathLike, write_text

# OMPL's names where it has them, each with its SQL type and the field of `Result`.
PROPERTIES = {
    "time REAL": "seconds",
    "solved BOOLEAN": "solved",
    "solution length REAL": "length",
    "graph states INTEGER": "nodes",
    "samples INTEGER": "samples",
    "rejected samples INTEGER": "rejected",
    "edge checks INTEGER": "edge_checks",
    "colliding edges INTEGER": "colliding_edges",
}


def save_ompl_log(
    path: PathLike,
    evaluations: Sequence[Evaluation],
    name: str = "heeler",
    seed: int = 0,
    time_limit: float = DEFAULT_SECONDS,
) -> None:
    """Each problem is a run. `name`, `seed` and `time_limit` describe the experiment."""
    total = sum(sum(each.values("seconds")) for each in evaluations)
    lines = [
        f"heeler version {metadata.version('heeler')}",
        f"Experiment {_word(name)}",
        f"Running on {_word(platform.node())}",
        f"Starting at {datetime.datetime.now():%Y-%m-%d %H:%M:%S}",
        "<<<|\nEach run is another problem.\n|>>>",
        f"{seed} is the random seed",
        f"{time_limit} seconds per run",
        "0 MB per run",
        f"{max((len(each.results) for each in evaluations), default=0)} runs per planner",
        f"{total} seconds spent to collect the data",
        f"{len(evaluations)} planners",
    ]
    for each in evaluations:
        lines += [_word(f"heeler {each.planner} {each.sampler}"), "0 common properties"]
        lines += [f"{len(PROPERTIES)} properties for each run", *PROPERTIES]
        lines.append(f"{len(each.results)} runs")
        for result in each.results:
            lines.append("".join(f"{+getattr(result, field)}; " for field in PROPERTIES.values()))
        lines.append(".")
    write_text(path, "\n".join(lines) + "\n")


def _word(text: str) -> str:
    """The log's reader splits at any white space."""
    return "_".join(text.split()) or "unnamed"
