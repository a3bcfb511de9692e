"""Reads what an SRDF adds to a URDF: groups, named states, end effectors and collision rules."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from heeler.planning.arm.joints import Link
from heeler.planning.arm.robot_xml import (
    get_attribute,
    read_robot_xml,
    validate_attributes,
    validate_child_tags,
)
from heeler.settings import unknown, within

MAX_GROUPS = 1000
TAGS = (
    *("group", "group_state", "end_effector", "virtual_joint", "passive_joint"),
    *("disable_collisions", "enable_collisions", "disable_default_collisions"),
)
GROUP_TAGS = ("joint", "link", "chain", "group", "passive_joint")

Pair = frozenset[str]


class Group(NamedTuple):
    """A <group>'s own content, without that of its subgroups."""

    joints: tuple[str, ...] = ()
    tips: tuple[str, ...] = ()
    """The tip link of each chain."""
    subgroups: tuple[str, ...] = ()
    error: str = ""
    """Why the group is invalid. It is raised only when the group is used."""


class GroupState(NamedTuple):
    name: str
    group: str
    values: dict[str, str]
    """Each joint's value as text, which is parsed when the state is used."""
    error: str = ""
    """Why the state is invalid. It is raised only when the state is used."""


class EndEffector(NamedTuple):
    parent_link: str
    group: str
    parent_group: str


class VirtualJoint(NamedTuple):
    kind: str
    parent_frame: str


@dataclass(frozen=True)
class Semantics:
    groups: dict[str, Group] = field(default_factory=dict)
    states: tuple[GroupState, ...] = ()
    end_effectors: tuple[EndEffector, ...] = ()
    virtual_joints: dict[str, VirtualJoint] = field(default_factory=dict)
    passive: frozenset[str] = frozenset()
    skipped: frozenset[Pair] | None = None
    """The pairs of links that may touch, or None if the file disables no collisions."""
    enabled: frozenset[Pair] = frozenset()
    """The pairs of links for which the file enables collisions."""
    default_allowed: frozenset[str] = frozenset()
    """The links that may touch anything, scene objects included, by default."""

    @property
    def frames(self) -> tuple[str, ...]:
        """The SRDF's names for the scene's frame."""
        return tuple(joint.parent_frame for joint in self.virtual_joints.values())

    def expand_group(self, name: str) -> dict[str, Group]:
        """Returns a group and all its subgroups by name. Raises `ValueError` if one is invalid."""
        if not self.groups:
            raise ValueError(f"the group {name} needs an SRDF that defines it")
        names, groups = [name], {}
        for member in names:
            if member not in self.groups:
                raise unknown("group", member, self.groups)
            if member not in groups:
                group = groups[member] = self.groups[member]
                if group.error:
                    raise ValueError(f"group {member}: {group.error}")
                names += group.subgroups
        return groups


def read_srdf(path: Path, links: Sequence[Link]) -> Semantics:
    root = read_robot_xml(path)
    with within(path):
        if root.find("link") is not None:
            raise ValueError("it has links of its own, so it is a URDF and not an SRDF")
        validate_child_tags(root, TAGS)
        if len(elements := root.findall("group")) > MAX_GROUPS:
            raise ValueError(f"it has {len(elements):,} groups, over the limit of {MAX_GROUPS:,}")
        virtual_joints = {
            get_attribute(element, "name"): VirtualJoint(
                element.get("type", "").strip().lower(),
                get_attribute(element, "parent_frame").lstrip("/"),
            )
            for element in root.findall("virtual_joint")
        }
        reader, groups = _GroupReader(links, virtual_joints), {}
        for element in elements:
            if (name := element.get("name", "").strip()) not in groups:  # MoveIt keeps the first
                groups[name] = reader.read_group(element)
        return Semantics(
            groups,
            tuple(map(_read_group_state, root.findall("group_state"))),
            tuple(map(_read_end_effector, root.findall("end_effector"))),
            virtual_joints,
            frozenset(get_attribute(element, "name") for element in root.iter("passive_joint")),
            *_read_collision_rules(root, {link.name for link in links}),
        )


