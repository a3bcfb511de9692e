"""ROS messages in YAML: their schemas, and typed access to their fields."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from heeler.planning.arm.poses import ORIGIN, Pose, vector
from heeler.planning.worlds import Doubles, number
from heeler.settings import unknown, within

# Each type's fields. "name:Type" is a nested message, and "name:Type[]" a list of them. The
# content of a field without a type is validated where it is read, or has no effect on a plan.
_DEFINITIONS = {
    "Header": "seq stamp frame_id",
    "Pose": "position orientation",
    "Transform": "translation rotation",
    "TransformStamped": "header:Header child_frame_id transform:Transform",
    "JointState": "header:Header name position velocity effort",
    "MultiDOFJointState": "header:Header joint_names transforms:Transform[] twist wrench",
    "SolidPrimitive": "type dimensions polygon",
    "Mesh": "vertices triangles resource dimensions scale",
    "MeshTriangle": "vertex_indices",
    "ObjectType": "key db",
    "CollisionObject": "header:Header id type:ObjectType operation pose:Pose "
    "primitives:SolidPrimitive[] primitive_poses:Pose[] meshes:Mesh[] mesh_poses:Pose[] "
    "planes plane_poses subframe_names subframe_poses:Pose[]",
    "AttachedCollisionObject": "link_name object:CollisionObject touch_links detach_posture weight",
    "RobotState": "joint_state:JointState multi_dof_joint_state:MultiDOFJointState "
    "attached_collision_objects:AttachedCollisionObject[] is_diff",
    "AllowedCollisionEntry": "enabled",
    "AllowedCollisionMatrix": "entry_names entry_values default_entry_names default_entry_values",
    "LinkPadding": "link_name padding",
    "LinkScale": "link_name scale",
    "ObjectColor": "id color",
    "Octomap": "header:Header binary id resolution data",
    "OctomapWithPose": "header:Header origin:Pose octomap:Octomap",
    "PlanningSceneWorld": "collision_objects:CollisionObject[] octomap:OctomapWithPose",
    "PlanningScene": "name robot_state:RobotState robot_model_name is_diff "
    "fixed_frame_transforms:TransformStamped[] allowed_collision_matrix:AllowedCollisionMatrix "
    "link_padding:LinkPadding[] link_scale:LinkScale[] object_colors:ObjectColor[] "
    "world:PlanningSceneWorld collision_objects:CollisionObject[]",
    "JointConstraint": "joint_name position tolerance_above tolerance_below weight",
    "BoundingVolume": "primitives:SolidPrimitive[] primitive_poses:Pose[] meshes mesh_poses",
    "PositionConstraint": "header:Header link_name target_point_offset "
    "constraint_region:BoundingVolume weight",
    "OrientationConstraint": "header:Header link_name orientation absolute_x_axis_tolerance "
    "absolute_y_axis_tolerance absolute_z_axis_tolerance parameterization weight",
    "Constraints": "name joint_constraints:JointConstraint[] visibility_constraints "
    "position_constraints:PositionConstraint[] orientation_constraints:OrientationConstraint[]",
    "TrajectoryConstraints": "constraints:Constraints[]",
    "WorkspaceParameters": "header:Header min_corner max_corner",
    "MotionPlanRequest": "workspace_parameters:WorkspaceParameters start_state:RobotState "
    "goal_constraints:Constraints[] path_constraints:Constraints "
    "trajectory_constraints:TrajectoryConstraints reference_trajectories pipeline_id planner_id "
    "group_name num_planning_attempts allowed_planning_time smoothness_level "
    "max_velocity_scaling_factor max_acceleration_scaling_factor max_cartesian_speed "
    "cartesian_speed_limited_link cartesian_speed_end_effector_link",
    "JointLimitsFile": "joint_limits default_velocity_scaling_factor "
    "default_acceleration_scaling_factor cartesian_limits",
    "JointLimits": "has_position_limits min_position max_position has_velocity_limits max_velocity "
    "has_acceleration_limits max_acceleration has_deceleration_limits max_deceleration "
    "has_jerk_limits max_jerk has_effort_limits max_effort angle_wraparound "
    "has_soft_limits soft_lower_limit soft_upper_limit k_position k_velocity",
}
SCHEMAS = {
    type_name: {field.partition(":")[0]: field.partition(":")[2] for field in definition.split()}
    for type_name, definition in _DEFINITIONS.items()
}


class Message:
    """A message whose field names, in any letter case, are validated at every depth.

    Args:
        content: The parsed YAML: a mapping, or None for an empty message.
        type_name: A key of `SCHEMAS`.

    Raises:
        ValueError: A field is unknown, or a nested message or list has another type.
    """

    def __init__(self, content: Any, type_name: str) -> None:
        if not isinstance(content, Mapping | None):
            raise ValueError(f"a {type_name} must have named fields, and is {content!r:.60}")
        self._schema = SCHEMAS[type_name]
        self.fields: dict[str, Any] = {}
        """The fields that have a value."""
        for key, value in (content or {}).items():
            if (name := str(key).lower()) not in self._schema:
                raise unknown("field", name, self._schema)
            if value is None:
                continue
            self.fields[name] = value
            if (field_type := self._schema[name]).endswith("[]"):
                self.fields[name] = self._parse_list(name, field_type[:-2])
            elif field_type:
                with within(name):
                    self.fields[name] = Message(value, field_type)

    def _parse_list(self, name: str, type_name: str) -> list["Message"]:
        messages = []
        for index, item in enumerate(self.get_list(name)):
            with within(f"{name}[{index}]"):
                messages.append(Message(item, type_name))
        return messages

    def __getitem__(self, name: str) -> "Message":
        """Returns a nested message, which is empty if it is absent."""
        return self.fields.get(name) or Message(None, self._schema[name])

    def get_list(self, name: str) -> list[Any]:
        if not isinstance(items := self.fields.get(name) or [], list):
            raise ValueError(f"{name} must be a list, and is {items!r:.60}")
        return items

    def zip_lists(self, first: str, second: str) -> list[tuple[Any, Any]]:
        a, b = self.get_list(first), self.get_list(second)
        if len(a) != len(b):
            raise ValueError(f"there are {len(a)} {first} and {len(b)} {second}")
        return list(zip(a, b, strict=True))

    def get_string(self, name: str) -> str:
        value = self.fields.get(name, "")
        if isinstance(value, list | Mapping):
            raise ValueError(f"{name} must be a string, got {value!r:.60}")
        return str(value).strip()

    def get_float(self, name: str, default: float | None = None) -> float:
        """Returns a finite value. Without `default`, the field is required."""
        if name in self.fields:
            return number(name, self.fields[name])
        if default is None:
            raise ValueError(f"{name} is missing in {self.fields!r:.80}")
        return default

    def get_bool(self, name: str, default: bool) -> bool:
        return parse_bool(name, self.fields.get(name, default))

    def get_enum(self, name: str, constants: Mapping[int, str], kind: str = "") -> str:
        """Returns the name of a constant that is given by value or by name. The default is 0."""
        value = self.fields.get(name, 0)
        # ROS 2 writes a byte as a character.
        if isinstance(value, bytes | str) and len(value) == 1 and ord(value) < ord("0"):
            value = ord(value)
        text = str(value).strip().lower()
        for constant, label in constants.items():
            if text in (str(constant), label):
                return label
        raise unknown(kind or name, text, constants.values())

    @property
    def frame_id(self) -> str:
        return self["header"].get_string("frame_id").lstrip("/")

    def to_matrix(self) -> Doubles:
        """Converts a Pose or a Transform to a 4 x 4 matrix."""
        position, orientation = (self.fields.get(name) for name in self._schema)
        return Pose(parse_coordinates(position), parse_quaternion(orientation)).matrix


def parse_bool(name: str, value: Any) -> bool:
    if (text := str(value).strip().lower()) not in ("true", "1", "false", "0"):
        raise ValueError(f"{name} must be true or false, got {value!r:.60}")
    return text in ("true", "1")


def parse_coordinates(content: Any, axes: str = "xyz") -> Doubles:
    """Parses a list, or a mapping from axis names in which an absent axis is 0."""
    if isinstance(content, Mapping):
        values = {str(axis).lower(): value for axis, value in content.items()}
        for axis in values.keys() - set(axes):
            raise unknown("field", axis, axes)
        content = [values.get(axis, 0) for axis in axes]
    return vector(", ".join(axes), ORIGIN if content is None else content, len(axes))


def parse_quaternion(content: Any) -> Doubles | None:
    """Returns x, y, z and w, or None if it is absent or zero, as ROS 1 leaves an unset one."""
    quaternion = np.zeros(4) if content is None else parse_coordinates(content, "xyzw")
    return quaternion if quaternion.any() else None
