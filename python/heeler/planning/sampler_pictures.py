"""Shows what a learned sampler accepts."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from numpy.typing import NDArray

from heeler._core import planning as native
from heeler.media.figures import save_figure
from heeler.planning.arm.pictures import draw_from_above
from heeler.planning.arm.world import ArmWorld
from heeler.planning.grid import GridWorld
from heeler.planning.pictures import draw_ends, draw_world, planar
from heeler.planning.planners import checked_problems, plan
from heeler.planning.results import Trace
from heeler.planning.samplers import (
    BallTree,
    DynamicDomain,
    LearnedSampler,
    Rule,
    SamplerSource,
    load_sampler,
)
from heeler.planning.worlds import PendulumWorld, Problem
from heeler.runs import PathLike

DECISIONS, MAX_PLANS, MAX_SECONDS = 150_000, 2000, 3.0  # to gather, at most
LEAST, MOST = native.LEAST_CHANCE, 1 - native.LEAST_CHANCE


def save_acceptance(
    path: PathLike,
    problem: Problem,
    sampler: SamplerSource,
    planner: str = "rrt",
    rules: Sequence[Rule] = (DynamicDomain(), BallTree()),
    step: float | None = None,
) -> None:
    """Draws the mean chance of acceptance at each place, over many plans of one problem.

    On a map it also draws that chance against the feature F, beside the `rules` on F. For an arm,
    the places are those of the hand in each sample.
    """
    problem, learned = checked_problems([problem])[0], load_sampler(sampler)
    if not isinstance(learned, LearnedSampler):
        raise ValueError(f"{sampler} is not a learned sampler")
    trace, world = _gather(problem, learned, planner, step), problem.world
    if isinstance(world, ArmWorld):
        title = f"Where {learned} accepts the hand, for {planner}"
        return save_figure(path, _hand_figure(problem, world, trace, title))
    on_map = isinstance(world, GridWorld)
    figure = Figure(figsize=(11.5 if on_map else 7, 4.8), layout="constrained")
    axes = figure.add_subplot(1, 1 + on_map, 1)
    axes.set_title(f"Where {learned} accepts, for {planner}", parse_math=False)
    draw_world(axes, world)
    _draw_places(axes, problem, trace)
    draw_ends(axes, problem)
    if isinstance(world, GridWorld):
        _draw_curve(figure.add_subplot(1, 2, 2), world, trace, rules, step or world.default_step)
    save_figure(path, figure)


def _gather(problem: Problem, sampler: LearnedSampler, planner: str, step: float | None) -> Trace:
    always = dataclasses.replace(sampler, onsets={})
    options: dict[str, Any] = {
        "step": step,
        "shorten": False,
        "refine": 0,
        "max_samples": DECISIONS,
    }
    traces: list[Trace] = []
    count, seconds = 0, 0.0
    while count < DECISIONS and len(traces) < MAX_PLANS and seconds < MAX_SECONDS:
        result = plan(*problem[:3], planner, always, seed=len(traces), keep_trace=True, **options)
        assert result.trace is not None
        traces.append(result.trace)
        count, seconds = count + len(result.trace.weights), seconds + result.seconds
    if not count:
        raise ValueError("one straight edge solves this problem, so the sampler is never asked")
    return Trace(*map(np.concatenate, zip(*traces, strict=True)))


def _mean_chances(
    trace: Trace, points: NDArray[Any], edges: Sequence[NDArray[Any]]
) -> np.ma.MaskedArray[Any, Any]:
    """In each bin of the decisions' [decisions, axes] points. Empty bins are masked."""
    counts, sums = (
        np.histogramdd(points, edges, weights=weights)[0]
        for weights in (trace.weights, trace.weights * trace.chances)
    )
    return np.ma.masked_array(sums / np.maximum(counts, 1), counts == 0)


