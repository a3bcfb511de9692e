"""The figure of docs/flight.md: captures and crashes against wind and position noise.

python -m benchmarks.flight_study FILE.png
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from matplotlib.figure import Figure

from heeler import pursuit
from heeler.media.figures import save_figure
from heeler.reports import print_table

SEED, GAMES = 2027, 150
SWEEPS = {
    "wind": ("gusts (m/s), with noise of 0.2 m", (0, 2, 4, 5, 6, 8, 10, 13, 16)),
    "noise": ("position noise (m), with gusts of 2 m/s", (0, 0.4, 0.6, 0.8, 1, 1.5, 2, 3)),
}


def measure(conditions):
    return pursuit.fly(episodes=GAMES, seed=SEED, **conditions).summary()


def main(path):
    figure, rows = Figure(figsize=(10, 6), layout="constrained"), []
    panels = figure.subplots(2, 2, sharex="col", sharey="row").T
    for (name, (label, values)), (above, below) in zip(SWEEPS.items(), panels, strict=True):
        with ProcessPoolExecutor() as pool:
            found = list(pool.map(measure, [{name: value} for value in values]))
        low, high = 100 * np.transpose([each["capture_interval"] for each in found])
        above.fill_between(values, low, high, alpha=0.2)
        above.plot(
            values,
            [100 * f["capture_rate"] for f in found],
            "o-",
            label="in flight, with 95% interval",
        )
        above.axhline(
            100 * found[0]["grid_capture_rate"], color="black", ls="--", label="on the grid"
        )
        above.plot(
            values,
            [100 * f["same_as_grid"] / GAMES for f in found],
            ".:",
            color="grey",
            label="end as on the grid",
        )
        for role in found[0]["crashes_by_role"]:
            below.plot(
                values, [100 * f["crashes_by_role"][role] / GAMES for f in found], "o-", label=role
            )
        below.set_xlabel(label)
        keys = ("capture_rate", "grid_capture_rate", "same_as_grid", "crashes")
        rows += [
            [f"{name} {v}", *(f"{f[k]:.3g}" for k in keys)]
            for v, f in zip(values, found, strict=True)
        ]
    for axes, label in zip(
        panels[0], ("captures (% of games)", "crashes (% of games)"), strict=True
    ):
        axes.set(ylabel=label, ylim=(-3, 103))
        axes.legend(fontsize=9)
    save_figure(path, figure)
    print_table(["", "Flight", "Grid", "Same", "Crashes"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
