"""`heeler herd ...`: each command is a thin layer over a public function."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from heeler import herding, learning
from heeler.cluster import RayOption, on_ray
from heeler.command import JsonOption
from heeler.herding import collection
from heeler.herding.buffers import holds_games
from heeler.herding.comparison import Comparison
from heeler.herding.config import Coordinate, HerdingConfig
from heeler.herding.episode import Episode
from heeler.herding.evaluation import print_evaluations
from heeler.herding.inputs import Inputs
from heeler.herding.options import CompareConfig, PlayConfig
from heeler.herding.rollouts import ROLLOUTS
from heeler.learning.curves import LogOptions
from heeler.learning.diffusion.config import DiffusionConfig, Sampling
from heeler.learning.replay import is_replay, observation_keys, open_replay
from heeler.reports import print_table, progress_bar, write_csv
from heeler.runs import SUMMARY_FILE, check_unused, lock_new_file, new_folder, write_json
from heeler.settings import Seed, Settings


class PlayOptions(Settings):
    dogs: str | list[str] | None = None
    """Who steers each dog: person, or a policy as in eval. By default a person has the first, and
    diffusion any others."""
    out: Path | None = None
    """The folder that games are added to. By default a new one under runs/."""
    seed: Seed | None = None
    """Decides the games. By default they are new each time."""


def play(options: PlayOptions, output: JsonOption, window: PlayConfig, game: HerdingConfig) -> None:
    """Opens a window in which you herd, and records each finished game."""
    made = herding.play(**dict(options), window=window, config=game)
    if not made.saved and not output.json:
        print("No game was finished, so nothing was saved.")
        return
    lacking = {"without_frames": made.without_frames} if made.without_frames else {}
    _report({"episodes": len(made.saved)} | lacking, made.folder, output)


class CollectOptions(Settings):
    out: Path | None = None
    """The folder for the recordings. By default a new one under runs/."""
    episodes: int = collection.EPISODES
    """How many games to record."""
    seed: Seed = 0
    """Decides the games. They are never the games that eval plays."""
    policy: str = "expert"
    """Who plays: expert, strombom, novice, diffusion, a trained policy's path, or module:object."""
    action_noise: float | None = Field(default=None, ge=0)
    """The weight of a random direction in a scripted shepherd's action. The expert's is 0.2."""
    frames: bool = False
    """Save a picture of each step too."""


def collect(
    options: CollectOptions, output: JsonOption, cluster: RayOption, game: HerdingConfig
) -> None:
    """Records a shepherd's games, as demonstrations to train on."""
    with on_ray(cluster.ray), progress_bar("Recording games") as progress:
        made = herding.collect(**dict(options), config=game, progress=progress)
    figures = {"episodes": made.episodes, "wins": made.wins, "steps": made.steps}
    _report(figures, made.folder, output)


class TrainOptions(Settings):
    positional: ClassVar[dict[str, str]] = {"data": "DATA..."}

    data: Path | list[Path]
    """Folders of recordings, or replay buffers."""
    out: Path | None = None
    """The folder for the policy, its checkpoint and curves. By default a new one under runs/."""
    resume: bool = False
    """Continue the run in --out, or start it if there is none."""
    start: str | None = None
    """Fine-tune diffusion or a path: by default for 2,000 steps, at a rate of 0.0002."""
    only_won: bool = False
    """Leave out the games that are recorded as lost."""
    rollouts: int = Field(default=ROLLOUTS, ge=0)
    """How many games measure success during training."""
    observe: str | list[str] | None = None
    """For a replay buffer of a task of your own: the arrays to observe. By default all but the
    actions and any images."""
    device: str = "cpu"
    """Where to train, such as cuda or mps."""


def train(
    options: TrainOptions,
    output: JsonOption,
    log: LogOptions,
    inputs: Inputs,
    config: DiffusionConfig,
) -> None:
    """Trains a Diffusion Policy on recorded games, or on a replay buffer of any task."""
    from heeler.learning.diffusion.trainer import check_start

    checkpoint = check_start(options.out, options.resume, log.log_to)
    sources = _listed(options.data)
    how = options.model_dump(include={"out", "resume", "start", "device"}) | dict(log)
    seen = inputs.model_dump(exclude_unset=True)
    if options.observe or (is_replay(sources[0]) and not holds_games(open_replay(sources[0]))):
        if name := "only_won" if options.only_won else next(iter(seen), None):
            raise ValueError(f"{name} is for herding, and {sources[0]} is another task")
        model_path = checkpoint or options.start
        known = model_path and learning.DiffusionModel.load(model_path).task.get("observations")
        keys = observation_keys(open_replay(sources[0]), options.observe or known)
        if known and known != keys:
            raise ValueError(f"cannot continue on {keys}: the policy observes {known}")
        episodes = [each for source in sources for each in learning.load_replay(source, keys)]
        with progress_bar("Training") as progress:
            run = learning.train_diffusion(
                episodes, config=config, task={"observations": keys}, progress=progress, **how
            )
    else:
        games = [game for each in _read(sources).values() for game in each]
        with progress_bar("Training") as progress:
            run = herding.train(
                games,
                config=config,
                rollouts=options.rollouts,
                only_won=options.only_won,
                progress=progress,
                **how,
                **seen,
            )
    last = run.losses[-1]
    figures = {
        "steps": last["step"],
        "training_loss": last["training"],
        "validation_loss": last["validation"],
        "success_rate": last.get("success_rate"),
    }
    _report(figures, run.folder, output)


