"""What a planner returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Flags, Floats
from heeler.planning.worlds import Doubles

# In the order of the core's outcomes.
REASONS = (
    "",
    "the goal is unreachable: no gap between it and the start is wide enough",
    "the search reached its time limit",
    "the search reached max_samples",
    "the search reached max_nodes, which bounds its memory",
)


class Tree(NamedTuple):
    states: Doubles
    """[nodes, dims]"""
    parents: NDArray[np.int32]
    """[nodes], with -1 at a root."""


class Trace(NamedTuple):
    """A sampler's decisions, in order: all that accepted, and one in 16 of those that rejected."""

    weights: Floats
    """How many decisions each stands for."""
    chances: Floats
    accepted: Flags
    on_path: Flags
    """Whether it added a node of the path."""
    excess: Floats
    """On a map, the paper's feature F, in cells."""
    costs: Floats
    """The nodes and colliding edges that came of acting on it."""
    seconds: Floats
    samples: Floats
    """How many were drawn since the last that was accepted."""
    draw_seconds: Floats
    inputs: Floats
    """[decisions, features], as a network takes them if one decides, and otherwise raw."""
    targets: Doubles

    @classmethod
    def of(cls, numbers: Floats, inputs: Floats, targets: Doubles) -> Self:
        weights, chances, accepted, on_path, excess, costs, seconds, samples, drawing = numbers.T
        taken = (weights, chances, accepted > 0, on_path > 0, excess)
        return cls(*taken, costs, seconds, samples, drawing, inputs, targets)


@dataclass(slots=True, eq=False)
class Result:
    """The counts are those of the search, and leave out shortening. `seconds` includes it."""

    solved: bool
    reason: str
    """Why there is no path. It is empty if there is one."""
    path: Doubles
    """[K, dims], from the start to a goal. K is 0 without a path."""
    goal_index: int | None
    """Which of the goals it reached."""
    samples: int
    rejected: int
    nodes: int
    edge_checks: int
    colliding_edges: int
    seconds: float
    controls: Doubles | None = None
    """With dynamics, [K - 1, 1]: the torque from each state to the next."""
    durations: Doubles | None = None
    """With dynamics, [K - 1]: the seconds that each torque is held."""
    trees: list[Tree] | None = field(default=None, repr=False)
    """With `keep_trees`: the start's tree, and then the goals' if one grew."""
    trace: Trace | None = field(default=None, repr=False)

    @property
    def cost(self) -> int:
        """Nodes plus colliding edges: the measure of Zhang, Huh and Lee."""
        return self.nodes + self.colliding_edges

    @property
    def length(self) -> float:
        """Of the path, in the world's units, or with dynamics in seconds. Infinite without one."""
        if not self.solved:
            return np.inf
        if self.durations is not None:
            return float(self.durations.sum())
        return float(np.linalg.norm(np.diff(self.path, axis=0), axis=1).sum())


def result_of(fields: tuple[Any, ...], dims: int, owners: list[int] | None) -> Result:
    """From the core's answer."""
    outcome, path, goal, samples, rejected, nodes, checks, hits, seconds, trees, trace = fields
    goal = None if outcome else owners[goal] if owners else goal
    result = Result(
        not outcome, REASONS[outcome], path, goal, samples, rejected, nodes, checks, hits, seconds
    )
    if path.shape[1] > dims:
        result.path = path[:, :dims].copy()
        result.controls, result.durations = path[1:, dims:-1].copy(), path[1:, -1].copy()
    if trees is not None:
        result.trees = [Tree(states[:, :dims], parents[:, 0]) for states, parents in trees]
    if trace is not None:
        result.trace = Trace.of(*trace)
    return result
