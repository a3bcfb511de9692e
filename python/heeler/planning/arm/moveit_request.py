"""Reads MoveIt's MotionPlanRequest messages from YAML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from heeler.files import read_yaml
from heeler.planning.arm.frames import IDENTITY, WORLD, FrameResolver
from heeler.planning.arm.goals import Frame, JointRegion, OrientationBounds, PoseRegion, Volume
from heeler.planning.arm.joint_limits import read_scaling_factors
from heeler.planning.arm.joints import UNBOUNDED_THRESHOLD
from heeler.planning.arm.messages import Message, parse_coordinates, parse_quaternion
from heeler.planning.arm.moveit_objects import SceneUpdater, find_object_frame, read_primitive
from heeler.planning.arm.packages import Packages
from heeler.planning.arm.poses import ORIGIN, Pose
from heeler.planning.arm.robot import JOINT_TOLERANCE, Robot
from heeler.planning.arm.scene import Scene
from heeler.planning.arm.world import ArmWorld
from heeler.planning.worlds import Doubles, Problem
from heeler.runs import PathLike
from heeler.settings import within

CONSTRAINTS = tuple(f"{k}_constraints" for k in ("joint", "position", "orientation", "visibility"))
PARAMETERIZATIONS = {0: "xyz_euler_angles", 1: "rotation_vector"}


def load_request(
    path: PathLike,
    robot: Robot,
    scene: Scene | None = None,
    *,
    packages: Packages = None,
    **world: Any,
) -> Problem:
    """Reads a MotionPlanRequest.

    Args:
        path: A YAML file.
        robot: The result of `load_robot`.
        scene: The scene to plan in. It is not modified.
        packages: The directory of each package:// name that is not found automatically.
        **world: Keywords of `ArmWorld`, which override the request's group and speed limits.

    Returns:
        The problem as (world, start, goal). The world has a copy of the scene, with the robot as
        the request's start state has it.

    Raises:
        ValueError: The file has an unknown or unsupported field, or does not fit the robot.
    """
    if not isinstance(robot, Robot) or not isinstance(scene, Scene | None):
        raise ValueError("give a request the robot of load_robot, and the scene of load_scene")
    content = read_yaml(Path(path))
    with within(path):
        is_scene = isinstance(content, Mapping) and "world" in content
        request = Message(None if is_scene else content, "MotionPlanRequest")
        if not (goals := request.get_list("goal_constraints")):
            raise ValueError("it has no goal_constraints, so it is not a MoveIt request")
        for name, messages in (
            ("path_constraints", [request["path_constraints"]]),
            ("trajectory_constraints", request["trajectory_constraints"].get_list("constraints")),
        ):
            if any(message.get_list(kind) for message in messages for kind in CONSTRAINTS):
                raise ValueError(f"{name} are not supported")

        scene = Scene() if scene is None else scene.copy()
        with scene.edit() as state:
            updater = SceneUpdater(state, Path(path), packages)
            updater.apply_joint_values(request["start_state"])
            updater.apply_attached_objects(request["start_state"])

        overrides = {name: value for name, value in world.items() if value is not None}
        arm = ArmWorld(robot, scene, **_read_world_options(request, robot) | overrides)
        values = robot.resolve_joint_states(state.joint_states)
        start = arm.state({name: values[name] for name in arm.joints if name in values})
        reader = _GoalReader(arm, start, has_alternatives=len(goals) > 1)
        targets = [reader.read_goal(goal) for goal in goals]
        return Problem(arm, start, targets[0] if len(targets) == 1 else targets)


def _read_world_options(request: Message, robot: Robot) -> dict[str, Any]:
    goals = request.get_list("goal_constraints")
    group: str | list[str] | None = request.get_string("group_name") or None
    if not robot.groups and all(goal.get_list("joint_constraints") for goal in goals):
        # Without an SRDF, the goal says which joints move.
        names = {c.get_string("joint_name") for g in goals for c in g.get_list("joint_constraints")}
        robot.check_joint_names(names)
        names = {robot.all_joints[name].leader or name for name in names}
        group = [name for name in robot.joints if name in names] or None
    elif not robot.groups:
        group = None
    links = {c.get_string("link_name") for g in goals for c in g.get_list("position_constraints")}
    scaling = read_scaling_factors(request, "max", robot.default_scaling)
    options: dict[str, Any] = {
        "group": group,
        "hand": min(links) if len(links) == 1 and links <= set(robot.link_names) else None,
        "speed": scaling.velocity,
        "acceleration_scale": scaling.acceleration,
    }
    if (speed := request.get_float("max_cartesian_speed", 0)) > 0:
        fields = ("cartesian_speed_limited_link", "cartesian_speed_end_effector_link")
        link = next(filter(None, map(request.get_string, fields)), None)
        options |= {"max_cartesian_speed": speed, "cartesian_speed_link": link}
    return options


class _GoalReader:
    """Converts Constraints messages to goals, for a world and its start state."""

    def __init__(self, world: ArmWorld, start: Doubles, has_alternatives: bool) -> None:
        self._has_alternatives = has_alternatives
        self._world, self._start, self._assembly = world, start, world.assembly

    def read_goal(self, message: Message) -> Doubles | JointRegion | PoseRegion:
        joints, positions, orientations, visibilities = map(message.get_list, CONSTRAINTS)
        if visibilities:
            raise ValueError("visibility_constraints are not supported")
        if joints and not (positions or orientations):
            return self._read_joint_goal(joints)
        links = {constraint.get_string("link_name") for constraint in (*positions, *orientations)}
        if joints or len(positions) != 1 or len(orientations) > 1 or len(links) != 1:
            raise ValueError(
                "a goal must be joint_constraints alone, or one of position_constraints with at "
                "most one of orientation_constraints for the same link"
            )
        return self._read_pose_goal(positions[0], orientations[0] if orientations else None)

    def _read_joint_goal(self, constraints: list[Message]) -> Doubles | JointRegion:
        """Returns the target state, or the region around it if that state is invalid."""
        world, robot = self._world, self._world.robot
        targets: dict[str, float] = {}
        intervals: dict[str, tuple[float, float]] = {}
        for constraint in constraints:
            name, position = constraint.get_string("joint_name"), constraint.get_float("position")
            below, above = (
                constraint.get_float(f"tolerance_{side}", 0) for side in ("below", "above")
            )
            if min(below, above) < 0:
                raise ValueError(f"joint {name} has a negative tolerance: {min(below, above)}")
            reach = np.minimum((below, above), UNBOUNDED_THRESHOLD).tolist()
            values = (position, position - reach[0], position + reach[1])
            resolved = [robot.resolve_joints({name: value}, strict=False) for value in values]
            for joint, target in resolved[0].items():  # the leader, for a mimic joint
                ends = sorted(end[joint] for end in resolved[1:])
                low, high = intervals.get(joint, ends)
                low, high = max(low, ends[0]), min(high, ends[1])
                if low > high + JOINT_TOLERANCE:
                    raise ValueError(f"joint {joint} has constraints that no value satisfies")
                intervals[joint] = low, max(low, high)
                targets[joint] = min(max(targets.get(joint, target), low), max(low, high))
        if not targets:
            raise ValueError("joint_constraints names only fixed joints")
        for joint in targets.keys() & world.held.keys():
            targets[joint] = float(np.clip(world.held[joint], *intervals[joint]))
        center = world.state(targets, self._start)
        bounds = np.array(
            [intervals.get(j, (x, x)) for j, x in zip(world.joints, center, strict=True)]
        )
        half_range = np.where(np.isinf(world.low), np.pi, np.inf)[:, None]
        bounds = bounds.clip(center[:, None] - half_range, center[:, None] + half_range)
        lower, upper = np.maximum(bounds[:, 0], world.low), np.minimum(bounds[:, 1], world.high)
        is_empty = (lower > upper).any()
        # The planner rejects an invalid state with its cause, and skips an invalid region.
        is_exact = is_empty or (bounds[:, 0] == bounds[:, 1]).all()
        if (is_exact and not self._has_alternatives) or world.is_valid(center):
            return center
        if is_empty:
            return JointRegion(center, center, center)
        return JointRegion(center.clip(lower, upper), lower, upper)

    def _read_pose_goal(self, position: Message, orientation: Message | None) -> PoseRegion:
        link = self._find_frame(position.get_string("link_name"))
        if link.link is None:
            raise ValueError(
                "link_name must be a link, an attached object or one of its subframes, "
                f"got {position.get_string('link_name')!r}"
            )
        offset = Pose(parse_coordinates(position.fields.get("target_point_offset"))).matrix
        volumes = _read_volumes(position["constraint_region"], self._find_frame(position.frame_id))
        point = self._compute_start_pose(volumes[0].frame)[:3, 3]
        center, bounds = Pose(point), None
        if orientation is not None:
            bounds = _read_orientation(orientation, self._find_frame(orientation.frame_id))
            rotation = self._compute_start_pose(bounds.frame.compose(bounds.rotation))[:3, :3]
            center = Pose(point - rotation @ offset[:3, 3], rotation)
        return PoseRegion(center, link.compose(offset), volumes, bounds)

    def _find_frame(self, name: str) -> Frame:
        """Links and attached objects move with the robot. All other frames are fixed."""
        robot, scene = self._world.robot, self._assembly.scene
        resolver = FrameResolver(robot, scene.joint_states)
        if name != WORLD and (link := robot.find_link(name)):
            return Frame(link, IDENTITY)
        if resolver.is_reserved(name) or (found := find_object_frame(scene, name)) is None:
            return Frame(None, resolver.compute_pose(scene.make_frame_table(), name))
        owner, pose = found
        if scene.objects[owner].held:
            return Frame(owner, pose)
        return Frame(None, self._assembly.poses[owner] @ pose)

    def _compute_start_pose(self, frame: Frame) -> Doubles:
        if frame.link is None:
            return frame.pose
        return self._world.forward_kinematics(self._start, frame.link) @ frame.pose


def _read_volumes(region: Message, frame: Frame) -> list[Volume]:
    if region.get_list("meshes"):
        raise ValueError("meshes in a constraint_region are not supported: use primitives")
    if not (poses := region.get_list("primitive_poses")):
        raise ValueError("a position constraint needs a constraint_region with primitive_poses")
    if not region.get_list("primitives"):
        return [Volume(frame.compose(pose.to_matrix()), np.zeros(3)) for pose in poses]
    volumes = []
    for primitive, pose in region.zip_lists("primitives", "primitive_poses"):
        shape, center = read_primitive(primitive), frame.compose(pose.to_matrix())
        if shape.form == "box":  # or a sphere, which is a point with a radius
            volumes.append(Volume(center, shape.numbers, shape.radius))
        elif shape.form == "cylinder":
            volumes.append(Volume(center, shape.numbers * (0, 0, 1), shape.numbers[0], True))
        else:
            raise ValueError("a cone in a constraint_region is not supported")
    return volumes


def _read_orientation(constraint: Message, frame: Frame) -> OrientationBounds:
    rotation = Pose(ORIGIN, parse_quaternion(constraint.fields.get("orientation"))).matrix
    tolerances = np.abs([constraint.get_float(f"absolute_{a}_axis_tolerance", 0) for a in "xyz"])
    parameterization = constraint.get_enum("parameterization", PARAMETERIZATIONS)
    return OrientationBounds(frame, rotation, tolerances, parameterization == "xyz_euler_angles")
