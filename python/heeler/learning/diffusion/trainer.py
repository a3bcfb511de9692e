"""DDPM training with AdamW and a moving average of the weights."""

import copy
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from heeler import ranks
from heeler.files import interpreting
from heeler.learning.checkpoints import (
    Tensors,
    find_checkpoint,
    keep_initial_state,
    load_checkpoint,
    moments_of,
    prefixed,
    restore_moments,
    section,
)
from heeler.learning.crew import Crew, crew_for
from heeler.learning.curves import Services, checked_rows, checked_services, open_curves
from heeler.learning.devices import checked_device
from heeler.learning.diffusion.config import DiffusionConfig
from heeler.learning.diffusion.demonstrations import Batch, Demonstrations
from heeler.learning.diffusion.encoder import ImageEncoder
from heeler.learning.diffusion.model import KIND, DiffusionModel
from heeler.learning.diffusion.windows import Windows
from heeler.learning.replay import load_replay
from heeler.learning.seeds import seed_for, seeded
from heeler.learning.stored import CHECKPOINT_FILE, POLICY_FILE
from heeler.locks import lock_scope
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike, new_folder

WARM_UP_SHARE = 0.02
VALIDATION_BATCHES = 8
DIVERGED_LOSS = 1000  # guessing zero scores about 1
FREE_ON_RESUME = {"steps", "checkpoint_every", "rollout_every"}
ROWS_FITTED, IMAGES_FITTED = 500_000, 1000
LOSS_PANEL = {"loss": ("training", "validation")}


@dataclass(frozen=True)
class Training:
    """`losses` has a row for each checkpoint: its "step", the mean "training" loss since the last,
    the averaged weights' "validation" loss, the "learning_rate", and the "success_rate" in
    rollouts. What was not measured is None."""

    model: DiffusionModel
    folder: Path
    losses: list[dict[str, Any]]


class Learner:
    """The state that a checkpoint holds: the weights, their average and the optimiser."""

    def __init__(self, model: DiffusionModel) -> None:
        self.model = model.train()
        self._loss = ranks.data_parallel(model, model.config.denoiser == "custom")
        self.average = copy.deepcopy(model).eval().requires_grad_(False)
        self._weights: list[torch.Tensor] = list(model.parameters())
        self._averages: list[torch.Tensor] = list(self.average.parameters())
        decay = model.config.weight_decay
        self.optimiser = torch.optim.AdamW(self._weights, weight_decay=decay, fused=True)

    def find_gradients(self, batch: Batch, crew: Crew) -> torch.Tensor:
        """Returns the loss."""
        self.optimiser.zero_grad()
        exercise, count = self.model.exercise(*batch), len(batch[0])
        pieces = crew.pieces(count, self.model.piece)
        if len(pieces) == 1 or ranks.COUNT > 1:
            (whole := self._loss(*exercise)).backward()
            return cast(torch.Tensor, whole.detach())

        def work(piece: slice) -> list[torch.Tensor]:
            parts = [each[piece] for each in exercise]
            loss = self.model(*parts) * (len(parts[0]) / count)
            return [loss.detach(), *torch.autograd.grad(loss, self._weights)]

        loss, *gradients = (
            sum(each[1:], each[0]) for each in zip(*crew.map(work, pieces), strict=True)
        )
        for weight, gradient in zip(self._weights, gradients, strict=True):
            weight.grad = gradient.contiguous()
        return cast(torch.Tensor, loss)

    def update(self, step: int) -> float:
        """Returns the learning rate that it used."""
        config = self.model.config
        warm_up = min(1.0, (step + 1) / (WARM_UP_SHARE * config.steps))
        decay = (1 + math.cos(math.pi * step / config.steps)) / 2
        self.optimiser.param_groups[0]["lr"] = rate = config.learning_rate * warm_up * decay
        nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        self.optimiser.step()

        # The average forgets faster at first, or it would remember the random weights for long.
        average = get_ema_multi_avg_fn(min(config.ema_decay, step / (step + 10)))  # type: ignore[no-untyped-call,unused-ignore]
        average(self._averages, self._weights, None)
        return rate

    def settle(self) -> None:
        """Gives the average the buffers that a custom network has gathered, such as BatchNorm's."""
        for own, current in zip(self.average.buffers(), self.model.buffers(), strict=True):
            own.copy_(current)

    def tensors(self) -> Tensors:
        weights = prefixed("current", self.model.state_dict())
        return weights | moments_of(self.optimiser, "optimiser")

    def restore(self, tensors: Tensors) -> None:
        self.average.load_state_dict(section("model", tensors))
        self.model.load_state_dict(section("current", tensors))
        restore_moments(self.optimiser, "optimiser", tensors)


