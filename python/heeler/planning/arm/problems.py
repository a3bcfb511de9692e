"""Sets of problems for an arm: from MoveIt's files, or between states of one world."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from heeler.planning.arm.moveit_request import load_request
from heeler.planning.arm.moveit_scene import load_scene
from heeler.planning.arm.packages import Packages
from heeler.planning.arm.robot import Robot, random_states
from heeler.planning.arm.world import ArmWorld
from heeler.planning.planners import plan
from heeler.planning.worlds import Problem
from heeler.runs import PathLike

PROOF = 5000  # samples, within which a problem must be solved to count as solvable


def load_requests(
    folder: PathLike, robot: Robot, *, packages: Packages = None, **world: Any
) -> list[Problem]:
    """Each request*.yaml in a folder or below it, with the scene*.yaml of the same ending."""
    paths = sorted(Path(folder).rglob("*"))
    requests = [path for path in paths if _parse_file_name(path)[0] == "request"]
    if not requests:
        raise ValueError(f"{folder} has no files such as request0001.yaml and scene0001.yaml")
    problems, scene_files = [], _index_scene_files(paths)
    for request in requests:
        if (path := _select_scene_file(request, scene_files)) is None:
            raise ValueError(f"{request} has no scene{request.name[len('request') :]} beside it")
        scene = load_scene(path, packages=packages)
        problems.append(load_request(request, robot, scene, packages=packages, **world))
    return problems


def find_scene_file(request: Path) -> Path | None:
    """Returns the sceneN.yaml or sceneN.yml beside a requestN.yaml, or None if there is none."""
    return _select_scene_file(request, _index_scene_files(request.parent.glob("*")))


def _parse_file_name(path: Path) -> tuple[str, str]:
    """Returns "request" or "scene" and the N of the name, or two empty strings."""
    match = re.fullmatch(r"(request|scene)0*(.*)\.ya?ml", path.name.lower())
    return (match[1], match[2]) if match else ("", "")


def _index_scene_files(paths: Iterable[Path]) -> dict[tuple[Path, str], list[Path]]:
    index: dict[tuple[Path, str], list[Path]] = {}
    for path in paths:
        kind, suffix = _parse_file_name(path)
        if kind == "scene":
            index.setdefault((path.parent, suffix), []).append(path)
    return index


def _select_scene_file(request: Path, index: dict[tuple[Path, str], list[Path]]) -> Path | None:
    kind, suffix = _parse_file_name(request)
    paths = index.get((request.parent, suffix), []) if kind == "request" else []
    exact = [path for path in paths if path.name[len("scene") :] == request.name[len(kind) :]]
    if len(paths := exact or paths) > 1:
        raise ValueError(f"{request} matches several scenes: {', '.join(sorted(map(str, paths)))}")
    return paths[0] if paths else None


def worth_planning(problems: Iterable[Problem]) -> Iterator[Problem]:
    """Those that have a path, but no straight one."""
    for problem in problems:
        result = plan(*problem[:3], shorten=False, max_samples=PROOF, time_limit=1e9)
        if result.solved and result.samples:
            yield problem


def random_problems(world: ArmWorld, count: int, rng: np.random.Generator) -> list[Problem]:
    def pairs() -> Iterator[Problem]:
        for _ in range(50 + count):
            states = random_states(world.low, world.high, 128, rng)
            valid = states[world.is_valid(states, 1)]
            yield from (Problem(world, a, b) for a, b in zip(valid[::2], valid[1::2], strict=False))

    problems = list(itertools.islice(worth_planning(pairs()), count))
    if len(problems) < count:
        some = [set(world.contacts(s)) for s in random_states(world.low, world.high, 64, rng)]
        if always := set.intersection(*some):
            raise ValueError(
                "{} touches {} in every state: allow that contact".format(*min(always))
            )
        raise ValueError(
            "too few random states are valid, and joined by a path that is not straight"
        )
    return problems
