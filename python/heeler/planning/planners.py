"""`plan` and `plan_many`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from heeler._core import planning as native
from heeler.envs import checked_seed, thread_count
from heeler.planning.config import DEFAULT_SECONDS, REFINE_RATE, CallConfig
from heeler.planning.grid import GridWorld
from heeler.planning.results import Result, result_of
from heeler.planning.samplers import (
    RULES,
    SHIPPED,
    LearnedSampler,
    Rule,
    SamplerSource,
    load_sampler,
)
from heeler.planning.worlds import Problem, World, article
from heeler.settings import unknown

TREE_BYTES = 200_000_000
NAMES = frozenset(("uniform", *RULES, *SHIPPED))

# Checking a call's options takes longer than many a plan, so the checked ones are kept.
_checked: dict[tuple[Any, ...], native.Options] = {}


def plan(
    world: World,
    start: Any,
    goal: Any,
    planner: str | None = None,
    sampler: SamplerSource = "uniform",
    *,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Finds a path from `start` to `goal`, which is a state or a row for each of several.

    For an arm, a state may also be a dict or an SRDF's name, and a goal a `Pose` of the hand.
    `planner` is one of `world.planners`, by default the first. `options` are the fields of
    `PlanConfig`, such as `step`, `shorten` and `time_limit`, and `keep_trees`.
    """
    checked = _options(world, planner, sampler, options)
    if type(seed) is not int or not 0 <= seed < 2**64:
        seed = checked_seed(seed)
    core, start, goal, owners = world.resolve_query(start, goal, seed)
    return result_of(native.plan(core, start, goal, checked, seed), world.dims, owners)


def plan_many(
    problems: Iterable[Problem | tuple[World, Any, Any]],
    planner: str | None = None,
    sampler: SamplerSource = "uniform",
    *,
    seed: int = 0,
    num_threads: int | None = None,
    **options: Any,
) -> list[Result]:
    """Solves each (world, start, goal) on the thread pool, as `plan` does with `seed + i`."""
    given = checked_problems(problems)
    worlds = [problem.world for problem in given]
    checked = {world: _options(world, planner, sampler, options) for world in set(worlds)}
    seed, queries = checked_seed(seed), []
    for index, (world, start, goal, _) in enumerate(given):
        try:  # `within` would take as long as a plan on a map
            queries.append(world.resolve_query(start, goal, (seed + index) % 2**64))
        except ValueError as error:
            raise ValueError(f"problem {index}: {error}") from None
    answers = native.plan_many(
        [core for core, _, _, _ in queries],
        [start for _, start, _, _ in queries],
        [goal for _, _, goal, _ in queries],
        [checked[world] for world in worlds],
        seed,
        thread_count(num_threads),
    )
    each = zip(answers, worlds, queries, strict=True)
    return [result_of(fields, world.dims, owners) for fields, world, (*_, owners) in each]


def check_ends(problems: list[Problem]) -> None:
    """Names any start or goal that is wrong, before a long job begins."""
    plan_many(problems, "rrt", max_samples=1, shorten=False)


def checked_problems(problems: Any) -> list[Problem]:
    if not isinstance(problems, Iterable) or isinstance(problems, str | Problem):
        raise ValueError(f"problems must be a list of (world, start, goal), not {problems!r:.60}")
    given = list(problems)
    for index, each in enumerate(given):
        if not (
            isinstance(each, tuple | list) and len(each) in (3, 4) and isinstance(each[0], World)
        ):
            raise ValueError(f"problem {index} must be (world, start, goal), not {each!r:.60}")
    return [each if isinstance(each, Problem) else Problem(*each) for each in given]


def _options(
    world: World, planner: str | None, sampler: Any, options: dict[str, Any]
) -> native.Options:
    if type(sampler) is not str or sampler not in NAMES:
        sampler = load_sampler(sampler) or "uniform"  # a file may have changed
    try:
        key = (world.kind, world.dims, planner, sampler, *options.items())
        return _checked[key]
    except KeyError:
        if len(_checked) > 256:
            _checked.clear()
        checked = _checked[key] = check_options(world, planner, sampler, options)
        return checked
    except (AttributeError, TypeError):  # no world, or a list for a number: the check says which
        pass
    return check_options(world, planner, sampler, options)


def check_options(
    world: World, planner: str | None, source: SamplerSource, options: Mapping[str, Any]
) -> native.Options:
    if not isinstance(world, World):
        raise ValueError(f"world must be a GridWorld or another World, not {world!r:.60}")
    planner = world.planners[0] if planner is None else planner
    if planner not in GridWorld.planners:
        raise unknown("planner", planner, world.planners)
    if planner not in world.planners:
        raise ValueError(
            f"{planner} does not fit {article(world.kind)} world. "
            f"The choices are {', '.join(world.planners)}"
        )
    config = CallConfig(**options)

    sampler, kind, threshold = load_sampler(source), "uniform", None
    layers: Sequence[Any] = []
    onset = 0
    if sampler is not None and planner == "grid_search":
        raise ValueError(
            f"grid_search draws no samples, so it cannot use the sampler {sampler}. "
            f"Choose one of the planners {', '.join(world.planners[1:])}"
        )
    if isinstance(sampler, Rule):
        if "excess" not in world.core.features():
            raise ValueError(
                f"{sampler.name} needs clearances, which {article(world.kind)} world lacks"
            )
        kind, threshold = sampler.name, sampler.threshold
    elif isinstance(sampler, LearnedSampler):
        kind, layers = "network", sampler.layers_for(world, planner)
        onset = sampler.onsets.get(planner, 0)

    complete = planner == "grid_search"  # so it has no limits unless it is given them
    refine = int(min(REFINE_RATE * (config.time_limit or 1), 2**62))
    return native.Options(
        planner=planner,
        sampler=kind,
        threshold=math.nan if threshold is None else threshold,
        widths=[layer.shape[1] - 1 for layer in layers] + [1],
        weights=np.concatenate([np.empty(0, np.float32), *(layer.ravel() for layer in layers)]),
        onset=onset,
        step=config.step or 0,
        shorten=config.shorten,
        time_limit=config.time_limit or (math.inf if complete else DEFAULT_SECONDS),
        max_samples=config.max_samples or 2**62,
        max_nodes=config.max_nodes or (10**9 if complete else TREE_BYTES // (64 + 32 * world.dims)),
        refine=refine if config.refine is None else config.refine,
        keep_trees=config.keep_trees,
        keep_trace=config.keep_trace,
    )
