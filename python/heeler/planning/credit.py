"""Turns a plan's trace into examples to learn from."""

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Flags, Floats
from heeler.learning.reinforce import Decisions
from heeler.planning.config import TrainConfig
from heeler.planning.results import Trace
from heeler.planning.worlds import Doubles

KEPT = 300  # decisions of a rollout, about, besides those on its path
NEAR_PATH = 0.03  # of the path's length


def credited(trace: Trace, config: TrainConfig, rng: np.random.Generator) -> Decisions:
    """The decisions of a solved plan, each with its return as a share of the plan's whole cost.

    A plan is a series of waits, each for the next node of its path. Doubling the chance of that
    node's sample halves the wait, and accepting any other sample only adds what it costs. So each
    decision pays its own cost, and one on the path is also credited with the wait that it ended.
    The cost still to come, which is the plain return, would bury that in the noise of thousands
    of other decisions.
    """
    if config.objective == "time":
        own, drawing = trace.seconds, trace.draw_seconds
    else:
        own, drawing = trace.costs, config.sample_cost * trace.samples
    spent = np.cumsum(own + drawing, dtype=np.float64)
    returns = -own.astype(np.float64)
    returns[trace.on_path] += np.diff(spent[trace.on_path], prepend=0)
    returns /= spent[-1] or 1

    kept, weights = _thinned(trace, trace.on_path, rng)
    return Decisions(
        trace.inputs[kept], trace.accepted[kept], returns[kept].astype(np.float32), weights
    )


def labelled(trace: Trace, path: Doubles, rng: np.random.Generator) -> tuple[Floats, Flags, Floats]:
    """Inputs, whether each sample lies near a good path, and weights."""
    kept, weights = _thinned(trace, False, rng)
    offsets = trace.targets[kept, None] - path[:-1]
    edges = np.diff(path, axis=0)
    squares = np.maximum((edges**2).sum(axis=1), 1e-300)
    along = ((offsets * edges).sum(axis=2) / squares).clip(0, 1)
    gaps = np.linalg.norm(offsets - along[..., None] * edges, axis=2).min(axis=1)
    return trace.inputs[kept], gaps < NEAR_PATH * np.sqrt(squares).sum(), weights


def _thinned(
    trace: Trace, always: Flags | bool, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """Some of the decisions, with weights that make up for the rest."""
    count = len(trace.weights)
    chances = np.where(always, 1, np.full(count, min(1, KEPT / count), np.float32))
    kept = np.flatnonzero(rng.random(count, np.float32) < chances)
    return kept, (trace.weights[kept] / chances[kept]).astype(np.float32)
