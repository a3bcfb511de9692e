"""Trains a rejection network for each planner, on a family of problems."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from heeler._core import planning as native
from heeler.envs import whole_number
from heeler.files import interpreting
from heeler.learning.checkpoints import (
    Tensors,
    find_checkpoint,
    keep_initial_state,
    load_checkpoint,
    prefixed,
    save_checkpoint,
    section,
)
from heeler.learning.curves import Row, Services, checked_rows, checked_services, open_curves
from heeler.learning.reinforce import Decisions, Reinforce
from heeler.learning.stored import CHECKPOINT_FILE
from heeler.locks import lock_scope
from heeler.planning.config import RECIPES, TrainConfig
from heeler.planning.credit import credited, labelled
from heeler.planning.families import Drawn, make_problems
from heeler.planning.planners import check_ends, check_options, checked_problems, plan_many
from heeler.planning.results import Trace
from heeler.planning.samplers import (
    SAMPLER_FILE,
    LearnedSampler,
    SamplerSource,
    feature_columns,
    load_sampler,
)
from heeler.planning.worlds import Problem
from heeler.reports import Progress, no_progress
from heeler.runs import PathLike

CHECKPOINT_KIND = "sampler training"
GENERATED = 2000  # problems to train on, from a family or a map
ENOUGH_SAMPLES = 400_000  # for a gradient step
AT_ONCE = 12  # rollouts, whose traces may be large
TEACHER_PATHS, TEACHER_REFINE, IMITATION_STEPS = 100, 3000, 60
LOGGED = ("samples", "nodes", "edge_checks")  # means over a gradient step's rollouts
STEPS_BETWEEN_CHECKPOINTS = 10
PATIENCE = 5  # gradient steps in a row without a solved rollout


@lock_scope()
def train(
    problems: Drawn | Iterable[Problem],
    out: PathLike | None = None,
    *,
    config: TrainConfig | Mapping[str, Any] | None = None,
    log_to: Services = (),
    resume: bool = False,
    progress: Progress = no_progress,
    **changes: Any,
) -> LearnedSampler:
    """Learns a sampler for a shipped family's name, a map, or your own (world, start, goal) list.

    The keywords are the fields of `TrainConfig`. A family starts from the recipe of its shipped
    sampler. With `out`, a new folder, the sampler is saved there with its curves, which `log_to`
    sends to "tensorboard", "wandb" or both too. `resume` continues the run in `out` with that run's
    own settings, or starts it if `out` is missing or empty.
    """
    config = TrainConfig.of(config, **changes)
    checkpoint = None if out is None and not resume else find_checkpoint(out, resume)
    rows: list[Row] = []
    if checkpoint:
        tensors, saved = load_checkpoint(checkpoint, CHECKPOINT_KIND)
        with interpreting(f"invalid checkpoint {checkpoint}"):
            rows = checked_rows(checkpoint, saved["log"], "step") if saved["log"] else []
            saved_config, saved_digest = TrainConfig(**saved["config"]), saved["problems"]
        config = saved_config.resumed(config)
    elif isinstance(problems, str):
        config = TrainConfig.of(RECIPES.get(problems), **config.model_dump(exclude_unset=True))
    config = TrainConfig(**config.model_dump())  # validates the defaults too, as resuming does
    if checked_services(log_to) and out is None:
        raise ValueError("log_to needs a folder as out")
    if isinstance(problems, Drawn):
        problems = make_problems(problems, GENERATED, config.seed, training=True)
    family = _checked_family(problems, config)
    digest = _hash_problems(family)
    if checkpoint and digest != saved_digest:
        raise ValueError(f"cannot resume: the run in {out} was trained on other problems")
    world = family[0].world
    usual = world.compared or world.planners
    planners = config.planners or [name for name in usual if name != "grid_search"]

    phases = [phase for phase in ("before", "after") if config.imitation in (phase, "both")]
    total = len(planners) * (config.iterations + len(phases) * IMITATION_STEPS)
    folder = None if out is None else Path(out)
    if folder and (folder / SAMPLER_FILE).exists():
        progress(total, total)
        finished = cast(LearnedSampler, load_sampler(folder))
        return dataclasses.replace(finished, name=LearnedSampler.name)

    def tick(figures: Row) -> None:
        rows.append({"step": len(rows) + 1} | figures)
        progress(len(rows), total)

    learners = [_Learner(family, planner, config, tick) for planner in planners]
    if checkpoint:
        with interpreting(f"invalid checkpoint {checkpoint}"):
            for index, (learner, state) in enumerate(zip(learners, saved["learners"], strict=True)):
                learner.set_state(section(str(index), tensors), state)

    def save_state(path: Path) -> None:
        state: Tensors = {}
        for index, learner in enumerate(learners):
            state |= prefixed(str(index), learner.network.get_state())
        description = {"config": config.model_dump(), "problems": digest, "log": rows}
        description["learners"] = [learner.describe_state() for learner in learners]
        save_checkpoint(path, CHECKPOINT_KIND, state, description)

    def save_progress() -> None:
        if folder:
            save_state(folder / CHECKPOINT_FILE)
            publish()

    panels = {name: [f"{planner}_{name}" for planner in planners] for name in LOGGED}
    with contextlib.ExitStack() as stack:
        if folder:
            stack.enter_context(keep_initial_state(folder, checkpoint, save_state))
            curves = open_curves(folder, rows, log_to, config.model_dump(), panels)
            publish = stack.enter_context(curves)
        # No checkpoint is saved within an imitation phase, whose teacher changes as it trains.
        if "before" in phases and not rows:
            _imitate(learners, family, "uniform", config.learning_rate)
            save_progress()
        for learner in learners:
            while learner.iteration < config.iterations:
                learner.reinforce(STEPS_BETWEEN_CHECKPOINTS)
                save_progress()
        if "after" in phases and len(rows) < total:
            teachers = (each.sampler for each in learners if each.planner == "rrt_star")
            _imitate(learners, family, next(teachers, "uniform"), config.learning_rate / 10)
            save_progress()
        if folder and not rows:
            save_state(folder / CHECKPOINT_FILE)

        timed = learners if config.objective == "time" else []
        networks = {each.planner: each.sampler.networks[each.planner] for each in learners}
        if world.kind == "arm" and "rrt" in networks:  # it grows alike, but plans far slower
            networks.setdefault("rrt_star", networks["rrt"])
        sampler = dataclasses.replace(
            learners[0].sampler,
            networks=networks,
            onsets={each.planner: each.best_onset() for each in timed},
            config=config.model_dump(),
        )
    if folder:  # last, as it marks the run as finished
        sampler.save(folder / SAMPLER_FILE)
    return sampler


def _hash_problems(problems: Sequence[Problem]) -> str:
    """Hashes the worlds' geometry, and the starts and goals that are states or poses."""
    digest = hashlib.sha256(f"{problems[0].world.kind} {len(problems)}".encode())
    for world in dict.fromkeys(problem.world for problem in problems):
        for array in world.list_geometry():
            digest.update(np.asarray(array, np.float32).tobytes())
    for problem in problems:
        for end in (problem.start, problem.goal):
            with contextlib.suppress(TypeError, ValueError):
                digest.update(np.asarray(getattr(end, "matrix", end), np.float32).tobytes())
    return digest.hexdigest()


