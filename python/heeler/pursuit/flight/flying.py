"""`fly`: the same games on the grid and in flight."""

import bisect
import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from heeler.envs import whole_number
from heeler.locks import lock_scope
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.flight.airsim_settings import AirSimOptions
from heeler.pursuit.flight.interface import Flight
from heeler.pursuit.flight.loop import fly_games
from heeler.pursuit.flight.results import KEPT_TRACKS, Flights, Played, save_tracks
from heeler.pursuit.flight.weather import Conditions
from heeler.pursuit.matches import blocks_of_seeds, final_states
from heeler.pursuit.roster import Entrants, PlayerSource, find_player, list_compatible_names, named
from heeler.pursuit.run_file import game_of
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike, check_unused, new_folder

EPISODES, MAX_FLIGHTS = 100, 100_000


class LinkLost(ConnectionError):
    """The simulator failed part of the way. `flights` has the games that were finished."""

    def __init__(self, message: str, flights: Flights) -> None:
        super().__init__(message)
        self.flights = flights

    def __reduce__(self) -> tuple[Any, ...]:
        return LinkLost, (str(self), self.flights)


@contextlib.contextmanager
def _opened(conditions: Conditions, options: AirSimOptions) -> Iterator[Flight]:
    if options.airsim is None:
        from heeler.pursuit.flight.physics import MujocoFlight

        yield MujocoFlight(conditions)
        return
    from heeler.pursuit.flight.airsim import AirSimFlight

    with contextlib.closing(AirSimFlight(conditions, options)) as flight:
        flight.connect()
        yield flight


@lock_scope()
def fly(
    team: PlayerSource = "adaptive",
    evader: Entrants = None,
    episodes: int = EPISODES,
    seed: int = 0,
    *,
    out: PathLike | None = None,
    tracks: bool = False,
    video: bool = False,
    flight: Flight | None = None,
    run: PathLike | None = None,
    config: PursuitConfig | None = None,
    progress: Progress = no_progress,
    finished: Callable[[Flights], None] = lambda flights: None,
    **options: Any,
) -> Flights:
    """Flies `episodes` games, against an evader or each of a list in turn: by default, each level.

    They have the starts of `evaluate`. With `out`, a new folder, the figures are saved as games
    finish, and on request each drone's track and a video. The keywords are those of `Conditions`,
    `AirSimOptions` and `PursuitConfig`. `flight` is a simulator of your own, and `finished` is
    called with the games so far whenever there are more. The default evaders omit weights that
    were not trained on the map, unless `allow_unseen_maps` is set.
    """
    conditions = Conditions(**Conditions.take(options))
    airsim = AirSimOptions(**AirSimOptions.take(options))
    if airsim.airsim is None and (unused := airsim.model_fields_set - {"airsim"}):
        raise ValueError(f"{min(unused)} is for AirSim: give its address as airsim")
    if flight is not None and (given := conditions.model_fields_set | airsim.model_fields_set):
        raise ValueError(f"{min(given)} has no effect on a simulator of your own")
    if out is None and (tracks or video):
        raise ValueError("tracks and a video need a folder as out")
    check_unused(out)
    game = game_of(run, config, options)
    episodes = whole_number("episodes", episodes, 1, MAX_FLIGHTS)
    seeds = list(itertools.chain.from_iterable(blocks_of_seeds(seed, episodes)))
    hunter = find_player(team, "team", game, 1, run)
    levels = list_compatible_names("evader", game, run)[1:] if evader is None else []
    sources = named(evader, levels)
    quarries = [(name, find_player(each, "evader", game, 1, run)) for name, each in sources.items()]

    flights = Flights(game, team if isinstance(team, str) else "custom")
    with _opened(conditions, airsim) if flight is None else contextlib.nullcontext(flight) as sky:
        folder, at_once = None if out is None else new_folder(out, "fly"), sky.games * len(quarries)
        progress(0, episodes)
        for first, turn in itertools.product(range(0, episodes, at_once), range(len(quarries))):
            if not (numbers := range(first + turn, min(first + at_once, episodes), len(quarries))):
                break
            (name, quarry), block = quarries[turn], [seeds[number] for number in numbers]
            try:
                flown = fly_games(sky, hunter, quarry, game, block)
            except ConnectionError as error:
                where = f" and kept in {folder}" if folder and flights.games else ""
                message = f"{error}. {len(flights.games)} of {episodes} games were finished{where}"
                raise LinkLost(message, flights) from None
            grid = final_states(hunter, quarry, game, block, 1)
            played = list(map(Played, numbers, itertools.repeat(name), flown, grid))
            for each in played:
                ends = each.flown._replace(poses=each.flown.poses[[0, -1]])
                kept = each if each.number < KEPT_TRACKS else each._replace(flown=ends)
                bisect.insort(flights.games, kept, key=lambda game: game.number)
            finished(flights)
            if folder is not None:
                flights.save(folder)
                for each in played if tracks else ():
                    save_tracks(folder, each)
            progress(len(flights.games), episodes)
    if folder is not None and video:
        from heeler.pursuit.flight.film import save_flight_video

        save_flight_video(folder / "flight.mp4", flights, min(len(quarries), episodes))
    return flights
