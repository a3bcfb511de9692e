"""Selects the end effector of a set of joints, from the SRDF or from the kinematic tree."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from heeler.planning.arm.joints import Link
from heeler.planning.arm.srdf import Semantics

MAX_FINGER_JOINTS = 5
MAX_ACCESSORY_JOINTS = 3  # of a head, a wheel or a leg beside an arm
FINGER_NAME = re.compile(
    r"(?i)finger|jaw|claw|pincer|thumb|knuckle|pinky|(?<![a-z])(index|middle|ring|little)(?![a-z])"
)
GRIPPER_NAME = re.compile(r"(?i)grip")
WRIST_NAME = re.compile(r"(?i)wrist|roll|rot|yaw|pitch|twist|spin")
TOOL_NAME = re.compile(r"(?i)tool|tcp|grasp|flange|effector|(?<![a-z])eef?(?![a-z])")
SENSOR_NAME = re.compile(r"(?i)camera|optical|lidar|laser|realsense|(?<![a-z])(cam|imu)(?![a-z])")


class Selection(NamedTuple):
    candidates: tuple[str, ...]
    """The links that may be the end effector."""
    error: str = ""
    """Why a pose goal cannot use the first candidate. It is empty if it can."""


def find_end_effector(
    links: Sequence[Link], semantics: Semantics, joints: Collection[str], group: str | None
) -> Selection:
    """Finds the link that a pose goal refers to.

    Args:
        links: The robot's links, parents first.
        semantics: The robot's SRDF.
        joints: The joints that a plan moves.
        group: The SRDF group of those joints, if they were selected by a group's name.

    Returns:
        That link, or the candidates and the reason why it is undetermined.
    """
    tree = _KinematicTree(links, joints)
    inferred = [links[index].name for index in tree.infer_end_effectors()]
    for names in _list_declared_links(tree, semantics, group, inferred):
        if group and (missing := [name for name in names if name not in tree.indices]):
            error = f"the SRDF's end effector has the unknown parent_link {missing[0]!r}"
            return Selection(tuple(inferred), error)
        if candidates := tree.filter_declared(names):
            break
    else:
        candidates = inferred
    return Selection(tuple(candidates), "the end effector is ambiguous" * (len(candidates) > 1))


def _list_declared_links(
    tree: "_KinematicTree", semantics: Semantics, group: str | None, inferred: list[str]
) -> Iterator[Sequence[str]]:
    """Yields the SRDF's candidates, in order of precedence."""
    effectors = [e for e in semantics.end_effectors if e.parent_link in tree.indices]
    last_bodies = {tree.body[tree.indices[name]] for name in inferred}

    def filter_tips(names: Iterable[str]) -> list[str]:
        """Drops the tips of fingers, torsos and cameras, which other groups' chains may have."""
        on_last_body = (name for name in names if tree.body[tree.indices[name]] in last_bodies)
        return [name for name in on_last_body if group or not SENSOR_NAME.search(name)]

    members = semantics.groups if group is None else semantics.expand_group(group)
    if group is not None:
        member_joints = {joint for member in members.values() for joint in member.joints}
        member_links = [link for link in tree.links if link.joint.name in member_joints]
        names, parents = {k.name for k in member_links}, {k.parent for k in member_links}
        yield members[group].tips
        yield [e.parent_link for e in semantics.end_effectors if e.parent_group == group]
        yield [e.parent_link for e in effectors if e.group == group]
        yield filter_tips(tip for member in members.values() for tip in member.tips)
        yield [e.parent_link for e in effectors if e.parent_link in names]
        fixed = (link.name for link in member_links if link.joint.kind == "fixed")
        leaves = filter_tips(name for name in fixed if tree.indices[name] not in parents)
        if len(leaves) == len(inferred) == 1:
            yield leaves
    yield [e.parent_link for e in effectors]
    if group is None:
        yield filter_tips(tip for member in members.values() for tip in member.tips)


