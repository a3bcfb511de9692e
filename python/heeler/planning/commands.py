"""`heeler plan ...`: each command is a thin layer over a public function."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from heeler import planning
from heeler.cluster import RayOption, on_ray
from heeler.command import JsonOption
from heeler.learning.curves import LogOptions
from heeler.planning.arm.commands import ArmSource
from heeler.planning.arm.trajectory import Timing
from heeler.planning.arm.world import ArmWorld
from heeler.planning.config import DEFAULT_SECONDS, PlanConfig, TrainConfig
from heeler.planning.evaluation import MEANS, Evaluation, print_comparison
from heeler.planning.families import Drawn
from heeler.planning.grid import GridWorld
from heeler.planning.results import Result
from heeler.planning.samplers import LearnedSampler, Rule, SamplerSource, shipped_for
from heeler.planning.worlds import Problem, World
from heeler.reports import print_table, progress_bar, write_csv
from heeler.runs import SUMMARY_FILE, check_unused, new_folder, write_json
from heeler.settings import Seed, Settings

NO_PATH = 1  # an exit status


class Source(Settings):
    """Problems"""

    map: Path | None = None
    """A ROS .yaml, a MovingAI .map or an image."""
    radius: float = Field(default=0, ge=0)
    """The robot's, on that map: in metres for a ROS map, and otherwise in cells."""
    allow_unknown: bool = False
    """Treat the unknown space of a ROS map or an image as free. By default it is blocked."""
    scenarios: Path | None = None
    """A MovingAI .scen file. Without --map, its maps are looked for beside it."""
    family: str | None = None
    """In place of files: flytrap (the default), flytrap_large, streets, pendulum or table."""

    def load(self, arm: ArmSource) -> Drawn | list[Problem]:
        if arm.model_fields_set:
            if self.model_fields_set:
                source_option, arm_option = (
                    min(o.model_fields_set).replace("_", "-") for o in (self, arm)
                )
                raise ValueError(f"--{source_option} does not go with an arm's --{arm_option}")
            return arm.load()
        if self.family is not None and (self.map or self.scenarios):
            raise ValueError("give either --family, or --map and --scenarios")
        if self.map is None and self.radius:
            raise ValueError("--radius needs --map")
        if self.map is None and self.allow_unknown:
            raise ValueError("--allow-unknown needs --map")
        world = None
        if self.map is not None:
            world = planning.load_map(self.map, self.radius, allow_unknown=self.allow_unknown)
        if self.scenarios is not None:
            return planning.load_scenarios(self.scenarios, world)
        return world or self.family or "flytrap"


class SolveOptions(Settings):
    start: list[float] | None = None
    """x and y in the map's units, where a cell's centre ends in .5, or an arm's joints. By default,
    the problem's."""
    goal: list[float] | None = None
    """The same, or the numbers of several goals, of which the path reaches one."""
    start_state: str | None = None
    """For an arm, in place of --start: a state that the SRDF names."""
    goal_state: str | None = None
    """The same for --goal."""
    goal_pose: list[float] | None = None
    """In place of --goal: the hand's x, y and z, and if it matters a quaternion's x, y, z and w."""
    video: bool = False
    """For an arm, also write plan.mp4."""
    problem: int = Field(default=0, ge=0)
    """Which problem of the scenarios, the requests or the family, from 0."""
    planner: str | None = None
    """grid_search, rrt_connect, rrt, est or rrt_star. By default the best for the world."""
    sampler: str = "uniform"
    """uniform, dynamic_domain, ball_tree, a shipped sampler's name, or a trained one's path."""
    seed: Seed = 0
    """Decides the samples, and a family's problem."""
    out: Path | None = None
    """The folder for path.csv, plan.png and an arm's trajectory.csv. By default a new one under
    runs/."""


