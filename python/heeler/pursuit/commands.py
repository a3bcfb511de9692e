"""`heeler pursuit ...`: each command is a thin layer over a public function."""

import json
from collections import deque
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from heeler import pursuit
from heeler.cluster import RayOption, on_ray
from heeler.command import JsonOption
from heeler.learning.curves import LogOptions
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.evaluation import EPISODES
from heeler.pursuit.flight.airsim_settings import AirSimOptions
from heeler.pursuit.flight.flying import EPISODES as FLIGHTS
from heeler.pursuit.flight.weather import Conditions
from heeler.pursuit.ladder import LadderConfig
from heeler.pursuit.layouts import Side
from heeler.reports import print_table, progress_bar
from heeler.runs import check_unused, new_folder
from heeler.settings import Seed, Settings


def _as_text(given: Any) -> Any:
    """A mixture in a config file becomes what it would be on the command line."""
    if isinstance(given, list):
        return list(map(_as_text, given))
    return json.dumps(given, default=str).replace('"', "") if isinstance(given, dict) else given


Text = BeforeValidator(_as_text)


class TrainOptions(Settings):
    out: Path | None = None
    """The folder for the weights, checkpoints and logs. By default a new one under runs/."""
    resume: bool = False
    """Go on with the run in --out, or start it if there is none."""
    device: str = "cpu"
    """Where to train, such as cuda or mps."""
    against_team: Annotated[str | None, Text] = None
    """In place of the ladder, train one fresh evader against this team, for --steps steps."""
    against_evader: Annotated[str | None, Text] = None
    """In place of the ladder, train one fresh team against this evader."""
    run: Path | None = None
    """The run whose game and player those two stand for. By default the shipped ones."""


def train(
    options: TrainOptions,
    output: JsonOption,
    log: LogOptions,
    config: LadderConfig,
    game: PursuitConfig,
) -> None:
    """Trains each team and evader in turn, then the classifier, the switcher and the generalist."""
    given: dict[Side, str | None] = {"evader": options.against_team, "team": options.against_evader}
    responses = {side: opponent for side, opponent in given.items() if opponent is not None}
    if len(responses) > 1 or (options.run and not responses):
        raise ValueError("give one of --against-team and --against-evader, or neither and no --run")
    with progress_bar("Training") as progress:
        shared: dict[str, Any] = {"config": config, "game": game, "progress": progress}
        shared |= options.model_dump(include={"out", "resume", "device"}) | dict(log)
        if responses:
            run = pursuit.train_response(*responses.popitem(), run=options.run, **shared)
        else:
            run = pursuit.train(**shared)
    last = {name: log[-1] for name, log in run.logs.items() if log}
    rows = (
        [
            name,
            f"{row['steps']:,}",
            f"{row['seconds']:.0f}",
            f"{row['win_rate'] or 0:.1%} of {row['episodes']:,}",
        ]
        for name, row in last.items()
    )
    columns = ["Stage", "Steps", "Seconds", "Won at the end of training"]
    output.report({"stages": last}, lambda: print_table(columns, rows), run.folder)


class EvalOptions(Settings):
    team: Annotated[str | list[str] | None, Text] = None
    """Names, paths or module:object. By default random, scripted and all the teams that were
    trained on the map."""
    evader: Annotated[str | list[str] | None, Text] = None
    """Names, paths, module:object, or mixtures such as "{level0: 3, level1: 1}". By default
    level0 and each level that was trained on the map."""
    run: Path | None = None
    """The run whose game and players to use. By default the shipped ones."""
    episodes: int = EPISODES
    """How many games each team plays against each evader, for each set of starts."""
    seed: Seed = 0
    """Decides the games. They are never the games of training."""
    out: Path | None = None
    """A folder for the figures, the plots and a video. By default none."""
    videos: int = Field(default=1, ge=0, le=100)
    """How many games against each evader the video shows."""


def evaluate(
    options: EvalOptions, output: JsonOption, cluster: RayOption, game: PursuitConfig
) -> None:
    """Plays every team against every evader, from random and from fixed starts."""
    from heeler.pursuit.table import print_results

    check_unused(options.out)
    with on_ray(cluster.ray), progress_bar("Playing games") as progress:
        table = pursuit.evaluate_all(
            options.team,
            options.evader,
            options.episodes,
            options.seed,
            run=options.run,
            config=game,
            progress=progress,
        )
    output.print_figures(table.summary(), lambda: print_results(table), options.out)
    if options.out is not None:
        from heeler.pursuit.pictures import save_report

        with progress_bar("Drawing") as progress:
            save_report(new_folder(options.out, "eval"), table, options.videos, progress)
        output.print_saved(options.out)


class FlyOptions(Settings):
    team: Annotated[str, Text] = "adaptive"
    """A name, a path or module:object."""
    evader: Annotated[str | list[str] | None, Text] = None
    """Those that it meets in turn. By default each level that was trained on the map."""
    run: Path | None = None
    """The run whose game and players to use. By default the shipped ones."""
    episodes: int = FLIGHTS
    """How many games, in all."""
    seed: Seed = 0
    """Decides the games, the gusts and the noise."""
    out: Path | None = None
    """A folder for the figures, which are saved as games finish. By default none."""
    tracks: bool = False
    """Also save each drone's track in each game, as CSV."""
    video: bool = False
    """Also save flight.mp4, with a game against each evader."""
    airsim_settings: Path | None = None
    """Write the settings.json that AirSim must be started with here, and do nothing else."""


def fly(
    options: FlyOptions,
    output: JsonOption,
    conditions: Conditions,
    airsim: AirSimOptions,
    game: PursuitConfig,
) -> None:
    """Flies the players as quadrotors in MuJoCo or AirSim, beside the same games on the grid."""
    if options.airsim_settings is not None:
        pursuit.save_airsim_settings(path := options.airsim_settings, airsim.origin)
        return output.report({}, lambda: None, path)

    how = options.model_dump(exclude={"airsim_settings"})
    how |= dict(conditions) | airsim.model_dump(exclude_unset=True)
    so_far: deque[pursuit.Flights] = deque(maxlen=1)
    try:
        with progress_bar("Flying") as progress:
            pursuit.fly(config=game, progress=progress, finished=so_far.append, **how)
    finally:  # also after a lost link, or Ctrl-C
        for flights in so_far:
            output.print_figures(flights.summary(), flights.print, options.out)
    output.print_saved(options.out)


class PlayOptions(Settings):
    role: Literal["evader", "interceptor"] = "evader"
    """The drone that you fly."""
    team: Annotated[str | None, Text] = None
    """The team that hunts you, or that flies your scout. By default adaptive if it fits the map."""
    evader: Annotated[str, Text] = "level0"
    """The evader that you hunt."""
    run: Path | None = None
    """The run whose game and players to use. By default the shipped ones."""
    seed: Seed | None = None
    """Decides the games. By default they are new each time."""
    speed: float = Field(default=0, ge=0, le=30)
    """Steps a second. With 0, the game waits for each of your moves."""


def play(options: PlayOptions, output: JsonOption, game: PursuitConfig) -> None:
    """Opens a window in which you fly a drone with the arrow keys, and see only what it sees."""
    score = pursuit.play(**dict(options), config=game)
    if output.json:
        print(json.dumps(score))
    else:
        print_table([name.capitalize() for name in score], [[str(n) for n in score.values()]])