def _checked_family(problems: Iterable[Problem], config: TrainConfig) -> list[Problem]:
    family = checked_problems(problems)
    if len(kinds := {problem.world.kind for problem in family}) != 1:
        raise ValueError(f"training needs problems of one kind of world, not of {len(kinds)} kinds")
    world = family[0].world
    if config.imitation != "none" and "rrt_star" not in world.planners:
        raise ValueError(f"imitation needs rrt_star, which does not fit a {world.kind} world")
    if max(config.steps) > 100 * world.default_step:
        raise ValueError(
            f"steps are the lengths of the planners' edges, and {max(config.steps):g} is far too "
            "long for this world. The length of training is iterations"
        )
    for planner in config.planners or []:
        if planner == "grid_search":
            raise ValueError("grid_search draws no samples, so it has no sampler to train")
        check_options(world, planner, "uniform", {})
    check_ends(family)
    return family


def _imitate(
    learners: Sequence["_Learner"], family: list[Problem], teacher: SamplerSource, rate: float
) -> None:
    some = family[:TEACHER_PATHS]
    limit = learners[0].config.max_samples
    results = plan_many(some, "rrt_star", teacher, refine=TEACHER_REFINE, max_samples=limit)
    paths = {index: result.path for index, result in enumerate(results) if result.solved}
    if not paths:
        raise ValueError(f"rrt_star solved no problem within max_samples, {limit:,}")
    for learner in learners:
        learner.imitate(paths, rate)