def solve(
    options: SolveOptions,
    source: Source,
    arm: ArmSource,
    timing: Timing,
    output: JsonOption,
    config: PlanConfig,
) -> None:
    """Finds a path, writes it as CSV, and draws it. Without a path, the exit status is 1."""
    check_unused(options.out)
    if (options.start or options.goal) and not (source.model_fields_set or arm.model_fields_set):
        raise ValueError("--start and --goal need a --map, --scenarios, a --family or a --robot")
    problem = _one_problem(source.load(arm), options)
    world, for_arms = problem.world, {"start_state", "goal_state", "goal_pose", "video"}
    named = options.model_fields_set & for_arms | timing.model_fields_set
    if named and not isinstance(world, ArmWorld):
        raise ValueError(f"--{min(named).replace('_', '-')} is for an arm: give a --robot")
    how = {"seed": options.seed, "keep_trees": not isinstance(world, ArmWorld), **dict(config)}
    result = planning.plan(*problem[:3], options.planner, options.sampler, **how)

    timed = None
    if result.solved and isinstance(world, ArmWorld):
        timed = planning.time_path(world, result.path, **dict(timing))

    folder = new_folder(options.out, "plan")
    if result.solved:
        write_csv(folder / "path.csv", *_path_table(world, result))
    if timed is not None:
        timed.save(folder / "trajectory.csv")
    if options.video and timed is not None and isinstance(world, ArmWorld):
        planning.save_motion(folder / "plan.mp4", (world, result.path), **dict(timing))
    planning.save_plan(folder / "plan.png", problem, result)
    if output.json:
        names = ("solved", "reason", "goal_index", *MEANS)
        figures = {name: getattr(result, name) for name in names}
        figures |= {"length": result.length if result.solved else None, "out": str(folder)}
        if timed is not None:
            figures |= {"joints": timed.joints, "duration": timed.times[-1]}
        print(json.dumps(figures | {"path": result.path.tolist()}))
    elif result.solved:
        row = [f"{result.length:,.3f}", f"{len(result.path):,}", f"{result.seconds * 1e6:,.1f}"]
        counts = [f"{result.nodes:,}", f"{result.colliding_edges:,}"]
        columns = ["Planner", f"Length, {problem.world.unit}", "States", "µs"]
        planner = options.planner or problem.world.planners[0]
        print_table([*columns, "Nodes", "Colliding edges"], [[planner, *row, *counts]])
        duration = "" if timed is None else f"The motion takes {timed.times[-1]:.2f} s. "
        print(f"{duration}Saved in {folder}")
    else:
        print(f"No path: {result.reason}. The picture is in {folder}")
    if not result.solved:
        raise SystemExit(NO_PATH)


def _one_problem(given: Drawn | list[Problem], options: SolveOptions) -> Problem:
    if options.goal_pose is not None and len(options.goal_pose) not in (3, 7):
        raise ValueError(f"--goal-pose takes 3 or 7 numbers, not {len(options.goal_pose)}")
    pose = options.goal_pose and planning.Pose(options.goal_pose[:3], options.goal_pose[3:] or None)
    starts: list[Any] = [each for each in (options.start, options.start_state) if each is not None]
    goals: list[Any] = [
        each for each in (options.goal, options.goal_state, pose) if each is not None
    ]
    if len(starts) > 1 or len(goals) > 1:
        raise ValueError("give the start in one way, and the goal in one way")

    if isinstance(given, World):
        if not (starts and goals):
            raise ValueError(
                "a map needs --start X Y and --goal X Y, or --scenarios"
                if isinstance(given, GridWorld)
                else "an arm needs a --request, or a --start and a --goal"
            )
        if options.problem:
            raise ValueError(
                "--problem picks one of --scenarios, of a --family or of a folder of requests"
            )
        problem = Problem(given, None, None)
    elif isinstance(given, str):
        problem = planning.make_problems(given, options.problem + 1, options.seed)[-1]
    elif options.problem < len(given):
        problem = given[options.problem]
    else:
        raise ValueError(f"--problem must be below {len(given)}, not {options.problem}")
    dims = problem.world.dims
    if options.goal and len(options.goal) > dims and len(options.goal) % dims == 0:
        goals = [np.reshape(options.goal, (-1, dims)).tolist()]
    return Problem(problem.world, *(starts or [problem.start]), *(goals or [problem.goal]))


def _path_table(world: World, result: Result) -> tuple[Sequence[str], list[list[float]]]:
    if isinstance(world, ArmWorld):
        return world.joints, result.path.tolist()
    if result.controls is None or result.durations is None:
        return ["x", "y"], result.path.tolist()
    held = np.vstack([np.column_stack([result.controls, result.durations]), [0, 0]])
    return ["angle", "speed", "torque", "duration"], np.hstack([result.path, held]).tolist()


class TrainOptions(Settings):
    out: Path | None = None
    """The folder for the sampler and its pictures. By default a new one under runs/."""
    resume: bool = False
    """Continue the run in --out, or start it if there is none."""


