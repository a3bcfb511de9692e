"""Saves matplotlib's figures."""

from pathlib import Path

from matplotlib.figure import Figure

from heeler.runs import PathLike, whole


def save_figure(path: PathLike, figure: Figure) -> None:
    with whole(Path(path)) as partial:
        figure.savefig(partial, dpi=130, bbox_inches="tight", format=Path(path).suffix[1:] or "png")