class _Learner:
    """One planner's network. It starts by accepting half of all samples."""

    def __init__(
        self,
        problems: list[Problem],
        planner: str,
        config: TrainConfig,
        tick: Callable[[Row], None],
    ) -> None:
        self.problems, self.planner, self.config, self.tick = problems, planner, config, tick
        self.rng = np.random.default_rng([config.seed, *planner.encode()])
        self.counts: list[list[int]] = []  # of the last step's rollouts
        self.batch = 0  # the rollouts of the last step
        self.iteration = 0  # the number of REINFORCE steps so far
        world = problems[0].world
        offered = world.core.features()
        features = tuple(dict.fromkeys(config.features or offered))
        self.columns = feature_columns(offered, features)
        blank = [np.zeros((1, 1 + len(features)), np.float32)]
        self.sampler = LearnedSampler(world.kind, features, {planner: blank})
        examples = self._decisions().inputs
        self.network = Reinforce(examples, config.hidden, native.LEAST_CHANCE, self._seed())

    def describe_state(self) -> dict[str, Any]:
        """Returns what a checkpoint needs beside the network's tensors, as JSON values."""
        rng_state = self.rng.bit_generator.state
        return {"iteration": self.iteration, "batch": self.batch, "rng": rng_state}

    def set_state(self, tensors: Tensors, description: Mapping[str, Any]) -> None:
        self.iteration = whole_number("iteration", description["iteration"], 0, 2**62)
        self.batch = whole_number("batch", description["batch"], 1, self.config.rollouts)
        self.rng.bit_generator.state = description["rng"]
        self.network.set_state(tensors)
        self._update_sampler()

    def reinforce(self, max_steps: int) -> None:
        for _ in range(min(max_steps, self.config.iterations - self.iteration)):
            left = 1 - self.iteration / self.config.iterations
            self.network.improve(self._decisions(), self.config.learning_rate * min(1, 2 * left))
            self.iteration += 1
            self._adopt()

    def imitate(self, paths: Mapping[int, Any], rate: float) -> None:
        for _ in range(IMITATION_STEPS):
            rollouts = self._rollouts(list(paths))
            parts = [labelled(trace, paths[index], self.rng) for index, trace in rollouts]
            inputs, labels, weights = map(np.concatenate, zip(*parts, strict=True))
            # Few samples are near the path, so each class gets half of the weight.
            weights /= np.where(labels, weights[labels].sum(), weights[~labels].sum())
            self.network.imitate(inputs[:, self.columns], labels, weights, rate)
            self._adopt()

    def best_onset(self) -> int:
        """Times a few onsets on the same plans, in turns, as the machine's speed drifts."""
        rounds, size = max(1, self.config.iterations // 10), self.batch
        uniform = self._plan(self._pick(range(len(self.problems)), size), "uniform", self._seed())
        spread = np.quantile([result.samples for result in uniform], [0.3, 0.6, 0.9])
        slowness = dict.fromkeys([0, *map(int, spread)], 0.0)
        for _ in range(rounds):
            indices, seed = self._pick(range(len(self.problems)), size), self._seed()
            for onset in self.rng.permutation(list(slowness)).tolist():
                sampler = dataclasses.replace(self.sampler, onsets={self.planner: onset})
                seconds = [result.seconds + 1e-9 for result in self._plan(indices, sampler, seed)]
                slowness[onset] += np.log(seconds).sum()
        return min(slowness, key=slowness.__getitem__)

    def _update_sampler(self) -> None:
        networks = {self.planner: self.network.layers()}
        self.sampler = dataclasses.replace(self.sampler, networks=networks)

    def _adopt(self) -> None:
        self._update_sampler()
        means = np.mean(self.counts, axis=0).tolist()
        names = (f"{self.planner}_{name}" for name in LOGGED)
        self.tick(dict(zip(names, means, strict=True)))

    def _seed(self) -> int:
        return int(self.rng.integers(2**63))

    def _pick(self, among: Sequence[int], count: int) -> list[int]:
        return [among[i] for i in self.rng.integers(len(among), size=count)]

    def _plan(
        self, indices: list[int], sampler: SamplerSource, seed: int, **more: Any
    ) -> list[Any]:
        problems = [self.problems[index] for index in indices]
        more |= {"shorten": False, "refine": 0, "max_samples": self.config.max_samples}
        return plan_many(problems, self.planner, sampler, seed=seed, **more)

    def _rollouts(self, among: Sequence[int]) -> Iterator[tuple[int, Trace]]:
        """The traces of those that solved their problem and needed a sample for it."""
        steps, found, self.counts = self.config.steps, False, []
        for _ in range(PATIENCE):
            first, samples = int(self.rng.integers(len(steps))), 0
            for turn, done in enumerate(range(0, self.config.rollouts, AT_ONCE), first):
                indices = self._pick(among, min(AT_ONCE, self.config.rollouts - done))
                options = {"step": steps[turn % len(steps)] or None, "keep_trace": True}
                results = self._plan(indices, self.sampler, self._seed(), **options)
                for index, result in zip(indices, results, strict=True):
                    if result.solved and result.samples:
                        found = True
                        yield index, result.trace
                self.counts += [[getattr(each, name) for name in LOGGED] for each in results]
                self.batch = done + len(indices)
                samples += sum(result.samples for result in results)
                if samples > ENOUGH_SAMPLES:
                    break
            if found:
                return
        raise ValueError(
            f"there is nothing to learn from: {self.planner} solves these problems either with one "
            f"straight edge, or not within max_samples, {self.config.max_samples:,}"
        )

    def _decisions(self) -> Decisions:
        rollouts = self._rollouts(range(len(self.problems)))
        parts = [credited(trace, self.config, self.rng) for _, trace in rollouts]
        decisions = Decisions(*map(np.concatenate, zip(*parts, strict=True)))
        return decisions._replace(inputs=decisions.inputs[:, self.columns])