def _draw_places(axes: Axes, problem: Problem, trace: Trace) -> None:
    points, world = planar(trace.targets), problem.world
    if isinstance(world, PendulumWorld):
        points[:, 0] = (points[:, 0] + np.pi) % (2 * np.pi) - np.pi
    low, high = points.min(axis=0), points.max(axis=0)
    bins = np.array([64, 64])
    if isinstance(world, GridWorld) and max(world.blocked.shape) <= 64 and not world.origin[2]:
        bins = np.array(world.blocked.shape[::-1])  # a bin for each cell
        low, high = world.from_cells(np.outer([0, 1], bins))
    edges = [np.linspace(low[i], high[i] + 1e-9, bins[i] + 1) for i in (0, 1)]
    mesh = _paint(axes, trace, points, edges)
    axes.figure.colorbar(mesh, ax=axes, label="chance of acceptance")


def _paint(
    axes: Axes, trace: Trace, points: NDArray[Any], edges: Sequence[NDArray[Any]]
) -> QuadMesh:
    means = _mean_chances(trace, points, edges)
    return axes.pcolormesh(*edges, means.T, cmap="YlOrRd", vmin=0, vmax=1, zorder=0)


def _hand_figure(problem: Problem, world: ArmWorld, trace: Trace, title: str) -> Figure:
    """From above, and against the hand's height and its distance from the base."""
    _, start, goals, _ = world.resolve_query(problem.start, problem.goal, 0)
    states = np.vstack([start, np.atleast_2d(goals)[0], trace.targets])
    hands = world.forward_kinematics(states, world.hand_candidates[0])[:, :3, 3]
    base = world.scene.base[:3, 3]
    aside = np.column_stack([np.hypot(*(hands - base)[:, :2].T), hands[:, 2]])
    figure = Figure(figsize=(9.5, 5.5), layout="compressed")
    panels = figure.subplots(1, 2, width_ratios=(5, 3))
    draw_from_above(panels[0], world, np.vstack([hands, base]))
    for axes, points in zip(panels, (hands[:, :2], aside), strict=True):
        low, high = points.min(axis=0), points.max(axis=0) + 1e-6
        side = (high - low).max() / 56
        edges = [np.arange(low[i], high[i] + side, side) for i in (0, 1)]
        mesh = _paint(axes, trace, points[2:], edges)
        draw_ends(axes, Problem(world, points[0], points[1]))
    panels[0].plot(*base[:2], "s", color="black", label="base")
    panels[0].set(xlabel="x (m)", ylabel="y (m)", title="From above, with the objects' outlines")
    panels[1].set(
        xlabel="distance from the base (m)", ylabel="height (m)", title="From the side", aspect=1
    )
    figure.colorbar(mesh, ax=panels, label="chance of acceptance")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(title, parse_math=False)
    return figure


def _draw_curve(
    axes: Axes, world: GridWorld, trace: Trace, rules: Sequence[Rule], step: float
) -> None:
    # Even bins on a scale that is linear within a cell of zero, and logarithmic beyond.
    ends = np.arcsinh(np.quantile(trace.excess, [0.001, 0.999])) + np.array([-0.01, 0.01])
    edges = np.sinh(np.linspace(ends[0], ends[1], 36))
    means = _mean_chances(trace, trace.excess[:, None], [edges])
    middles = ((edges[1:] + edges[:-1]) / 2)[~np.ma.getmaskarray(means)]
    axes.plot(middles, means.compressed(), color="black", lw=2.5, label="learned, mean")
    for rule in rules:
        near = isinstance(rule, DynamicDomain)
        threshold = near * step if rule.threshold is None else rule.threshold
        cells = threshold / world.resolution
        places = [min(edges[0], cells), cells, cells, max(edges[-1], cells)]
        chances = [MOST, MOST, LEAST, LEAST] if near else [LEAST, LEAST, MOST, MOST]
        axes.plot(places, chances, "--", label=f"{rule.name}, threshold {threshold:.3g}")
    axes.set_xscale("symlog", linthresh=1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(ylim=(0, 1), ylabel="chance of acceptance")
    axes.set_xlabel("F: distance to the node, less the node's clearance, in cells")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, fontsize=9, frameon=False)
