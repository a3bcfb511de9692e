"""Every team against every evader."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from heeler.cluster import job_threads, spread
from heeler.envs import MAX_EPISODES, checked_seed, whole_number
from heeler.pursuit.config import STARTS, PursuitConfig
from heeler.pursuit.evaluation import EPISODES, Evaluation, evaluate
from heeler.pursuit.guesses import Accuracy, Watched, has_classifier, measure_accuracy
from heeler.pursuit.layouts import Side
from heeler.pursuit.learned import Switching
from heeler.pursuit.players import Player
from heeler.pursuit.roster import Entrants, find_player, list_compatible_names, named, names
from heeler.pursuit.run_file import game_of
from heeler.reports import Progress, no_progress, print_table, rate_text, wilson_interval
from heeler.runs import PathLike

TOLD = "told the level"


@dataclass(frozen=True)
class Table:
    """`cells` is keyed by (starts, team, evader), and `games` by the starts' name.

    `accuracy` is the classifier's, "offline" and "online", if it played against the levels.
    """

    cells: dict[tuple[str, str, str], Evaluation]
    games: dict[str, PursuitConfig]
    teams: dict[str, Player]
    evaders: dict[str, Player]
    accuracy: dict[str, Accuracy]
    seed: int

    @property
    def map_name(self) -> str:
        cities = next(iter(self.games.values())).cities
        return cities[0].name if len(cities) == 1 else f"{len(cities)} maps"

    def rows(self, starts: str) -> dict[str, list[Evaluation]]:
        """Each team's results. If each evader's own level played, "told the level" is added."""
        rows = {team: [self.cells[starts, team, e] for e in self.evaders] for team in self.teams}
        if len(self.evaders) > 1 and all(
            e in self.teams and e.startswith("level") for e in self.evaders
        ):
            rows[TOLD] = [self.cells[starts, evader, evader] for evader in self.evaders]
        return rows

    def summary(self) -> dict[str, Any]:
        keys = ("starts", "team", "evader")
        return {
            "map": self.map_name,
            "seed": self.seed,
            "results": [
                dict(zip(keys, key, strict=True)) | cell.summary()
                for key, cell in self.cells.items()
            ],
            "means": [
                {"starts": starts, "team": team} | pooled(row)
                for starts in self.games
                for team, row in self.rows(starts).items()
            ],
            "classifier": {name: accuracy.summary() for name, accuracy in self.accuracy.items()},
        }


def pooled(row: Sequence[Evaluation]) -> dict[str, Any]:
    count, games = sum(int(cell.captured.sum()) for cell in row), sum(cell.episodes for cell in row)
    rate = {"capture_rate": count / games, "capture_interval": list(wilson_interval(count, games))}
    return {"episodes": games, "capture_count": count} | rate


def evaluate_all(
    teams: Entrants = None,
    evaders: Entrants = None,
    episodes: int = EPISODES,
    seed: int = 0,
    *,
    run: PathLike | None = None,
    config: PursuitConfig | None = None,
    num_threads: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Table:
    """`evaluate` for each pair: by default all teams and levels, from both sets of starts.

    The default lists omit weights that were not trained on the map, unless `allow_unseen_maps`.
    """
    game, threads = game_of(run, config, options), job_threads(num_threads)
    episodes, seed = whole_number("episodes", episodes, 1, MAX_EPISODES), checked_seed(seed)
    games: dict[str, PursuitConfig] = {
        game.starts if isinstance(game.starts, str) else "given": game
    }
    if "starts" not in game.model_fields_set:
        games = {starts: game.replace(starts=starts) for starts in STARTS}
    levels = names("evader", run)[1:]
    default_teams = list_compatible_names("team", game, run) if teams is None else []
    default_evaders = list_compatible_names("evader", game, run)[1:] if evaders is None else []
    sources = named(teams, default_teams), named(evaders, default_evaders)

    def seat(side: Side, each: PursuitConfig) -> dict[str, Player]:
        entrants = sources[side == "evader"].items()
        return {name: find_player(source, side, each, threads, run) for name, source in entrants}

    # The scripted team knows the starts, so it is made for each set of them.
    seated = {starts: (seat("team", each), seat("evader", each)) for starts, each in games.items()}
    hunters, quarries = seated[first := next(iter(games))]
    keys = list(itertools.product(games, hunters, quarries))

    def play(key: tuple[str, str, str]) -> Evaluation:
        starts, team, evader = key
        pair = seated[starts][0][team], seated[starts][1][evader]
        return evaluate(*pair, episodes, seed, config=games[starts], num_threads=threads)

    cells: dict[tuple[str, str, str], Evaluation] = {}
    for key, cell in zip(keys, spread(play, keys), strict=True):
        progress(len(cells), len(keys))
        cells[key] = cell

    accuracy = {}
    known = {k: quarries[name] for k, name in enumerate(levels) if sources[1].get(name) == name}
    if known and (adaptive := next(filter(has_classifier, hunters.values()), None)):
        count = len((switching := cast(Switching, adaptive)).levels)
        watched = {
            "offline": [Watched(switching, k) for k in range(count)],
            "online": [Watched(switching)],
        }
        for name, each in watched.items():
            accuracy[name] = measure_accuracy(
                each, known, games[first], math.ceil(episodes / len(each)), seed, threads
            )
    progress(len(keys), len(keys))
    return Table(cells, games, hunters, quarries, accuracy, seed)


def _captures(*cells: Evaluation) -> str:
    figures = pooled(cells)
    return rate_text(figures["capture_count"], figures["episodes"])


def print_captures(table: Table, starts: str) -> None:
    rows = table.rows(starts)
    games = next(iter(table.cells.values())).episodes
    print(f"Captured, of {games:,} games (95% interval), from {starts} starts on {table.map_name}:")
    print_table(
        ["Team", *table.evaders, "Mean"],
        ([team, *map(_captures, row), _captures(*row)] for team, row in rows.items()),
    )


def print_results(table: Table) -> None:
    for starts in table.games:
        print(f"Games from {starts} starts, in % but for the step of the first sight:")
        columns = ["Team", "Evader", "Captured", "Drawn", "Escaped", "Seen", "First", "In view"]
        print_table(
            columns,
            (
                [
                    team,
                    evader,
                    *(
                        f"{100 * x:.1f}"
                        for x in (c.capture_rate, c.draw_rate, c.escape_rate, c.seen_rate)
                    ),
                    "never" if c.mean_first_sight is None else f"{c.mean_first_sight:.1f}",
                    f"{100 * c.time_in_view:.1f}",
                ]
                for (kind, team, evader), c in table.cells.items()
                if kind == starts
            ),
        )
        print()
    for starts in table.games:
        print_captures(table, starts)
        print()
    for name, accuracy in table.accuracy.items():
        figures = accuracy.summary()
        low, high = figures["final_interval"]
        print(
            f"The classifier's last guess, {name}, is right in {figures['final_accuracy']:.1%} "
            f"({low:.1%} to {high:.1%}) of {accuracy.games[0]:,} games."
        )