class _GroupReader:
    def __init__(self, links: Sequence[Link], virtual_joints: Collection[str]) -> None:
        self._links, self._virtual_joints = links, virtual_joints
        self._links_by_name = {link.name: link for link in links}
        self._joint_names = {link.joint.name for link in links[1:]}

    def read_group(self, element: Element) -> Group:
        try:
            return self._read_members(element)
        except ValueError as error:
            return Group(error=str(error))

    def _read_members(self, group: Element) -> Group:
        joints: list[str] = []
        tips, subgroups = [], []
        for member in group:
            if member.tag not in GROUP_TAGS:
                raise unknown("element", member.tag, GROUP_TAGS)
            if member.tag == "chain":
                base, tip = (get_attribute(member, end) for end in ("base_link", "tip_link"))
                joints += sorted(self._find_joints_above(base) ^ self._find_joints_above(tip))
                tips.append(tip)
            elif (name := get_attribute(member, "name")) and member.tag == "group":
                subgroups.append(name)
            elif member.tag == "link":
                joints.append(self._get_link(name).joint.name)
            elif member.tag == "joint" and name in self._joint_names:
                joints.append(name)
            elif member.tag == "joint" and name not in self._virtual_joints:
                raise unknown("joint", name, sorted(self._joint_names))
        return Group(tuple(filter(None, joints)), tuple(tips), tuple(subgroups))

    def _get_link(self, name: str) -> Link:
        if name not in self._links_by_name:
            raise unknown("link", name, self._links_by_name)
        return self._links_by_name[name]

    def _find_joints_above(self, name: str) -> set[str]:
        joints, link = set(), self._get_link(name)
        while link.parent >= 0:
            joints.add(link.joint.name)
            link = self._links[link.parent]
        return joints


def _read_group_state(element: Element) -> GroupState:
    name, group = (element.get(key, "").strip() for key in ("name", "group"))
    try:
        validate_attributes(element, ["group"])
        validate_child_tags(element, ["joint"])
        joints = element.findall("joint")
        values = {get_attribute(joint, "name"): get_attribute(joint, "value") for joint in joints}
    except ValueError as error:
        return GroupState(name, group, {}, str(error))
    return GroupState(name, group, values)


def _read_end_effector(element: Element) -> EndEffector:
    validate_attributes(element, EndEffector._fields)
    return EndEffector(*(element.get(name, "").strip() for name in EndEffector._fields))


def _read_collision_rules(
    root: Element, links: set[str]
) -> tuple[frozenset[Pair] | None, frozenset[Pair], frozenset[str]]:
    """Returns `Semantics.skipped`, `enabled` and `default_allowed`."""

    def read_pairs(tag: str) -> set[Pair]:
        ends = ("link1", "link2")
        return {Pair(get_attribute(pair, end) for end in ends) for pair in root.findall(tag)}

    defaults = {get_attribute(rule, "link") for rule in root.findall("disable_default_collisions")}
    disabled = read_pairs("disable_collisions")
    enabled = frozenset(read_pairs("enable_collisions") - disabled)
    default_allowed = frozenset(defaults & links)
    for pair in enabled:
        # A misspelled name would leave the pair unchecked.
        if pair & default_allowed and (missing := pair - links - defaults):
            raise unknown("link in <enable_collisions>", min(missing), sorted(links))
    if not disabled and not defaults:
        return None, enabled, default_allowed
    disabled |= set(map(Pair, itertools.product(default_allowed, links))) - enabled
    skipped = frozenset(pair for pair in disabled if pair <= links and len(pair) == 2)
    if not skipped and not default_allowed:
        raise ValueError("none of its pairs of links is in the URDF, so it is another robot's")
    return skipped, enabled, default_allowed
