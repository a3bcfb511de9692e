"""The loop: play a rollout, learn from it, and now and then save a checkpoint."""

import collections
import copy
import json
import math
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from heeler import ranks
from heeler.files import interpreting
from heeler.learning.checkpoints import (
    find_checkpoint,
    keep_initial_state,
    load_checkpoint,
    prefixed,
    save_checkpoint,
    section,
)
from heeler.learning.crew import Crew, crew_for
from heeler.learning.curves import Services, checked_rows, checked_services, open_curves
from heeler.learning.devices import checked_device, fast_dtype
from heeler.learning.ppo.config import PPOConfig
from heeler.learning.ppo.network import ActorCritic, Architecture
from heeler.learning.ppo.objectives import Clipped, Objective
from heeler.learning.ppo.optimiser import Optimiser
from heeler.learning.ppo.rollouts import Collector, Envs, Privileged, sizes_of
from heeler.learning.seeds import seed_for, seeded
from heeler.learning.stored import CHECKPOINT_FILE, POLICY_FILE
from heeler.locks import lock_scope
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike, new_folder

CHECKPOINT_KIND = "recurrent PPO"
FREE_ON_RESUME = {"steps", "checkpoint_every", "precision"}
SAMPLES_IN_PIECE = 4096


@dataclass(frozen=True)
class Training:
    """`log` has a row for each checkpoint, with the means since the one before."""

    network: ActorCritic
    folder: Path
    log: list[dict[str, Any]]


