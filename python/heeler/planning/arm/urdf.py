"""Reads a URDF's tree of links. It refuses what it cannot represent, by name."""

import contextlib
import dataclasses
import math
import warnings
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from heeler._core import planning as native
from heeler.planning.arm import shapes
from heeler.planning.arm.joints import Joint, Link
from heeler.planning.arm.meshes import EmptyMeshError, load_mesh
from heeler.planning.arm.packages import Packages, find_mesh
from heeler.planning.arm.poses import Pose
from heeler.planning.arm.robot_xml import (
    UNREAD_TAGS,
    find_unique_child,
    get_attribute,
    parse_bound,
    parse_vector,
    validate_attributes,
    validate_child_tags,
)
from heeler.planning.worlds import Doubles
from heeler.settings import unknown, within

JOINT_TYPES = ("revolute", "continuous", "prismatic", "fixed")
MOVING_JOINT_TAGS = ("axis", "limit", "mimic", "safety_controller")
SOFT_LIMITS = ("soft_lower_limit", "soft_upper_limit")
# URDF 1.2 defines the first two, and Drake the third.
ACCELERATION_LIMITS = ("acceleration", "deceleration", "drake:acceleration")
LIMIT_ATTRIBUTES = ("lower", "upper", "effort", "k_velocity", "jerk", *ACCELERATION_LIMITS)
# The only valid parent of each of these elements.
PARENT_TAGS = {"link": "robot", "joint": "robot", "collision": "link"}
PARENT_TAGS |= dict.fromkeys(MOVING_JOINT_TAGS, "joint")


def _validate_nesting(element: Element) -> None:
    """Rejects a misplaced descendant of a link or a joint, which would otherwise be ignored."""
    pending = [element]
    while pending:
        parent = pending.pop()
        for child in parent:
            is_misplaced = PARENT_TAGS.get(child.tag, parent.tag) != parent.tag
            if is_misplaced or (parent.tag, child.tag) == ("link", "geometry"):
                expected = PARENT_TAGS.get(child.tag, "collision")
                raise ValueError(f"{parent.tag}/{child.tag} is misplaced: put it in <{expected}>")
            if child.tag in ("visual", "inertial") or child.tag not in UNREAD_TAGS:
                pending.append(child)


def _read_origin(element: Element) -> Doubles:
    if element.find("pose") is not None:
        raise ValueError(f"<{element.tag}> has SDF's <pose>: use <origin>")
    origin = find_unique_child(element, "origin")
    validate_attributes(origin, ("xyz", "rpy", "quat_xyzw"), allow_extensions=False)
    position = parse_vector(origin, "xyz", 3, "0 0 0")
    if origin is None or "quat_xyzw" not in origin.attrib:
        return Pose.from_rpy(position, parse_vector(origin, "rpy", 3, "0 0 0")).matrix
    if "rpy" in origin.attrib:
        raise ValueError("<origin> has both rpy and quat_xyzw")
    return Pose(position, parse_vector(origin, "quat_xyzw", 4)).matrix


def _read_rate_limit(limit: Element | None, *names: str) -> float | None:
    """Returns the smallest of these attributes. Zero and infinity stand for no limit."""
    values = (abs(parse_bound(limit, name) or math.inf) for name in names)
    return value if math.isfinite(value := min(values)) else None


def _read_position_limits(element: Element, is_mimic: bool) -> tuple[float, float]:
    """Returns the intersection of a revolute or prismatic joint's hard and soft limits."""
    limit = find_unique_child(element, "limit")
    if limit is None and not is_mimic:
        raise ValueError(f'a {element.get("type")} joint needs <limit lower="..." upper="...">')
    lower, upper = parse_bound(limit, "lower"), parse_bound(limit, "upper")
    if lower is None and upper is None and is_mimic:
        lower, upper = -math.inf, math.inf
    low, high = lower or 0.0, upper or 0.0
    if low > high:
        raise ValueError(f"its lower limit, {low}, is above its upper one, {high}")

    safety = find_unique_child(element, "safety_controller")
    validate_attributes(safety, SOFT_LIMITS)
    soft_low, soft_high = (parse_bound(safety, name) for name in SOFT_LIMITS)
    if soft_low == soft_high == 0:  # urdfdom exports absent soft limits as zeros
        return low, high
    start = low if soft_low is None else max(low, soft_low)
    end = high if soft_high is None else min(high, soft_high)
    if start > end:
        raise ValueError(
            f"its soft limits [{soft_low}, {soft_high}] have no value within its limits "
            f"[{low}, {high}]"
        )
    return start, end


