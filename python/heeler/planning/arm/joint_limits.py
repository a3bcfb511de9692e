"""Reads MoveIt's joint_limits.yaml."""

import dataclasses
import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from heeler.files import read_yaml
from heeler.planning.arm.joints import Joint, Link
from heeler.planning.arm.messages import Message
from heeler.settings import unknown, within

# The keys under which ROS parameter files nest their content.
NAMESPACES = ("/**", "move_group", "/move_group", "ros__parameters", "robot_description_planning")


class ScalingFactors(NamedTuple):
    """The fractions of the velocity and acceleration limits that trajectories use."""

    velocity: float = 1.0
    acceleration: float = 1.0


def read_scaling_factors(message: Message, prefix: str, default: ScalingFactors) -> ScalingFactors:
    """Reads the fields `<prefix>_*_scaling_factor`. A value outside (0, 1] means 1."""
    factors = (
        message.get_float(f"{prefix}_{name}_scaling_factor", value)
        for name, value in default._asdict().items()
    )
    return ScalingFactors(*(factor if 0 < factor <= 1 else 1.0 for factor in factors))


def apply_joint_limits(
    path: Path, links: Sequence[Link], virtual_joints: Collection[str]
) -> tuple[list[Link], ScalingFactors]:
    """Overrides a URDF's limits with those of a joint_limits.yaml.

    Args:
        path: The YAML file.
        links: The URDF's links.
        virtual_joints: The SRDF's virtual joints, whose limits have no effect.

    Returns:
        The links with their joints' new limits, and the file's default scaling factors.

    Raises:
        ValueError: The file has an unknown key or joint, or an invalid limit.
    """
    content = read_yaml(path)
    while isinstance(content, dict) and len(content) == 1 and next(iter(content)) in NAMESPACES:
        (content,) = content.values()
    with within(path):
        root = Message(content, "JointLimitsFile")
        entries: Any = root.fields.get("joint_limits")
        if not isinstance(entries, dict):
            raise ValueError(f"joint_limits must map joint names to limits, got {entries!r:.60}")
        entries = {str(name): entry for name, entry in entries.items()}
        joints = {link.joint.name: link.joint for link in links[1:]}
        active = [j.name for j in joints.values() if j.kind != "fixed" and j.leader is None]
        for name, entry in entries.items():
            if name in joints:
                with within(f"joint {name}"):
                    joints[name] = _override_limits(joints[name], Message(entry, "JointLimits"))
            # A file that covers every joint may have others, such as an unmounted gripper's.
            elif name.partition("/")[0] not in virtual_joints and set(active) - entries.keys():
                raise unknown("joint", name, active)
        return (
            [dataclasses.replace(k, joint=joints.get(k.joint.name, k.joint)) for k in links],
            read_scaling_factors(root, "default", ScalingFactors()),
        )


def _read_rate_limit(entry: Message, rate: str, urdf_limit: float | None) -> float | None:
    flag, key = f"has_{rate}_limits", f"max_{rate}"
    if not entry.get_bool(flag, key in entry.fields):
        return urdf_limit
    # Pilz's planner writes decelerations as negative values.
    limit = entry.get_float(key, urdf_limit)
    if not (limit := abs(limit) if rate == "deceleration" else limit) > 0:
        raise ValueError(f"{key} must be positive, got {limit}: set {flag} to false for no limit")
    return limit


def _override_limits(joint: Joint, entry: Message) -> Joint:
    if joint.kind == "fixed":
        return joint
    low, high = joint.low, joint.high
    # MoveIt applies position limits whatever the flag says. Two zeros beside it are placeholders.
    is_zero = entry.fields.get("min_position") == entry.fields.get("max_position") == 0
    if entry.get_bool("has_position_limits", True) or not is_zero:
        low = entry.get_float("min_position") if "min_position" in entry.fields else low
        high = entry.get_float("max_position") if "max_position" in entry.fields else high
    if entry.get_bool("has_soft_limits", True):
        low = max(low, entry.get_float("soft_lower_limit", -math.inf))
        high = min(high, entry.get_float("soft_upper_limit", math.inf))
    if low > high:
        raise ValueError(f"its lower position limit, {low}, is above its upper one, {high}")
    accelerations = (
        _read_rate_limit(entry, "acceleration", joint.acceleration),
        _read_rate_limit(entry, "deceleration", None),
    )
    return dataclasses.replace(
        joint,
        low=low,
        high=high,
        velocity=_read_rate_limit(entry, "velocity", joint.velocity),
        acceleration=min(filter(None, accelerations), default=None),
        jerk=_read_rate_limit(entry, "jerk", joint.jerk),
    )