class Learner:
    """The float32 weights, and a copy in the working precision that does all the arithmetic."""

    def __init__(
        self,
        network: ActorCritic,
        envs: Envs,
        objective: Objective,
        privileged: Privileged | None,
        config: PPOConfig,
        crew: Crew,
    ) -> None:
        device = network.head.weight.device
        automatic = config.precision == "auto"
        dtype = fast_dtype(device) if automatic else getattr(torch, config.precision)
        if len(set(ranks.gathered(dtype))) > 1:
            dtype = torch.float32
        worlds = ranks.gathered(envs.num_envs)
        self._share = envs.num_envs / sum(worlds)
        self._minibatches = min(config.minibatches, *worlds)
        self.network, self._working = network, copy.deepcopy(network).to(dtype)
        self._objective, self._config, self._crew = objective, config, crew
        self.optimiser = Optimiser(network, dtype, crew)
        self.collector = Collector(envs, self._working, privileged, crew)
        self._sums: dict[str, Any] = collections.defaultdict(float)

    def update(self, index: int, left: float) -> None:
        # Each rollout has its own seed, so a checkpoint needs no generator's state.
        config = self._config
        generator = torch.Generator().manual_seed(seed_for(config.seed, 2 * index + 2, ranks.RANK))
        hidden, cell = (each.clone() for each in self.collector.memory)
        rollout = self.collector.collect(config.horizon, self._objective.choose, generator)
        batch = [hidden, cell, rollout.observations, rollout.closing, rollout.privileged]
        batch += self._objective.targets(rollout)
        worlds, counts = hidden.shape[1], (~rollout.closing).sum(0)
        for _ in range(config.epochs):
            order = torch.randperm(worlds, generator=generator).to(hidden.device)
            for chosen in order.tensor_split(self._minibatches):
                pieces = self._crew.pieces(len(chosen), SAMPLES_IN_PIECE // config.horizon)
                work = partial(self._gradient, batch, counts[chosen].sum() / self._share, left)
                gradients, figures = zip(
                    *self._crew.map(work, (chosen[p] for p in pieces)), strict=True
                )
                # DistributedDataParallel would allow neither the crew's threads nor the copy.
                gradient = ranks.summed(sum(gradients[1:], gradients[0]))
                self._descend(gradient, config.learning_rate * left)
                for name in figures[0]:
                    self._sums[name] += sum(each[name] for each in figures)
                self._sums["count"] += 1

    def _gradient(
        self, batch: list[Tensor], count: Tensor, left: float, worlds: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """These worlds' part of the means over a minibatch of `count` samples, in all ranks."""
        hidden, cell, seen, closing, told, *targets = (x.index_select(1, worlds) for x in batch)
        logits, values, _ = self._working(seen, (hidden, cell), closing, told)
        losses, figures = self._objective.losses(logits, values, targets, left)
        shares = ~closing / count
        weights = list(self._working.parameters())
        parts = torch.autograd.grad((losses * shares).sum(), weights, materialize_grads=True)
        means = {name: (figure.detach() * shares).sum() for name, figure in figures.items()}
        return parameters_to_vector(part.contiguous() for part in parts).float(), means

    @torch.no_grad()
    def _descend(self, gradient: Tensor, rate: float) -> None:
        self.optimiser.step(gradient, rate)
        for kept, working in zip(
            self.network.parameters(), self._working.parameters(), strict=True
        ):
            working.copy_(kept)

    def take_figures(self) -> dict[str, Any]:
        """The means since the last call."""
        count = self._sums.pop("count")
        means = {
            name: sum(ranks.gathered(float(total))) / count for name, total in self._sums.items()
        }
        if not all(map(math.isfinite, means.values())):
            raise ValueError(
                "training diverged: look for NaN in the observations and rewards, or lower the "
                "learning_rate"
            )
        episodes, returns, wins = np.sum(ranks.gathered(self.collector.totals), 0).tolist()
        self._sums.clear()
        self.collector.totals[:] = 0
        return {
            "episodes": int(episodes),
            "return": returns / episodes if episodes else None,
            "win_rate": wins / episodes if episodes and not math.isnan(wins) else None,
        } | means


@lock_scope()
def train_ppo(
    envs: Envs,
    out: PathLike | None = None,
    config: PPOConfig | None = None,
    *,
    start: ActorCritic | None = None,
    privileged: Privileged | None = None,
    objective: Objective | None = None,
    task: dict[str, Any] | None = None,
    log_to: Services = (),
    device: str = "cpu",
    resume: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Training:
    """Trains an LSTM actor-critic, and saves it under `out`. Keywords override `config`.

    Args:
        envs: A Gymnasium vector environment with next-step resets, observations in a Box of about
            unit size, and Discrete or MultiDiscrete actions. Under torchrun, this rank's worlds.
        start: A network whose weights to start from.
        privileged: Returns what the critic alone is told about the current step: [worlds, size].
        objective: Replaces PPO's.
        task: Is saved with the weights, as JSON. By default the environment's own `task`.
        log_to: "tensorboard", "wandb" or both, beside `log.csv` and `curves.png`.
        resume: Continues the run in `out` with that run's own settings, or starts it if `out` is
            missing or empty. If `envs` has `get_state` and `set_state`, the run ends with the
            weights of an uninterrupted run. Otherwise new episodes begin.
    """
    place = checked_device(device)
    config = PPOConfig.of(config, **options)
    observed, choices = sizes_of(envs)
    config.check_rollout(envs.num_envs, observed)
    worlds = ranks.gathered(envs.num_envs)
    spaces, first_world = [sum(worlds), observed, choices], sum(worlds[: ranks.RANK])
    checked_services(log_to)
    checkpoint = find_checkpoint(out, resume)
    tensors: dict[str, Tensor] = {}
    log: list[dict[str, Any]] = []
    env_task = json.loads(json.dumps(getattr(envs, "task", None), default=repr))
    if checkpoint:
        tensors, known, log, saved = _load(checkpoint)
        config = known.resumed(config, FREE_ON_RESUME)
        if saved["spaces"] != spaces:
            raise ValueError("cannot resume: the run had other spaces, or another number of worlds")
        if saved["env_task"] not in (None, env_task):
            raise ValueError(
                f"cannot resume: envs.task is {saved['env_task']} in the checkpoint, got {env_task}"
            )
        task = task or saved["task"]

    per_rollout = config.horizon * sum(worlds)
    done = log[-1]["steps"] // per_rollout if log else 0
    total = math.ceil(config.steps / per_rollout)
    if total < done:
        raise ValueError(
            f"cannot resume to {config.steps} steps: the run has made {log[-1]['steps']}"
        )
    # Environments number their worlds' seeds upwards, so seeds 0 and 1 would share most games.
    first_seed = seed_for(config.seed, 2 * done + 1) + first_world
    envs.reset(seed=first_seed)
    privileged_size = 0 if privileged is None else np.shape(privileged())[1]
    architecture = Architecture(observed, choices, privileged_size, config.width, config.memory)

    with crew_for(place) as crew:
        with seeded(seed_for(config.seed, 0), torch.device("cpu")):
            network = ActorCritic(architecture, task or env_task)
        if checkpoint:
            try:
                network.load_state_dict(section("network", tensors))
            except RuntimeError:
                raise ValueError(
                    f"cannot resume: the weights in {checkpoint} do not fit a network with "
                    f"privileged_size={privileged_size}"
                ) from None
        elif start is not None:
            network.start_from(start)
            network.load_state_dict(ranks.gathered(network.state_dict())[0])
        objective = objective or Clipped(config, choices)
        learner = Learner(network.to(place), envs, objective, privileged, config, crew)
        learner.collector.begin(first_seed)
        if checkpoint:
            with interpreting(f"the checkpoint in {out} is damaged"):
                learner.optimiser.restore(section("optimiser", tensors))
                learner.collector.restore(section("collector", tensors), first_world)
        folder = ranks.leading(new_folder, None, "ppo") if out is None else Path(out)

        description: dict[str, Any] = {"config": config.model_dump(), "spaces": spaces, "log": log}
        description |= {"task": task, "env_task": None if task else env_task}
        save_state = partial(_save_state, learner, description)
        with (
            keep_initial_state(folder, checkpoint, partial(save_state, {})),
            open_curves(folder, log, log_to, config.model_dump()) as publish,
        ):
            began = time.perf_counter() - (log[-1]["seconds"] if log else 0)
            progress(done * per_rollout, total * per_rollout)
            for index in range(done, total):
                learner.update(index, 1 - index / total)
                steps = (index + 1) * per_rollout
                if (index + 1) % config.checkpoint_every == 0 or index + 1 == total:
                    when = {"steps": steps, "seconds": time.perf_counter() - began}
                    log.append(when | learner.take_figures())
                    ranks.leading(save_state, learner.collector.tensors(), folder / CHECKPOINT_FILE)
                    publish()
                progress(steps, total * per_rollout)
            ranks.leading(network.save, folder / POLICY_FILE)
    return Training(network, folder, log)


def read_log(folder: Path) -> list[dict[str, Any]]:
    return _load(folder / CHECKPOINT_FILE)[2]


def _load(path: Path) -> tuple[dict[str, Tensor], PPOConfig, list[dict[str, Any]], dict[str, Any]]:
    """Returns the tensors, the config, the log, and the description of the environment."""
    tensors, saved = load_checkpoint(path, CHECKPOINT_KIND)
    with interpreting(f"the checkpoint in {path.parent} is damaged"):
        log = checked_rows(path, saved["log"], "steps", "seconds", "episodes")
        environment = {"spaces": saved["spaces"], "env_task": saved.get("env_task")}
        environment["task"] = dict(saved.get("task") or {})
        return tensors, PPOConfig(**saved["config"]), log, environment


def _save_state(
    learner: Learner, description: dict[str, Any], collector_state: dict[str, Tensor], path: Path
) -> None:
    tensors = prefixed("network", learner.network.state_dict())
    tensors |= prefixed("optimiser", learner.optimiser.tensors())
    tensors |= prefixed("collector", collector_state)
    save_checkpoint(path, CHECKPOINT_KIND, tensors, description)
