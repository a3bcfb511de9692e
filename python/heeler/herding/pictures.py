"""Shows many games' paths in one picture."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle

from heeler.envs import Floats
from heeler.herding import palette
from heeler.herding.drawing import MARGIN
from heeler.herding.episode import Episode, Games, check_games
from heeler.media.figures import save_figure
from heeler.runs import PathLike

PANELS_IN_ROW = 4
# In a panel, for sheep and for dogs. Past these, an even share of the paths and points is drawn.
MOST_PATHS, MOST_POINTS = 20_000, 1_000_000


def save_paths(path: PathLike, games: Games) -> None:
    """A PNG with a panel for each player, which shows the paths of all that player's games."""
    check_games(path, ".png", games)
    down = math.ceil(len(games) / PANELS_IN_ROW)
    across = math.ceil(len(games) / down)
    side = 7 if len(games) == 1 else 4
    figure = Figure(figsize=(side * across, (side + 0.3) * down + 0.4), layout="constrained")
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (name, episodes) in zip(panels, games.items(), strict=False):
        axes.set_title(name, parse_math=False)
        _plot_field(axes, episodes[0])
        _plot_games(axes, episodes)
    for axes in panels[len(games) :]:
        axes.set_visible(False)
    (left, top), (right, bottom) = _view([game for each in games.values() for game in each])
    panels[0].set(xlim=(left, right), ylim=(bottom, top))
    keys = {
        "dog": Line2D([], [], color=palette.DOGS[0]),
        "sheep, from their starts": Line2D([], [], color=palette.WOOL, marker="o", markersize=4),
        "goal": Line2D([], [], color=palette.GOAL, marker="o", markersize=10, linewidth=0),
    }
    figure.legend(
        keys.values(),
        keys,
        loc="outside lower center",
        ncols=len(keys),
        facecolor=palette.OUTSIDE,
        labelcolor=palette.TEXT,
        framealpha=1,
    )
    save_figure(path, figure)


def _plot_games(axes: Axes, games: Sequence[Episode]) -> None:
    goals = np.unique([game.goal for game in games], axis=0)
    width = 2 * games[0].config.typical("goal_radius")
    look = {"facecolor": palette.GOAL, "edgecolor": palette.GOAL_RIM, "alpha": len(goals) ** -0.25}
    discs = EllipseCollection(
        width, width, 0, units="xy", offsets=goals, offset_transform=axes.transData, **look
    )
    axes.add_collection(discs)

    sheep = _thinned([path for game in games for path in game.sheep.swapaxes(0, 1)])
    faint = min(1, max(20 / len(sheep), 0.004) ** 0.6)
    axes.add_collection(LineCollection(sheep, color=palette.WOOL, lw=0.6, alpha=0.55 * faint))
    x, y = np.transpose([path[0] for path in sheep])
    axes.scatter(x, y, s=12 * faint**0.5, color=palette.WOOL, alpha=faint**0.5, lw=0, zorder=3)
    for turn, colour in enumerate(palette.DOGS):
        packs = (game.dogs.swapaxes(0, 1)[turn :: len(palette.DOGS)] for game in games)
        if dogs := _thinned([path for pack in packs for path in pack]):
            faint = min(1, max(12 / len(dogs), 0.004) ** 0.8)
            axes.add_collection(LineCollection(dogs, color=colour, lw=1.2, alpha=faint, zorder=4))


def _thinned(paths: list[Floats]) -> list[Floats]:
    paths = paths[:: len(paths) // MOST_PATHS + 1]
    stride = sum(map(len, paths)) // MOST_POINTS + 1
    return [np.vstack([path[::stride], path[-1]]) for path in paths]


def _view(games: Sequence[Episode]) -> tuple[Floats, Floats]:
    """Corners round the field and the starts. A flock that is chased away leaves the picture."""
    size = games[0].config.field_size
    starts = [np.vstack([game.dogs[0], game.sheep[0], game.goal]) for game in games]
    points = np.vstack([(0, 0), (size, size), *starts]).clip(-2 * size, 3 * size)
    return points.min(axis=0) - MARGIN * size, points.max(axis=0) + MARGIN * size


def _plot_field(axes: Axes, game: Episode) -> None:
    config = game.config
    axes.set(aspect="equal", facecolor=palette.OUTSIDE, xticks=[], yticks=[])
    rim = palette.FENCE if config.fence else "none"
    size = config.field_size
    axes.add_patch(Rectangle((0, 0), size, size, facecolor=palette.GRASS, edgecolor=rim))
    for x, y, radius in config.discs:
        axes.add_patch(Circle((x, y), radius, color=palette.STONE))
    for wall in config.walls:
        axes.plot(wall[::2], wall[1::2], color=palette.STONE_RIM, linewidth=3)