def _read_joint(element: Element) -> Joint:
    name, kind = get_attribute(element, "name"), get_attribute(element, "type").lower()
    if kind not in JOINT_TYPES:
        raise ValueError(f"its type {kind} is not supported, only {', '.join(JOINT_TYPES)}")
    if kind == "fixed":
        return Joint(name, kind, _read_origin(element))
    validate_child_tags(element, MOVING_JOINT_TAGS)
    axis_element, limit, mimic = (find_unique_child(element, tag) for tag in MOVING_JOINT_TAGS[:3])
    validate_attributes(axis_element, ["xyz"], allow_extensions=False)
    required = ["velocity"] if kind == "continuous" else ["lower", "upper", "velocity"]
    validate_attributes(limit, required, allow_extensions=False, ignored=LIMIT_ATTRIBUTES)
    validate_attributes(limit, ("jerk", *ACCELERATION_LIMITS))
    validate_attributes(mimic, ("joint", "multiplier", "offset"), allow_extensions=False)
    axis = parse_vector(axis_element, "xyz", 3, "1 0 0")
    if np.linalg.norm(axis) < 1e-9:
        raise ValueError("its axis is zero")
    low, high = -math.inf, math.inf
    if kind != "continuous":
        low, high = _read_position_limits(element, mimic is not None)
    return Joint(
        name,
        kind,
        _read_origin(element),
        axis / np.linalg.norm(axis),
        low,
        high,
        velocity=_read_rate_limit(limit, "velocity"),
        acceleration=_read_rate_limit(limit, *ACCELERATION_LIMITS),
        jerk=_read_rate_limit(limit, "jerk"),
        leader=None if mimic is None else get_attribute(mimic, "joint"),
        gear=parse_vector(mimic, "multiplier", 1, "1").item(),
        offset=parse_vector(mimic, "offset", 1, "0").item(),
    )


def _read_shape(collision: Element, path: Path, packages: Packages) -> shapes.Shape:
    validate_child_tags(collision, ("origin", "geometry"))
    geometry = find_unique_child(collision, "geometry")
    if geometry is None or len(geometry) != 1:
        raise ValueError("each <collision> needs a <geometry> with one shape")
    (form,) = geometry
    if {"xyz", "rpy"} & {*collision.attrib, *geometry.attrib, *form.attrib} or form.findall(
        "origin"
    ):
        raise ValueError("a shape's pose is misplaced: put it in collision/origin")
    if form.tag == "box":
        return shapes.box(parse_vector(form, "size", 3))
    if form.tag == "sphere":
        return shapes.sphere(parse_vector(form, "radius", 1).item())
    if form.tag in ("cylinder", "capsule"):
        sizes = (parse_vector(form, name, 1).item() for name in ("radius", "length"))
        return (shapes.cylinder if form.tag == "cylinder" else shapes.capsule)(*sizes)
    if form.tag == "mesh":
        validate_attributes(form, ["scale"])
        scale = parse_vector(
            form, "scale", 1 if len(form.get("scale", "").split()) == 1 else 3, "1"
        )
        return load_mesh(find_mesh(get_attribute(form, "filename"), path, packages), scale, False)
    raise ValueError(f"<{form.tag}> is not supported, only box, sphere, cylinder, capsule and mesh")