def train(
    options: TrainOptions,
    source: Source,
    arm: ArmSource,
    output: JsonOption,
    log: LogOptions,
    config: TrainConfig,
) -> None:
    """Learns a sampler for a family of problems, and compares it with uniform on new plans."""
    from heeler.learning.checkpoints import find_checkpoint

    find_checkpoint(options.out, options.resume)
    seen = unseen = source.load(arm)
    if isinstance(seen, list) and len(seen) >= 5:  # every fifth is held out
        seen, unseen = [each for i, each in enumerate(seen) if i % 5 != 4], seen[4::5]
    folder = options.out or new_folder(None, "sampler")
    with progress_bar("Training") as progress:
        sampler = planning.train(
            seen, folder, config=config, **dict(log), resume=options.resume, progress=progress
        )

    config = TrainConfig(**sampler.config)  # with the recipe's or the resumed run's values
    step = config.steps[0] or None
    samplers: list[SamplerSource] = ["uniform", sampler]
    with progress_bar("Testing") as progress:
        how: dict[str, Any] = {"seed": config.seed, "step": step, "progress": progress}
        if sampler.world_kind == ArmWorld.kind:  # a single tree could take minutes
            how["max_samples"] = sampler.config["max_samples"]
        evaluations = planning.evaluate(unseen, list(sampler.networks), samplers, **how)
    summary = _summary(evaluations, config.seed)
    output.print_figures(summary, lambda: print_comparison(evaluations), folder)
    _save_tables(folder, summary, evaluations)
    _draw(folder, evaluations, samplers, step)
    output.print_saved(folder)


class EvalOptions(Settings):
    planners: list[str] | None = None
    """By default all that fit the world, and for an arm those with two trees."""
    samplers: list[str] | None = None
    """Names or paths. By default uniform, the two rules, and a family's shipped sampler."""
    problems: int | None = Field(default=None, ge=1)
    """How many: by default 100 random ones, or all the scenarios. Fewer are spread evenly."""
    seed: Seed = 0
    """Decides the problems and the samples. They are never those of training."""
    out: Path | None = None
    """A folder for the figures, the plots and an OMPL benchmark log. By default none."""


def evaluate(
    options: EvalOptions,
    source: Source,
    arm: ArmSource,
    cluster: RayOption,
    output: JsonOption,
    config: PlanConfig,
) -> None:
    """Compares planners and samplers on the same problems."""
    check_unused(options.out)
    given, count = source.load(arm), options.problems
    if isinstance(given, list) and count is not None and count < len(given):
        given = [given[index * len(given) // count] for index in range(count)]
    with on_ray(cluster.ray), progress_bar("Planning") as progress:
        how = {"count": count or 100, "seed": options.seed, **config.model_dump(exclude_unset=True)}
        evaluations = planning.evaluate(
            given, options.planners, options.samplers, progress=progress, **how
        )
    summary = _summary(evaluations, options.seed)
    output.print_figures(summary, lambda: print_comparison(evaluations), options.out)
    if options.out is not None:
        _save_tables(folder := new_folder(options.out, "eval"), summary, evaluations)
        name = (
            given
            if isinstance(given, str)
            else Path(source.scenarios or source.map or arm.robot or "").name
        )
        limit = config.time_limit or DEFAULT_SECONDS
        planning.save_ompl_log(folder / "ompl.log", evaluations, name, options.seed, limit)
        samplers = options.samplers or shipped_for(given)
        _draw(folder, evaluations, samplers, config.step)
        output.print_saved(folder)


def _summary(evaluations: list[Evaluation], seed: int) -> dict[str, Any]:
    return {"seed": seed, "results": [each.summary() for each in evaluations]}


def _save_tables(folder: Path, summary: dict[str, Any], evaluations: list[Evaluation]) -> None:
    write_json(folder / SUMMARY_FILE, summary)
    # A row names its planner and sampler by their place in summary.json.
    names = ["solved", "length", *MEANS]
    rows = (
        [entry, index, *(+getattr(result, name) for name in names)]
        for entry, each in enumerate(evaluations)
        for index, result in enumerate(each.results)
    )
    write_csv(folder / "plans.csv", ["entry", "problem", *names], rows)


def _draw(
    folder: Path, evaluations: list[Evaluation], sources: Sequence[Any], step: float | None
) -> None:
    """The comparison, and what the first learned sampler accepts, in a problem of middling cost."""
    planning.save_comparison(folder / "comparison.png", evaluations)
    samplers: list[SamplerSource | None] = [planning.load_sampler(each) for each in sources]
    rules = [each for each in samplers if isinstance(each, Rule)]
    rules = rules or [planning.DynamicDomain(), planning.BallTree()]
    learned = next((each for each in samplers if isinstance(each, LearnedSampler)), None)
    for each in evaluations:
        sampled = sorted((r.cost, i) for i, r in enumerate(each.results) if r.samples)
        if learned is not None and each.sampler == str(learned) and sampled:
            problem = each.problems[sampled[len(sampled) // 2][1]]
            path = folder / f"acceptance-{each.planner}.png"
            planning.save_acceptance(path, problem, learned, each.planner, rules, step)