class _KinematicTree:
    """The links by index. A body is a set of links that fixed joints connect, named by its root."""

    def __init__(self, links: Sequence[Link], planned_joints: Collection[str]) -> None:
        self.links = links
        self.indices = {link.name: index for index, link in enumerate(links)}
        self.is_movable = [link.joint.kind != "fixed" for link in links]
        self.is_planned = [(k.joint.leader or k.joint.name) in planned_joints for k in links]
        self.children: list[list[int]] = [[] for _ in links]
        self.child_bodies: list[list[int]] = [[] for _ in links]
        self.body = list(range(len(links)))
        # The numbers of planned and of movable joints from the base to each link.
        self.planned_depth, self.depth = [0] * len(links), [0] * len(links)
        for index, link in enumerate(links[1:], 1):
            self.children[link.parent].append(index)
            self.planned_depth[index] = self.planned_depth[link.parent] + self.is_planned[index]
            self.depth[index] = self.depth[link.parent] + self.is_movable[index]
            if self.is_movable[index]:
                self.child_bodies[self.body[link.parent]].append(index)
            else:
                self.body[index] = self.body[link.parent]
        # The same numbers for the longest chain that starts with each link's own joint.
        self.planned_height = self._compute_heights(self.is_planned)
        self.height = self._compute_heights(self.is_movable)

        # Whether each link, or a link after it, is a tool frame.
        self.leads_to_tool = self._compute_heights(list(map(self._is_tool, range(len(links)))))

    def _compute_heights(self, is_counted: list[bool]) -> list[int]:
        heights = [0] * len(self.links)
        for index in reversed(range(len(heights))):
            below = max((heights[child] for child in self.children[index]), default=0)
            heights[index] = below + is_counted[index]
        return heights

    def _list_path(self, index: int) -> list[int]:
        """Returns the link and its ancestors."""
        path = [index]
        while path[-1]:
            path.append(self.links[path[-1]].parent)
        return path

    def filter_declared(self, declared: Iterable[str]) -> list[str]:
        """Keeps the declared links that end a longest limb of the planned joints."""
        indices = sorted({self.indices[name] for name in declared})
        moved = (index for index in indices if self.planned_depth[index])
        return [self.links[index].name for index in moved if not self._has_longer_limb(index)]

    def _has_longer_limb(self, index: int) -> bool:
        """Whether more planned joints branch off the path to a link than follow on that path."""
        path = set(self._list_path(index))
        for body in {self.body[ancestor] for ancestor in path}:
            if self._is_palm(body):
                continue
            remaining = self.planned_depth[index] - self.planned_depth[body]
            branches = (child for child in self.child_bodies[body] if child not in path)
            if any(self.planned_height[branch] > remaining for branch in branches):
                return True
        return False

    def infer_end_effectors(self) -> Iterator[int]:
        """Yields the last link of each limb that the planned joints move."""
        pending = [0]
        while pending:
            body = pending.pop()
            branches = [child for child in self.child_bodies[body] if self.planned_height[child]]
            if self.planned_depth[body] and self._is_palm(body):
                yield self._select_link(body)
                continue
            # The limb continues through joints that are held.
            limbs = self._select_limbs(branches or self.child_bodies[body], bool(branches))
            if not limbs or (len(limbs) > 1 and not branches):
                yield self._select_link(body)
                continue
            if len(limbs) == 1 and self.planned_depth[body] and self._may_be_jaw(limbs[0]):
                yield self._select_link(body)
            pending += reversed(limbs)

    def _select_limbs(self, branches: list[int], planned_only: bool) -> list[int]:
        """Drops the branches that are much shorter than the longest, such as a head or a wheel."""
        heights = self.planned_height if planned_only else self.height
        longest = max((heights[branch] for branch in branches), default=0)
        cutoff = min(MAX_ACCESSORY_JOINTS, longest // 2) if longest > 2 else 0
        return [
            b for b in branches if heights[b] > cutoff or (heights[b] and self.leads_to_tool[b])
        ]

    def _is_palm(self, body: int) -> bool:
        """Whether all that moves relative to this body is a jaw or fingers."""
        branches = self.child_bodies[body]
        if not body or not branches:
            return False
        length = max(self.height[branch] for branch in branches)
        if any(self.leads_to_tool[b] and not self._has_finger_name(b) for b in branches):
            return False
        has_tool = any(map(self._is_tool, self._list_frames(body)))
        if has_tool and length <= min(MAX_ACCESSORY_JOINTS, self.depth[body]):
            return True
        if len(branches) == 1:
            is_jaw = self._has_finger_name(branches[0]) and not self._has_finger_name(body)
            return is_jaw and length <= 2 and not self.leads_to_tool[branches[0]]
        longest = [branch for branch in branches if self.height[branch] == length]
        if all(map(self._has_finger_name, longest)):
            return True
        # Fingers without telling names are alike, and shorter than the arm or coupled.
        joints = [self.links[branch].joint for branch in longest]
        is_coupled = len({joint.leader or joint.name for joint in joints}) == 1
        has_wrist = any(WRIST_NAME.search(joint.name) for joint in joints)
        if len(longest) < 2 or length > MAX_FINGER_JOINTS or has_wrist:
            return False
        return self.depth[body] > length or (is_coupled and length == 1)

    def _has_finger_name(self, body: int) -> bool:
        link = self.links[body]
        if FINGER_NAME.search(link.joint.name):
            return True
        is_gripper = GRIPPER_NAME.search(link.joint.name) or FINGER_NAME.search(link.name)
        return bool(is_gripper) and not WRIST_NAME.search(link.joint.name)

    def _is_frame(self, index: int) -> bool:
        """Whether a link is a fixed leaf without geometry."""
        return not (
            self.children[index] or self.is_movable[index] or len(self.links[index].spheres)
        )

    def _is_tool(self, index: int) -> bool:
        return self._is_frame(index) and bool(TOOL_NAME.search(self.links[index].name))

    def _list_frames(self, body: int) -> list[int]:
        return [i for i, owner in enumerate(self.body) if owner == body and self._is_frame(i)]

    def _may_be_jaw(self, body: int) -> bool:
        """Whether the last joint of a limb has a frame beside it, and none after it."""
        link = self.links[body]
        if self.child_bodies[body] or self._list_frames(body) or WRIST_NAME.search(link.joint.name):
            return False
        names = [self.links[index].name for index in self._list_frames(self.body[link.parent])]
        return any("tip" in name.lower() or not self.children[body] for name in names)

    def _select_link(self, body: int) -> int:
        """Returns the body's link at which the tree ends or branches, unless that is a camera's."""
        path = [body]
        while True:
            children = self.children[path[-1]]
            children = [child for child in children if self.planned_height[child]] or children
            if len(children) != 1 or self.is_movable[children[0]]:
                break
            path += children
        while len(path) > 1 and SENSOR_NAME.search(self.links[path[-1]].name):
            path.pop()
        return path[-1]