@lock_scope()
def train_diffusion(
    demonstrations: Demonstrations | Iterable[tuple[ArrayLike, ArrayLike]] | PathLike,
    out: PathLike | None = None,
    config: DiffusionConfig | None = None,
    *,
    network: nn.Module | None = None,
    task: dict[str, Any] | None = None,
    start: DiffusionModel | PathLike | None = None,
    rollouts: Callable[[DiffusionModel], float] | None = None,
    log_to: Services = (),
    device: str = "cpu",
    resume: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Training:
    """Trains a Diffusion Policy, and saves it under `out`. Keywords override `config`.

    Args:
        demonstrations: Episodes of observations [T, O] and actions [T, A], or a replay buffer.
        network: Replaces the denoiser: a module that maps noisy chunks [B, H, A], noise levels [B]
            and observations [B, T, O] to [B, H, A].
        task: Is saved with the weights, as JSON.
        start: A model, or its path, to fine-tune.
        rollouts: Plays with the model as it is now, and returns its rate of success.
        log_to: "tensorboard", "wandb" or both, beside `log.csv` and `curves.png`.
        resume: Continues the run in `out` with that run's own settings, or starts it if `out` is
            missing or empty. It ends with the weights of an uninterrupted run.
    """
    place = checked_device(device)
    config = DiffusionConfig.of(config, **options)
    checkpoint = check_start(out, resume, log_to)
    if isinstance(demonstrations, str | os.PathLike):
        demonstrations = load_replay(demonstrations)
    given = demonstrations
    data = given if isinstance(given, Demonstrations) else Demonstrations(given)
    fingerprint = data.fingerprint()
    tensors: Tensors = {}
    losses: list[dict[str, Any]] = []
    if checkpoint:
        tensors, saved = load_checkpoint(checkpoint, KIND)
        with interpreting(f"{checkpoint} is damaged"):
            losses = checked_rows(checkpoint, saved["losses"], "step", "training")
            known, was = DiffusionConfig(**saved["config"]), list(map(float, saved["data"]))
            start, task = None, task or dict(saved["task"])
        if len(was) != len(fingerprint) or not np.allclose(was, fingerprint, atol=1e-4):
            raise ValueError("cannot resume: the run was trained on other demonstrations")
        config = known.resumed(config, FREE_ON_RESUME)
        if losses and config.steps < (done := losses[-1]["step"]):
            raise ValueError(f"cannot resume to {config.steps} steps: the run has made {done}")
    elif start is not None:
        start = start if isinstance(start, DiffusionModel) else DiffusionModel.load(start, network)
        config = config.for_tuning(start.config)

    own_batch = ranks.share_of("batch_size", config.batch_size)
    training, validation = data.split(config.validation_share, config.seed)
    windows = Windows(training, config, place)
    held_out = Windows(validation, config, place) if validation else None
    learner = Learner(_first_model(config, data, windows, task, network, start).to(place))
    if checkpoint:
        with interpreting(
            f"cannot resume: {checkpoint} was trained with another network, or is damaged"
        ):
            learner.restore(tensors)
    learner.average.check_denoiser()
    folder = ranks.leading(new_folder, None, "train") if out is None else Path(out)

    def save_state(path: Path) -> None:
        learner.average.save(path, learner.tensors(), losses=losses, data=fingerprint)

    done = losses[-1]["step"] if losses else 0
    total = torch.zeros((), device=place)
    with (
        keep_initial_state(folder, checkpoint, save_state),
        crew_for(place, learner.model.piece > 0) as crew,
        open_curves(folder, losses, log_to, config.model_dump(), LOSS_PANEL) as publish,
    ):
        for step in range(done + 1, config.steps + 1):
            # Each step has its own seed, so a checkpoint needs no generator's state.
            with seeded(seed_for(config.seed, step, ranks.RANK), place):
                total += learner.find_gradients(data.prepare(*windows.draw(own_batch), True), crew)
            rate = learner.update(step - 1)
            if step % config.checkpoint_every == 0 or step == config.steps:
                mean = ranks.summed(total).item() / ranks.COUNT / (step - done)
                if not mean < DIVERGED_LOSS:
                    raise ValueError(f"training diverged by step {step}: lower the learning_rate")
                learner.settle()
                due = step == config.steps or step % config.rollout_every < step - done
                losses.append(
                    {
                        "step": step,
                        "training": mean,
                        "validation": held_out
                        and _validation_loss(learner.average, data, held_out),
                        "learning_rate": rate,
                        "success_rate": ranks.leading(rollouts, learner.average)
                        if rollouts and due
                        else None,
                    }
                )
                ranks.leading(save_state, folder / CHECKPOINT_FILE)
                publish()
                done, total = step, total.zero_()
            progress(step, config.steps)
        ranks.leading(learner.average.save, folder / POLICY_FILE)
    return Training(learner.average, folder, losses)


def check_start(out: PathLike | None, resume: bool, log_to: Services) -> Path | None:
    """Validates what needs no data, and returns the result of `find_checkpoint`."""
    checked_services(log_to)
    return find_checkpoint(out, resume)


def _first_model(
    config: DiffusionConfig,
    data: Demonstrations,
    windows: Windows,
    task: dict[str, Any] | None,
    network: nn.Module | None,
    start: DiffusionModel | None,
) -> DiffusionModel:
    """The normalisers are fitted to the data as it is augmented."""
    most = IMAGES_FITTED if data.image_shape else ROWS_FITTED
    stride = math.ceil(len(windows.actions) / most)
    with seeded(seed_for(config.seed, 0), torch.device("cpu")):
        rows = windows.observations[::stride, None], windows.actions[::stride, None]
        seen, done = (part[:, 0].cpu() for part in data.prepare(*rows, True))
        sizes = seen.shape[1], done.shape[1]
        all_actions = torch.vstack([done, windows.actions.cpu()])
        if start is None:
            model = DiffusionModel(config, *sizes, task, network, data.image_shape)
            if isinstance(model.observations, ImageEncoder):
                model.observations.fit(seen)
            else:
                model.observations.fit(seen, done)
            model.actions.fit_range(all_actions)
            return model
    if sizes != (known := (start.observation_size, start.action_size)):
        raise ValueError(
            f"cannot fine-tune: the model's observations and actions have the widths {known}, and "
            f"the demonstrations' {sizes}"
        )
    if data.image_shape != start.image_shape:
        raise ValueError(
            f"cannot fine-tune: image_shape is {start.image_shape} in the model, "
            f"got {data.image_shape}"
        )
    model = copy.deepcopy(start).cpu().requires_grad_(True)
    model.config, model.task = config, task or model.task
    if isinstance(model.observations, ImageEncoder):
        model.observations.check_pixel_range(seen.numpy())
    else:
        model.observations.refit_damped_columns(seen, done)
    model.actions.widen_range(all_actions)
    return model


@torch.no_grad()
def _validation_loss(model: DiffusionModel, data: Demonstrations, windows: Windows) -> float:
    """On the same windows and noise every time, so that checkpoints can be compared."""
    with seeded(0, model.device):
        batches = (windows.draw(model.config.batch_size) for _ in range(VALIDATION_BATCHES))
        losses = [model.loss(*data.prepare(*batch, False)).item() for batch in batches]
    return sum(losses) / VALIDATION_BATCHES