def _read_collision_shapes(link: Element, path: Path, packages: Packages) -> list[shapes.Shape]:
    validate_child_tags(link, ["collision"])
    _validate_nesting(link)
    parts = []
    for collision in link.findall("collision"):
        with contextlib.suppress(EmptyMeshError):  # CAD exporters write one for each bare frame
            parts.append(_read_shape(collision, path, packages).at(_read_origin(collision)))
    return parts


def _by_name(root: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in root.findall(tag):
        if found.setdefault(name := get_attribute(element, "name"), element) is not element:
            raise ValueError(f"there are two {tag}s called {name}")
    return found


def _tree(root: Element, names: list[str]) -> list[tuple[str, int, Joint]]:
    """Each link with its parent's place and its joint, depth first from the base."""
    children: dict[str, list[tuple[str, Joint]]] = {name: [] for name in names}
    roots = dict.fromkeys(names)
    for name, element in _by_name(root, "joint").items():
        with within(f"joint {name}"):
            validate_child_tags(element, ("parent", "child", "origin"))
            _validate_nesting(element)
            parent, child = (
                get_attribute(find_unique_child(element, t), "link", t) for t in ("parent", "child")
            )
            for link in (parent, child):
                if link not in children:
                    raise unknown("link", link, names)
            if child not in roots:
                raise ValueError(f"{child} has a parent already, and loops are not supported")
            del roots[child]
            children[parent].append((child, _read_joint(element)))
    if len(roots) > 1:
        raise ValueError(f"these links have no parent, and only one may: {', '.join(roots)}")
    tree: list[tuple[str, int, Joint]] = []
    waiting = [(name, -1, Joint("", "fixed")) for name in roots]
    while waiting:
        tree.append(waiting.pop())
        waiting += [(link, len(tree) - 1, joint) for link, joint in children[tree[-1][0]][::-1]]
    if looped := set(names) - {name for name, _, _ in tree}:
        raise ValueError(f"the joints make a loop, with these links: {', '.join(sorted(looped))}")
    return tree


def _led_directly(joint: Joint, joints: dict[str, Joint]) -> Joint:
    """With a leader that mimics none."""
    if (name := joint.leader) is None:
        return joint
    gear, offset = joint.gear, joint.offset
    for _ in joints:
        if name not in joints:
            raise unknown(f"joint, which {joint.name} mimics,", name, filter(None, joints))
        if (leader := joints[name]).leader is None:
            return dataclasses.replace(joint, leader=name, gear=gear, offset=offset)
        name, gear, offset = leader.leader, gear * leader.gear, gear * leader.offset + offset
    raise ValueError(f"joint {joint.name} is in a ring of joints that mimic each other")


def read_links(
    root: Element, path: Path, tolerance: float | None, packages: Packages
) -> tuple[tuple[Link, ...], list[list[shapes.Shape]]]:
    """With each link's collision geometry."""
    validate_child_tags(root, ("link", "joint"))
    if root.find("collision") is not None:
        raise ValueError("robot/collision is misplaced: put it in <link>")
    elements = _by_name(root, "link")
    if not 1 <= len(elements) <= native.MAX_LINKS:
        raise ValueError(f"it has {len(elements)} links, and a URDF 1 to {native.MAX_LINKS:,}")
    tree = _tree(root, list(elements))
    joints = {joint.name: joint for _, _, joint in tree}
    links, geometry = [], []
    for name, parent, joint in tree:
        with within(f"link {name}"):
            parts = _read_collision_shapes(elements[name], path, packages)
            spheres, excess = shapes.cover(parts, tolerance)
        links.append(Link(name, parent, _led_directly(joint, joints), spheres, excess))
        geometry.append(parts)
    unseen = (name for name, each in elements.items() if each.find("collision") is None)
    if shown := [name for name in unseen if elements[name].find("visual") is not None]:
        warnings.warn(
            "these links have a <visual> but no <collision>, so nothing stops them: "
            + ", ".join(shown),
            stacklevel=3,
        )
    return tuple(links), geometry
