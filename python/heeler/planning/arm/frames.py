"""The coordinate frames that MoveIt's messages name.

A scene is loaded without a robot, so a pose in a link's frame cannot be computed at that time. An
object stores a sequence of `Transform`s instead, which are applied once the robot is known.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from heeler.planning.arm.robot import Robot
from heeler.planning.worlds import Doubles
from heeler.settings import unknown

WORLD = "world"  # the scene's frame, unless a fixed frame transform defines it
IDENTITY: Doubles = np.eye(4)
IDENTITY.flags.writeable = False

# For each fixed frame: the planning frame's name, and the fixed frame's pose in it.
FixedFrames = Mapping[str, tuple[str, Doubles]]
# The joint values of successive messages. They are merged only once the robot is known.
JointStates = tuple[Mapping[str, float], ...]


@dataclass(frozen=True, eq=False)
class FrameTable:
    """The robot's base pose, its joint values and the fixed frames, when a message was applied."""

    base: Doubles
    joint_states: JointStates
    fixed_frames: FixedFrames


class FrameResolver:
    """Computes frames' poses in the scene's frame, for one robot.

    Args:
        robot: The robot whose links are frames.
        default_states: The values of the joints that a `FrameTable` has no value for.
    """

    def __init__(self, robot: Robot, default_states: JointStates) -> None:
        self._robot, self._default_states = robot, default_states
        self._poses: dict[tuple[FrameTable, str], Doubles] = {}

    def compute_pose(self, table: FrameTable, name: str) -> Doubles:
        """Returns a frame's 4 x 4 pose. Raises `ValueError` if it is unknown or ambiguous."""
        if (table, name) not in self._poses:
            self._poses[table, name] = self._resolve(table, name)
        return self._poses[table, name]

    def is_reserved(self, name: str) -> bool:
        """Whether a name denotes the scene's frame even if an object has that name."""
        return name in (WORLD, *self._robot.semantics.frames)

    def apply_transforms(self, transforms: Iterable["Transform"], pose: Doubles) -> Doubles:
        for transform in transforms:
            pose = transform.apply(pose, self)
        return pose

    def _resolve(self, table: FrameTable, name: str) -> Doubles:
        robot = self._robot
        parent, pose = table.fixed_frames.get(name, (name, IDENTITY))
        if parent == name or robot.find_link(name):  # a link hides a fixed frame, as in MoveIt
            parent, pose = name, IDENTITY
        planning_frames = {frame for frame, _ in table.fixed_frames.values()}
        if (link := robot.find_link(parent)) and parent != WORLD:
            if parent != name and link != robot.link_names[0]:
                raise self._make_planning_frame_error(parent)
            values = robot.resolve_joint_states((*self._default_states, *table.joint_states))
            return table.base @ robot.pose_of(link, values) @ pose
        if parent in planning_frames:
            self._validate_planning_frame(table, parent)
        elif parent not in ("", WORLD, *robot.semantics.frames):
            frames = (WORLD, *robot.semantics.frames, *table.fixed_frames, *robot.link_names)
            raise unknown("frame", name, dict.fromkeys(frames))
        return pose

    def _validate_planning_frame(self, table: FrameTable, name: str) -> None:
        """Rejects a transform that is written in tf's direction, from the planning frame."""
        declared = self._robot.semantics.frames
        defined = {frame for frame, (parent, _) in table.fixed_frames.items() if parent == name}
        if table.fixed_frames.get(name, (name,))[0] == name:
            is_inverted = name not in defined and defined & {WORLD, *self._robot.link_names}
            if name in (WORLD, *declared) or not (declared or is_inverted):
                return
        raise self._make_planning_frame_error(name)

    def _make_planning_frame_error(self, name: str) -> ValueError:
        choices = (*self._robot.semantics.frames, self._robot.link_names[0])
        return ValueError(
            f"fixed_frame_transforms: child_frame_id must be the planning frame "
            f"({', '.join(choices)}), got {name!r}. "
            "The transform is the pose of header.frame_id in that frame"
        )


class Transform(Protocol):
    def apply(self, pose: Doubles, resolver: FrameResolver) -> Doubles: ...


Transforms = tuple[Transform, ...]


@dataclass(frozen=True, eq=False)
class FrameTransform:
    """Converts a pose from a named frame to the scene's frame, or the reverse if `inverse`."""

    table: FrameTable
    frame: str
    inverse: bool = False

    def apply(self, pose: Doubles, resolver: FrameResolver) -> Doubles:
        matrix = resolver.compute_pose(self.table, self.frame)
        return (np.linalg.inv(matrix) if self.inverse else matrix) @ pose


@dataclass(frozen=True, eq=False)
class ObjectTransform:
    """Converts a pose from a subframe of an object whose own pose is `pose` after `transforms`."""

    frame: FrameTransform
    """It applies instead if its name turns out to be that of the scene's frame."""
    pose: Doubles
    transforms: Transforms
    subframe: Doubles

    def apply(self, pose: Doubles, resolver: FrameResolver) -> Doubles:
        if resolver.is_reserved(self.frame.frame):
            return self.frame.apply(pose, resolver)
        return resolver.apply_transforms(self.transforms, self.pose) @ self.subframe @ pose


def replace_tables(transforms: Transforms, changes: Mapping[str, Any]) -> Transforms:
    """Returns the transforms with these fields of each `FrameTable` replaced."""
    result = []
    for transform in transforms:
        if isinstance(transform, FrameTransform):
            transform = replace(transform, table=replace(transform.table, **changes))
        elif isinstance(transform, ObjectTransform):
            transform = replace(transform, transforms=replace_tables(transform.transforms, changes))
        result.append(transform)
    return tuple(result)


@dataclass(frozen=True, eq=False)
class PositionOverride:
    """Replaces a pose's position, and keeps its orientation."""

    position: Doubles

    def apply(self, pose: Doubles, resolver: FrameResolver) -> Doubles:
        result = pose.copy()
        result[:3, 3] = self.position
        return result


@dataclass(frozen=True, eq=False)
class BasePlacement:
    """A multi_dof_joint_state's entry, which is validated once the robot is known."""

    joint: str
    frame: FrameTransform
    pose: Doubles

    def validate(self, robot: Robot, resolver: FrameResolver) -> None:
        """Raises `ValueError` unless the entry gives the base's pose in the planning frame."""
        prefix = "multi_dof_joint_state"
        if not np.allclose(self.frame.apply(IDENTITY, resolver), IDENTITY, atol=1e-9):
            raise ValueError(
                f"{prefix}: header.frame_id must be the planning frame, got {self.frame.frame!r}"
            )
        if np.allclose(self.pose, IDENTITY, atol=1e-9):
            return
        joints = robot.semantics.virtual_joints
        if self.joint in robot.all_joints or (joints and self.joint not in ("", *joints)):
            raise unknown(f"virtual joint in {prefix}", self.joint, joints or ["the base's joint"])
        kind = joints[self.joint].kind if self.joint in joints else "floating"
        is_planar = np.allclose(self.pose[2], IDENTITY[2], atol=1e-6)
        if kind == "fixed" or (kind == "planar" and not is_planar):
            raise ValueError(f"{prefix}: the {kind} joint {self.joint} cannot have this transform")
