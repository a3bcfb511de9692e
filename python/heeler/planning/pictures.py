"""Pictures of plans, and of a comparison."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from heeler.media.figures import save_figure
from heeler.planning.arm.pictures import draw_motion
from heeler.planning.arm.world import ArmWorld
from heeler.planning.evaluation import Evaluation
from heeler.planning.grid import GridWorld
from heeler.planning.planners import checked_problems
from heeler.planning.results import Result
from heeler.planning.worlds import Doubles, FunctionWorld, PendulumWorld, Problem, World
from heeler.runs import PathLike

WALL, PATH, TREES = "#3a3f47", "#d62728", ("#1f77b4", "#e69f00")
TOO_NEAR = "#d3d8de"
MAX_PIXELS, MAX_EDGES = 2048, 50_000  # that are drawn


def draw_world(axes: Axes, world: World) -> None:
    if isinstance(world, GridWorld):
        _draw_map(axes, world)
    elif isinstance(world, PendulumWorld):
        axes.set(xlabel="angle (rad)", ylabel="speed (rad/s)")
    elif isinstance(world, FunctionWorld) and world.dims == 2:
        x, y = np.linspace(world.low, world.high, 150).T
        valid = world.are_valid(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
        hidden = valid.reshape(len(y), len(x))
        axes.pcolormesh(x, y, np.ma.masked_array(hidden, hidden), cmap=ListedColormap([WALL]))
    elif world.dims > 2:
        axes.set(xlabel=f"coordinate 0 of {world.dims}", ylabel="coordinate 1")


def _draw_map(axes: Axes, world: GridWorld) -> None:
    rows, columns = world.blocked.shape
    x, y, yaw = world.origin
    frame = Affine2D().scale(world.resolution).rotate(yaw).translate(x, y) + axes.transData
    layers = [(world.distance_field() <= world.radius, TOO_NEAR)] if world.radius else []
    for pixels, colour in [*layers, (world.blocked, WALL)]:
        # A pixel is blocked if any of its cells is, so that a large map keeps its thin walls.
        for axis, size in enumerate(world.blocked.shape):
            pixels = np.logical_or.reduceat(pixels, range(0, size, -(-size // MAX_PIXELS)), axis)
        axes.imshow(
            np.ma.masked_array(pixels, ~pixels),
            cmap=ListedColormap([colour]),
            origin="lower",
            extent=(0, columns, 0, rows),
            transform=frame,
            interpolation="auto" if max(rows, columns) > 300 else "nearest",
            zorder=1,
        )
    # ROS maps often lie in a wide margin of unknown cells.
    used = [np.flatnonzero(~world.blocked.all(axis=axis)) for axis in (0, 1)]
    spans = [
        (max(free[0] - 3, 0), min(free[-1] + 4, size)) if len(free) else (0, size)
        for free, size in zip(used, (columns, rows), strict=True)
    ]
    corners = world.from_cells([(column, row) for column in spans[0] for row in spans[1]])
    (left, low), (right, high) = corners.min(axis=0), corners.max(axis=0)
    axes.set(xlim=(left, right), ylim=(low, high) if world.y_up else (high, low))
    # A sliver of a map is stretched until it can be seen.
    shape = (high - low) / (right - left)
    axes.set(aspect=np.clip(shape, 1 / 6, 6) / shape, xlabel=f"x ({world.unit})")
    axes.set_ylabel(f"y ({world.unit})")


def planar(states: ArrayLike) -> Doubles:
    """[states, 2]: the first two coordinates."""
    rows = np.atleast_2d(np.asarray(states, np.float64))
    return np.pad(rows[:, :2], ((0, 0), (0, max(0, 2 - rows.shape[1]))))


def draw_ends(axes: Axes, problem: Problem) -> None:
    axes.plot(*planar(problem.start).T, "o", color="#2ca02c", mec="white", ms=8, label="start")
    axes.plot(*planar(problem.goal).T, "*", color=PATH, mec="white", ms=14, label="goal")


def _draw_plan(axes: Axes, problem: Problem, result: Result) -> None:
    world = problem.world
    if isinstance(world, ArmWorld):
        return draw_motion(axes, world, problem.start, problem.goal, result.path)
    draw_world(axes, world)
    for index, tree in enumerate(result.trees or []):
        points, nodes = planar(tree.states), np.flatnonzero(tree.parents >= 0)[:MAX_EDGES]
        edges = list(np.stack([points[tree.parents[nodes]], points[nodes]], axis=1))
        label = "the goal's tree" if index else "tree"
        axes.add_collection(LineCollection(edges, colors=TREES[index], lw=0.6, label=label))
    path = planar(result.path)
    if result.solved:
        axes.plot(*path.T, ".-", color=PATH, linewidth=1.8, markersize=4, label="path")
    if isinstance(world, GridWorld) and world.radius:
        axes.fill([], [], color=TOO_NEAR, label="within the radius of a wall")
    if isinstance(world, PendulumWorld) and result.solved:  # the goal, as many turns round
        goal = planar(problem.goal)[result.goal_index or 0]
        turns = np.round((path[-1, 0] - goal[0]) / (2 * np.pi))
        problem = problem._replace(goal=np.add(goal, [2 * np.pi * turns, 0]))
        axes.set_xlim(path[:, 0].min() - np.pi, path[:, 0].max() + np.pi)
    draw_ends(axes, problem)


def save_plan(path: PathLike, problem: Problem, results: Result | Mapping[str, Result]) -> None:
    """Draws the world, the trees of `keep_trees=True` and the path: one result, or several by name.

    Of more than two coordinates it draws the first two, and of an arm the motion in its scene.
    """
    named = {"": results} if isinstance(results, Result) else results
    figure = Figure(figsize=(8 if len(named) == 1 else 5 * len(named), 6), layout="compressed")
    for index, (name, result) in enumerate(named.items(), 1):
        axes = figure.add_subplot(1, len(named), index)
        _draw_plan(axes, checked_problems([problem])[0], result)
        outcome = f"length {result.length:,.2f}" if result.solved else "no path"
        counts = f"{result.nodes:,} nodes, {result.colliding_edges:,} colliding edges"
        axes.set_title(f"{name}\n{outcome}, {counts}".strip(), fontsize=10, parse_math=False)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, fontsize=9
    )
    save_figure(path, figure)


def save_comparison(path: PathLike, evaluations: Sequence[Evaluation]) -> None:
    """The spread of time and of cost for each planner and sampler."""
    figure = Figure(figsize=(10, 1.6 + 0.28 * len(evaluations)), layout="constrained")
    samplers = list(dict.fromkeys(each.sampler for each in evaluations))
    colours = {name: f"C{index % 10}" for index, name in enumerate(samplers)}
    labels = [
        f"{each.planner}, solved {sum(each.values('solved'))}/{len(each.results)}"
        for each in evaluations
    ]
    panels = [("seconds", 1000, "milliseconds"), ("cost", 1, "nodes + colliding edges")]
    for axes, (name, scale, label) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        boxes = axes.boxplot(
            [np.multiply(each.values(name), scale).clip(scale**-1) for each in evaluations],
            orientation="horizontal",
            whis=(5, 95),
            showfliers=False,
            patch_artist=True,
            widths=0.7,
            medianprops={"color": "black"},
            manage_ticks=False,
        )
        for box, each in zip(boxes["boxes"], evaluations, strict=True):
            box.set_facecolor(colours[each.sampler])
        axes.set(xscale="log", xlabel=label, ylim=(len(evaluations) + 0.6, 0.4))
        axes.set_yticks(range(1, len(evaluations) + 1), labels)
        axes.minorticks_off()
        low, high = np.log10(axes.get_xlim())
        axes.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))
        axes.grid(axis="x", alpha=0.3)
    keys = [Patch(color=colour) for colour in colours.values()]
    legend = figure.legend(keys, samplers, loc="outside upper center", ncols=5, title="Sampler")
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.supxlabel("Quartiles, with whiskers from 5% to 95%", fontsize=9)
    save_figure(path, figure)
