"""Reads MoveIt's PlanningScene messages from YAML, as whole scenes or as diffs."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from heeler.files import read_yaml
from heeler.planning.arm.collision_matrix import CollisionMatrix
from heeler.planning.arm.messages import Message, parse_bool
from heeler.planning.arm.moveit_objects import SceneUpdater
from heeler.planning.arm.packages import Packages
from heeler.planning.arm.scene import Scene, SceneState
from heeler.planning.arm.shapes import length
from heeler.planning.arm.srdf import Pair
from heeler.planning.worlds import Doubles
from heeler.runs import PathLike
from heeler.settings import within

# A whole scene has at least one of these fields.
CONTENT_FIELDS = ("world", "collision_objects", "robot_state", "allowed_collision_matrix")
NOT_A_SCENE = "it has no world or collision_objects, so it is not a MoveIt scene"


def load_scene(
    path: PathLike, *, base_scene: Scene | None = None, packages: Packages = None
) -> Scene:
    """Reads a PlanningScene: its objects, robot state, collision matrix, frames and link padding.

    Args:
        path: A YAML file.
        base_scene: The scene that the file is a diff of. It is not modified. A file that says
            `is_diff: false` is a whole scene, and replaces it.
        packages: The directory of each package:// name that is not found automatically.

    Returns:
        A new scene.

    Raises:
        ValueError: The file has an unknown or unsupported field, or is a diff without `base_scene`.
    """
    if not isinstance(base_scene, Scene | None):
        raise ValueError(f"base_scene must be a Scene, got {base_scene!r:.60}")
    content = read_yaml(Path(path))
    with within(path):
        if content is None or (isinstance(content, Mapping) and "goal_constraints" in content):
            raise ValueError(NOT_A_SCENE)
        message = Message(content, "PlanningScene")
        is_diff = message.get_bool("is_diff", base_scene is not None)
        if is_diff and base_scene is None:
            raise ValueError("is_diff is true: pass the scene that it changes as base_scene")
        if not is_diff and {str(key).lower() for key in content}.isdisjoint(CONTENT_FIELDS):
            raise ValueError(NOT_A_SCENE)
        scene = base_scene.copy() if base_scene is not None and is_diff else Scene()
        with scene.edit() as state:
            _apply_scene(message, SceneUpdater(state, Path(path), packages), is_diff)
    return scene


def _apply_scene(message: Message, updater: SceneUpdater, is_diff: bool) -> None:
    state, robot_state = updater.state, message["robot_state"]
    if message["world"]["octomap"]["octomap"].fields.get("data"):
        raise ValueError("an octomap is not supported: add its points with add_cloud")
    if any(entry.get_float("scale") != 1 for entry in message.get_list("link_scale")):
        raise ValueError("a link_scale other than 1 is not supported: use link_padding")
    _apply_fixed_frames(state, message.get_list("fixed_frame_transforms"))
    updater.apply_joint_values(robot_state)
    with within("allowed_collision_matrix"):
        state.matrix = _read_matrix(message["allowed_collision_matrix"]) or state.matrix
    for entry in message.get_list("link_padding"):
        name = entry.get_string("link_name")
        state.link_paddings.pop(name, None)
        if padding := length(f"the padding of {name}", entry.get_float("padding")):
            state.link_paddings[name] = padding
    # A diff detaches an object before it updates it. A whole scene may attach one that it lists.
    if is_diff:
        updater.apply_attached_objects(robot_state)
    for parent in (message["world"], message):
        for collision_object in parent.get_list("collision_objects"):
            updater.apply_world_object(collision_object, is_diff)
    if not is_diff:
        updater.apply_attached_objects(robot_state)


def _apply_fixed_frames(state: SceneState, transforms: list[Message]) -> None:
    if not transforms:
        return
    frames: dict[str, tuple[str, Doubles]] = {}
    for transform in transforms:
        planning_frame = transform.get_string("child_frame_id").lstrip("/")
        if not planning_frame:
            raise ValueError("each of fixed_frame_transforms needs a child_frame_id")
        name, pose = transform.frame_id or planning_frame, transform["transform"].to_matrix()
        if name == planning_frame and not np.allclose(pose, np.eye(4), atol=1e-9):
            raise ValueError(f"the fixed frame transform to {name} needs another header.frame_id")
        if name in frames and not np.allclose(pose, frames[name][1], atol=1e-9):
            raise ValueError(f"fixed_frame_transforms defines {name} twice")
        frames[name] = planning_frame, pose
    state.fixed_frames = {**state.fixed_frames, **frames}
    if len(parents := {parent for parent, _ in state.fixed_frames.values()}) > 1:
        raise ValueError(
            "each child_frame_id in fixed_frame_transforms must be the planning frame, "
            f"got {', '.join(sorted(parents))}"
        )


def _read_row(row: Any, size: int) -> list[bool]:
    if isinstance(row, Mapping):
        row = Message(row, "AllowedCollisionEntry").get_list("enabled")
    if not isinstance(row, list) or len(row) != size:
        raise ValueError(f"each of entry_values must have {size} values, got {row!r:.60}")
    return [value if type(value) is bool else parse_bool("enabled", value) for value in row]


def _read_matrix(message: Message) -> CollisionMatrix | None:
    """Returns None for an empty message."""
    entries = message.zip_lists("entry_names", "entry_values")
    defaults = message.zip_lists("default_entry_names", "default_entry_values")
    if not entries and not defaults:
        return None
    names, rows = (
        [str(name) for name, _ in entries],
        [_read_row(r, len(entries)) for _, r in entries],
    )
    matrix = CollisionMatrix(replaces_srdf=True)
    matrix.defaults = {str(n): parse_bool("default_entry_values", value) for n, value in defaults}
    if len(set(names)) < len(names) or len(matrix.defaults) < len(defaults) or "" in names:
        raise ValueError("its names must be unique and not empty")
    for i, k in itertools.combinations(range(len(names)), 2):
        if rows[i][k] != rows[k][i]:
            raise ValueError(f"it must be symmetric, but differs for {names[i]} and {names[k]}")
        if rows[i][k]:
            matrix.allowed[Pair((names[i], names[k]))] = False
        else:
            matrix.forbidden.add(Pair((names[i], names[k])))
    return matrix
