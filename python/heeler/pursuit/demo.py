"""The pursuit part of `heeler demo`: the shipped teams against the shipped evaders."""

from pathlib import Path

from heeler.pursuit.pictures import save_report
from heeler.pursuit.table import Table, evaluate_all
from heeler.reports import progress_bar

FOLDER = "pursuit"


def run_demo(folder: Path, seed: int, episodes: int) -> Table:
    with progress_bar("Hunting evaders") as progress:
        table = evaluate_all(episodes=episodes, seed=seed, starts="random", progress=progress)
    with progress_bar("Drawing the hunts") as progress:
        save_report(folder / FOLDER, table, 1, progress)
    return table