class EvalOptions(Settings):
    policy: str = "diffusion"
    """Who plays: diffusion, expert, strombom, novice, a trained policy's path, or module:object."""
    episodes: int = 1000
    """How many games to play."""
    seed: Seed = 0
    """Decides the games. They are never the games that collect records."""
    out: Path | None = None
    """A folder for the figures, the settings and each game's outcome. By default none."""
    device: str = "cpu"
    """Where a trained policy runs."""
    split_flock: bool = False
    """Each dog herds its own share of the sheep, as if it were alone with them."""


def evaluate(
    options: EvalOptions,
    output: JsonOption,
    cluster: RayOption,
    sampling: Sampling,
    game: HerdingConfig,
) -> None:
    """Measures how often and how soon a policy wins."""
    check_unused(options.out)
    with on_ray(cluster.ray), progress_bar("Playing games") as progress:
        policy = herding.load_policy(
            options.policy,
            seed=options.seed,
            config=game,
            sampling=sampling,
            device=options.device,
            split_flock=options.split_flock,
        )
        result = herding.evaluate(
            policy, options.episodes, options.seed, config=game, progress=progress
        )
    summary = {"policy": options.policy, "seed": options.seed, **result.summary()}
    output.print_figures(summary, lambda: print_evaluations({options.policy: result}), options.out)
    if options.out is not None:
        folder = new_folder(options.out, "eval")
        write_json(folder / SUMMARY_FILE, summary)
        write_json(folder / "game.json", game.model_dump(mode="json"))
        rows = zip(itertools.count(), map(int, result.won), map(int, result.steps))
        write_csv(folder / "episodes.csv", ["episode", "won", "steps"], rows)
        output.print_saved(folder)


class CompareOptions(Settings):
    positional: ClassVar[dict[str, str]] = {"config": "FILE.yaml"}

    players: Any = None
    """A list, each with a policy or a recording, and any name and settings of its own."""
    out: Path | None = None
    """The folder for the tables and the video. By default a new one under runs/."""


def compare(
    options: CompareOptions,
    output: JsonOption,
    cluster: RayOption,
    how: CompareConfig,
    game: HerdingConfig,
) -> None:
    """Runs the policies and recordings that a YAML file lists on the same games."""
    if options.players is None:
        raise ValueError("name a YAML file that has 'players:', and '- policy: expert' under it")
    played: list[Comparison] = []
    try:
        with on_ray(cluster.ray), progress_bar("Comparing") as progress:
            given = dict(options) | dict(how)
            herding.compare(**given, config=game, progress=progress, finished=played.append)
    finally:  # also if the disk fills
        for made in played:
            output.print_figures(made.summary(), made.print, made.folder)
    output.print_saved(played[0].folder)


class PlotOptions(Settings):
    positional: ClassVar[dict[str, str]] = {"data": "DATA..."}

    data: Path | list[Path]
    """Folders of recordings, or replay buffers. Each gets a panel."""
    out: Path | None = None
    """A new .png file, or a folder for paths.png. By default a new one under runs/."""


def plot(options: PlotOptions, output: JsonOption) -> None:
    """Draws the paths of many recorded games in one picture."""
    out = options.out
    file = out if out and out.suffix.lower() == ".png" else None
    if file:
        lock_new_file(file)
    else:
        check_unused(out)
    games = _read(_listed(options.data))
    file = file or new_folder(out, "plot") / "paths.png"
    herding.save_paths(file, games)
    _report({"episodes": sum(map(len, games.values()))}, file, output)


class ConvertOptions(Settings):
    positional: ClassVar[dict[str, str]] = {"data": "DATA", "out": "[OUT]"}

    data: Path
    """A folder of recordings, or a replay buffer."""
    out: Path | None = None
    """The new buffer, such as games.zarr, or the new folder. By default it is under runs/."""
    frames: bool = True
    """Keep the games' pictures, if they have any."""
    goal: tuple[Coordinate, Coordinate] | None = None
    """The goal [x, y] of older recordings that name none. By default [0, 149]."""


def convert(options: ConvertOptions, output: JsonOption) -> None:
    """Turns recordings into Diffusion Policy's zarr replay buffer, or such a buffer into them."""
    with progress_bar("Converting") as progress:
        made = herding.convert(**dict(options), progress=progress)
    output.report({}, lambda: None, made)


def _listed(data: Path | list[Path]) -> list[Path]:
    if not data:
        raise ValueError("data: name at least one folder")
    return data if isinstance(data, list) else [data]


def _read(sources: list[Path]) -> dict[str, list[Episode]]:
    """A source that is named twice has its games twice."""
    games: dict[str, list[Episode]] = {}
    with progress_bar("Reading games") as progress:
        for each in sources:
            games.setdefault(str(each), []).extend(herding.load_demos(each, progress=progress))
    return games


def _report(figures: Mapping[str, float | None], folder: Path, output: JsonOption) -> None:
    columns = [name.replace("_", " ").capitalize() for name in figures]
    cells = [
        "none" if value is None else format(round(value, 4), ".1%" if "rate" in name else ",")
        for name, value in figures.items()
    ]
    output.report(figures, lambda: print_table(columns, [cells]), folder)
