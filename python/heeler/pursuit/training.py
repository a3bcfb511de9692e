"""Trains the ladder of teams and evaders, and then the teams that adapt."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from heeler import ranks
from heeler.files import interpreting
from heeler.learning.curves import Services, checked_services
from heeler.learning.devices import checked_device
from heeler.learning.ppo.config import PPOConfig
from heeler.learning.ppo.trainer import read_log, train_ppo
from heeler.learning.seeds import seed_for
from heeler.learning.stored import CHECKPOINT_FILE, POLICY_FILE
from heeler.locks import lock_scope
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.ladder import LadderConfig
from heeler.pursuit.layouts import CHOICES, OTHER, WIDTH, Side
from heeler.pursuit.learned import SUFFIX
from heeler.pursuit.lessons import Lesson, Syllabus
from heeler.pursuit.roster import PlayerSource, find_player
from heeler.pursuit.run_file import RUN_FILE, game_of, read_run, write_run
from heeler.pursuit.starts import build_model
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike, new_folder, open_run_directory, whole
from heeler.settings import check_names, unknown

FREE_ON_RESUME = {"checkpoint_every", "precision"}


@dataclass(frozen=True)
class Run:
    """`logs` has each stage's rows of `learning.train_ppo`, by the stage's name."""

    folder: Path
    logs: dict[str, list[dict[str, Any]]]


@lock_scope()
def train(
    out: PathLike | None = None,
    *,
    config: LadderConfig | None = None,
    game: PursuitConfig | None = None,
    log_to: Services = (),
    device: str = "cpu",
    resume: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Run:
    """Trains each level in turn, and then the classifier, the switcher and the generalist.

    Keywords are options of `config` or of `game`. With `resume`, a run in `out` goes on with its
    own settings, and ends as it would have without the break. If there is none yet, it starts.
    """
    checked_services(log_to)
    folder, syllabus = _open_run(out, *_split(config, game, options), device, resume, {})
    config, stages = syllabus.config, syllabus.config.stages()
    logs, done, total = {}, 0, sum(map(config.steps_of, stages))
    for index, stage in enumerate(stages):
        steps, seed = config.steps_of(stage), seed_for(config.seed, index)
        logs[stage.name] = _teach(
            partial(syllabus.lesson, stage, folder, seed),
            config.ppo(stage.side, steps, seed),
            folder / "stages" / stage.name,
            folder / (stage.name + SUFFIX),
            log_to,
            device,
            lambda share: progress(done + round(share * steps), total),  # noqa: B023
        )
        done += steps
    return Run(folder, logs)


@lock_scope()
def train_response(
    side: Side,
    opponent: PlayerSource,
    out: PathLike | None = None,
    *,
    run: PathLike | None = None,
    config: LadderConfig | None = None,
    game: PursuitConfig | None = None,
    log_to: Services = (),
    device: str = "cpu",
    resume: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Run:
    """Trains one fresh "team" or "evader" against any opponent, for `steps` steps.

    Wherever a player's path goes, the result's `folder` stands for it. With `run`, the opponent's
    name stands for a player of that run, and the game is that run's. The rest is as in `train`.
    """
    checked_services(log_to)
    if side not in CHOICES:
        raise unknown("side", side, CHOICES)
    config, game = _split(config, game, options)
    is_started = ranks.leading(open_run_directory, out, [RUN_FILE], resume)
    game = game_of(run or (out if is_started else None), game, {})
    player = find_player(opponent, OTHER[side], game, torch.get_num_threads(), run)
    aim = {"side": side, "opponent": player.identity}
    folder, syllabus = _open_run(out, config, game, device, resume, aim)
    steps = syllabus.config.steps
    log = _teach(
        partial(syllabus.response, side, player),
        syllabus.config.ppo(side, steps, syllabus.config.seed),
        folder / "stages" / side,
        folder / (side + SUFFIX),
        log_to,
        device,
        lambda share: progress(round(share * steps), steps),
    )
    return Run(folder, {side: log})


def _split(
    config: LadderConfig | None, game: PursuitConfig | None, options: dict[str, Any]
) -> tuple[LadderConfig, PursuitConfig]:
    check_names(options, LadderConfig.model_fields | PursuitConfig.model_fields)
    own = LadderConfig.take(options)
    return LadderConfig.of(config, **own), PursuitConfig.of(game, **options)


def _open_run(
    out: PathLike | None,
    config: LadderConfig,
    game: PursuitConfig,
    device: str,
    resume: bool,
    response: dict[str, Any],
) -> tuple[Path, Syllabus]:
    """Every mistake in the options is found before anything is written."""
    checked_device(device)
    threads = torch.get_num_threads()
    if ranks.leading(open_run_directory, out, [RUN_FILE], resume) and out is not None:
        saved_game, saved = read_run(out)
        with interpreting(f"{Path(out, RUN_FILE)} is damaged"):
            aim, known = saved.pop("response", {}), LadderConfig(**saved)
            what = "the {side} against {opponent}".format_map(aim) if aim else "the whole ladder"
        if aim != response:
            raise ValueError(f"cannot resume: {out} trains {what}")
        config = known.resumed(config, FREE_ON_RESUME)
        saved_game.resumed(game)
        return Path(out), Syllabus(saved_game, config, threads)

    if not game.terminate_on_win:
        raise ValueError("training needs games that end with a win: leave terminate_on_win on")
    config.check_rollout(ranks.share_of("worlds", config.worlds), WIDTH)
    build_model(game, threads)
    folder = ranks.leading(new_folder, None, "pursuit") if out is None else Path(out)
    ranks.leading(write_run, folder, game, config.model_dump() | {"response": response})
    if not all(ranks.gathered((folder / RUN_FILE).exists())):
        raise ValueError(f"every rank must see {folder}: put it on a disk that the machines share")
    return folder, Syllabus(game, config, threads)


def _teach(
    prepare: Callable[[], Lesson],
    config: PPOConfig,
    folder: Path,
    weights: Path,
    log_to: Services,
    device: str,
    report: Callable[[float], None],
) -> list[dict[str, Any]]:
    """Trains until `weights` exists, and returns the log."""
    if weights.exists():
        report(1)
        return read_log(folder) if (folder / CHECKPOINT_FILE).exists() else []
    lesson = prepare()

    def progress(done: int, total: int) -> None:
        lesson.fade(1 - done / total)
        report(done / total)

    training = train_ppo(
        lesson.envs,
        folder,
        config,
        log_to=log_to,
        device=device,
        resume=True,
        progress=progress,
        **lesson.arguments,
    )
    ranks.leading(_copy, folder / POLICY_FILE, weights)
    return training.log


def _copy(source: Path, target: Path) -> None:
    with whole(target) as partial:
        shutil.copyfile(source, partial)
