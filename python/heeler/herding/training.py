"""Trains a Diffusion Policy on recorded games."""

import collections
import json
import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from torch import nn

from heeler._core import herding as core
from heeler.envs import MAX_EPISODES, whole_number
from heeler.files import interpreting
from heeler.herding.config import HerdingConfig
from heeler.herding.episode import Episode
from heeler.herding.inputs import Inputs, Sight
from heeler.herding.learned import LearnedShepherd
from heeler.herding.lessons import Lessons
from heeler.herding.policies import load_model
from heeler.herding.recordings import load_demos
from heeler.herding.rollouts import ROLLOUTS, episode_seeds, play_blocks
from heeler.learning.checkpoints import load_checkpoint
from heeler.learning.curves import Services
from heeler.learning.diffusion.config import DiffusionConfig
from heeler.learning.diffusion.model import KIND, DiffusionModel
from heeler.learning.diffusion.trainer import Training, check_start, train_diffusion
from heeler.locks import lock_scope
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike
from heeler.settings import check_names

# The defaults for images, where a sample costs more.
FOR_IMAGES = {"observed_steps": 1, "batch_size": 128, "steps": 8000}


@lock_scope(delegates=True)
def train(
    data: PathLike | Iterable[PathLike | Episode],
    out: PathLike | None = None,
    *,
    config: DiffusionConfig | None = None,
    network: nn.Module | None = None,
    start: DiffusionModel | PathLike | None = None,
    only_won: bool = False,
    rollouts: int = ROLLOUTS,
    log_to: Services = (),
    device: str = "cpu",
    resume: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Training:
    """Learns from a folder of recordings or a replay buffer, or a list of those and episodes.

    Keywords are options of `Inputs`, or override `config`. `load_policy` takes the result's
    `folder` or its `model`. The arguments that are not listed are `learning.train_diffusion`'s.

    Args:
        start: A policy to fine-tune: "diffusion", a path or a model.
        only_won: Leaves out the games that are recorded as lost.
        rollouts: How many games measure success during training. They have the settings that
            most of the recordings have.
    """
    check_names(options, Inputs.model_fields | DiffusionConfig.model_fields)
    given = Inputs.take(options)
    config = DiffusionConfig.of(config, **options)
    whole_number("rollouts", rollouts, 0, MAX_EPISODES)
    checkpoint = check_start(out, resume, log_to)
    model = None if start is None or checkpoint else load_model(start, network)
    games = _games(data, only_won)
    game = _usual_game(games)
    mates = min(max(each.dogs.shape[1] for each in games) - 1, core.SURVEY_MATES)

    if checkpoint:
        _, saved = load_checkpoint(checkpoint, KIND)
        with interpreting(f"cannot resume from {checkpoint}"):
            sight = Sight.of_task(saved["task"])
        sight.resumed(sight.replace(**given))
    elif model:
        known = Sight.of_task(model.task)
        sight = known.replace(**given, mates=max(mates, known.mates))
        for name in given.keys() - {"reflect", "rotate", "nudge"}:
            if getattr(sight, name) != (was := getattr(known, name)):
                raise ValueError(f"cannot fine-tune with {name}={given[name]}: it was {was}")
    else:
        field = {name: game.typical(name) for name in ("field_size", "goal_radius", "dog_speed")}
        default = {"inputs": "furthest"} if network else {}
        sight = Sight.of(default | given | field, mates=mates)
        if sight.inputs == "image":
            config = DiffusionConfig.of(FOR_IMAGES, **config.model_dump(exclude_unset=True))

    return train_diffusion(
        Lessons(games, sight),
        out,
        config,
        network=network,
        task=sight.task,
        start=model,
        rollouts=partial(_success_rate, game, rollouts) if rollouts else None,
        log_to=log_to,
        device=device,
        resume=resume,
        progress=progress,
    )


def _games(data: PathLike | Iterable[PathLike | Episode], only_won: bool) -> list[Episode]:
    games: list[Episode] = []
    for source in data if isinstance(data, Iterable) and not isinstance(data, str) else [data]:
        if not isinstance(source, Episode | str | os.PathLike):
            raise ValueError(f"data must be folders of recordings or episodes, not {source!r:.60}")
        games += [source] if isinstance(source, Episode) else load_demos(source)
    games = [game for game in games if not only_won or game.meta.get("won", True)]
    if not games:
        raise ValueError("there are no demonstrations to train on")
    return games


def _usual_game(games: Sequence[Episode]) -> HerdingConfig:
    kinds = [
        (game.dogs.shape[1], game.sheep.shape[1], json.dumps(game.meta.get("settings")))
        for game in games
    ]
    game = games[kinds.index(collections.Counter(kinds).most_common(1)[0][0])]
    place = {} if "settings" in game.meta else {"goal": game.goal.tolist()}
    return game.config.replace(terminate_on_win=True, **place)


def _success_rate(game: HerdingConfig, episodes: int, model: DiffusionModel) -> float:
    shepherd = LearnedShepherd(model, game.num_dogs, model.config.seed, None)
    seeds = episode_seeds("validation", model.config.seed, episodes)
    blocks = play_blocks(shepherd, game, seeds, record=False, most_worlds=episodes)
    return sum(int(block.won.sum()) for block in blocks) / episodes
