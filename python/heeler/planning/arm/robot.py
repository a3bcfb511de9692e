"""A robot: its joints, the spheres on its links, and the pairs of links that may touch."""

import functools
import itertools
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from heeler._core import planning as native
from heeler.planning.arm.end_effector import Selection, find_end_effector
from heeler.planning.arm.joint_limits import ScalingFactors, apply_joint_limits
from heeler.planning.arm.joints import Joint, Link, compute_position_limits
from heeler.planning.arm.packages import Packages
from heeler.planning.arm.refinement import refined
from heeler.planning.arm.robot_xml import read_robot_xml
from heeler.planning.arm.shapes import Shape, length
from heeler.planning.arm.srdf import Pair, Semantics, read_srdf
from heeler.planning.arm.urdf import read_links
from heeler.planning.worlds import Doubles, number
from heeler.runs import PathLike
from heeler.settings import unknown, within

SHIPPED = "heron"
JOINT_TOLERANCE = 1e-3  # within which two values of one joint agree
FINGER_JOINTS = 4  # at most
STATES, ALWAYS = 1024, 0.95  # a pair that touches in this share of random states is skipped


class Setup(NamedTuple):
    """All that the core's model of a robot depends on."""

    joints: tuple[str, ...]
    held: tuple[tuple[str, float], ...] = ()
    carried: tuple[Link, ...] = ()
    allowed: frozenset[Pair] = frozenset()
    paddings: tuple[tuple[str, float], ...] = ()
    enabled: frozenset[Pair] = frozenset()
    """The pairs of `Robot.skipped` that are checked nevertheless."""


class Robot:
    """`load_robot` makes one. It never changes, so worlds may share it."""

    def __init__(
        self,
        name: str,
        links: Sequence[Link],
        geometry: Sequence[Sequence[Shape]],
        semantics: Semantics,
        default_scaling: ScalingFactors,
    ) -> None:
        self.default_scaling = default_scaling
        self.name, self.links, self.semantics = name, tuple(links), semantics
        self.link_names = tuple(link.name for link in links)
        self.all_joints = {link.joint.name: link.joint for link in links[1:]}
        movable = (each for each in self.all_joints.values() if each.kind != "fixed")
        self.joints = tuple(each.name for each in movable if each.leader is None)
        """Those that move by themselves, depth first from the base."""
        followers: dict[str | None, list[Joint]] = {}
        for joint in self.all_joints.values():
            followers.setdefault(joint.leader, []).append(joint)
        self._limits = {
            name: compute_position_limits(self.all_joints[name], followers.get(name, ()))
            for name in self.joints
        }
        self._cores: dict[Setup, native.Arm] = {}
        self._end_effectors: dict[tuple[tuple[str, ...], str | None], Selection] = {}
        skipped, overlapping = self._fit(geometry)
        self.skipped = skipped
        """The pairs of links that are not checked against each other."""
        self.overlapping_pairs = overlapping
        """Those of `skipped` that are skipped only because their spheres touch in every state."""

    def __repr__(self) -> str:
        spheres = sum(len(link.spheres) for link in self.links)
        return f"<Robot {self.name}: {len(self.joints)} joints, {spheres} spheres>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cores": {}}

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(self.semantics.groups)

    def link_index(self, name: str) -> int:
        if name not in self.link_names:
            raise unknown("link", name, self.link_names)
        return self.link_names.index(name)

    def check_joint_names(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.all_joints:
                raise unknown("joint", name, self.joints)

    def resolve_joints(self, values: Mapping[str, Any], *, strict: bool = True) -> dict[str, float]:
        """Converts values of any joints to values of the joints that move by themselves.

        Args:
            values: Values by joint name. A mimic joint's value determines its leader's.
            strict: Whether to reject a value that contradicts the kinematics. Otherwise a leader's
                value takes precedence over a mimic joint's, and a fixed joint's value is dropped.

        Returns:
            Values by name, for some of `joints`.

        Raises:
            ValueError: A joint is unknown, or a value is not finite or is contradictory.
        """
        self.check_joint_names(values)
        parsed = {name: number(f"joint {name}", value) for name, value in values.items()}
        result = {name: value for name, value in parsed.items() if name in self._limits}
        for name in [name for name in parsed if name not in result]:
            joint, value = self.all_joints[name], parsed[name]
            leader_value = 0.0
            if joint.gear and joint.leader in self._limits:
                leader_value = result.setdefault(joint.leader, (value - joint.offset) / joint.gear)
            expected = joint.offset + joint.gear * leader_value
            if strict and abs(value - expected) > JOINT_TOLERANCE:
                cause = f"mimics {joint.leader}" if joint.leader else "is fixed"
                raise ValueError(f"joint {name} {cause}, so it is at {expected:g}, got {value:g}")
        return result

    def resolve_joint_states(self, states: Iterable[Mapping[str, Any]]) -> dict[str, float]:
        """Resolves recorded joint states in order. A complete one may have extra joints."""
        result: dict[str, float] = {}
        for values in states:
            if values.keys() >= self._limits.keys():
                values = {name: value for name, value in values.items() if name in self.all_joints}
            result |= self.resolve_joints(values, strict=False)
        return result

    def find_link(self, frame: str) -> str | None:
        """Returns the link that a frame's name denotes. A leading slash is not significant."""
        return next((name for name in (frame, f"/{frame}") if name in self.link_names), None)

    def joints_of(self, group: str | Sequence[str] | None) -> tuple[str, ...]:
        """A group's are in the robot's order, and a list's in its own."""
        if group is None or isinstance(group, str):
            members = set(self.joints)
            if group is not None:
                groups = self.semantics.expand_group(group).values()
                members = {name for member in groups for name in member.joints}
            active = members - self.semantics.passive
            joints = tuple(name for name in self.joints if name in active)
        elif not isinstance(group, Iterable):
            raise ValueError(f"group must be a name or a list of joints, not {group!r:.60}")
        else:
            self.check_joint_names(joints := tuple(group))
            for name in joints:
                if name not in self.joints or joints.count(name) > 1:
                    raise ValueError(f"joint {name} is fixed, mimics another or is listed twice")
        if not 1 <= len(joints) <= native.MAX_DIMS:
            raise ValueError(
                f"{group or self.name} has {len(joints)} joints that move, "
                f"and a plan may move 1 to {native.MAX_DIMS}"
            )
        return joints

    def limits(self, name: str) -> tuple[float, float]:
        """Returns a joint's position limits: its hard and soft ones, and its mimic joints'.

        A continuous joint gets finite limits if a mimic joint is prismatic, has limits or has a
        non-integer multiplier.
        """
        self.check_joint_names([name])
        return self._limits.get(name) or (self.all_joints[name].low, self.all_joints[name].high)

    def rest(self, name: str) -> float:
        """The value of a joint that nobody has set."""
        return float(np.clip(0, *self.limits(name)))

    def find_end_effector(self, joints: tuple[str, ...], group: str | None) -> Selection:
        if (key := (joints, group)) not in self._end_effectors:
            self._end_effectors[key] = find_end_effector(self.links, self.semantics, joints, group)
        return self._end_effectors[key]

    def pose_of(self, link: str, values: Mapping[str, float]) -> Doubles:
        """In the base's frame. There must be a value for each joint that moves the link."""
        pose, at = np.eye(4), self.link_index(link)
        while at > 0 and self.links[at].joint.kind == "fixed":
            pose, at = self.links[at].joint.origin @ pose, self.links[at].parent
        if at == 0:
            return pose
        joints, index = {}, at
        while index > 0:
            joint, index = self.links[index].joint, self.links[index].parent
            if (name := joint.leader or joint.name) in self.joints:
                if name not in values:
                    raise ValueError(f"{link} moves with {name}, for which the scene has no value")
                joints[name] = values[name]
        world = alone(self.core(Setup(tuple(joints) or self.joints[:1])), len(self.links))
        state = np.array([list(joints.values()) or [0]], float)
        return np.asarray(world.place(state, [at], 1)[0, 0] @ pose)

    def gripper_at(self, link: str) -> list[str]:
        """The links that are fixed to this one, and its fingers. A whole arm is no finger."""
        first = self.link_index(link)
        while first > 0 and self.links[first].joint.kind == "fixed":
            first = self.links[first].parent
        if first == 0:
            return [link]
        joints = {first: 0}  # on the way to each link beyond
        for index, each in enumerate(self.links):
            if each.parent in joints:
                joints[index] = joints[each.parent] + (each.joint.kind != "fixed")
        knuckles = [i for i in joints if joints[i] == 1 and self.links[i].joint.kind != "fixed"]
        most = max(joints.values())
        has_fingers = most <= (FINGER_JOINTS if len(knuckles) > 1 else 1)
        return [self.link_names[index] for index in joints if has_fingers or not joints[index]]

    def core(self, setup: Setup) -> native.Arm:
        """It takes a few milliseconds to make, so the last few are kept."""
        if (found := self._cores.get(setup)) is None:
            if len(self._cores) >= 32:
                self._cores.clear()
            skipped = (self.skipped - setup.enabled) | setup.allowed
            found = self._cores[setup] = self._build(setup, skipped)
        return found

    def _build(self, setup: Setup, skipped: Collection[Pair]) -> native.Arm:
        links, held, paddings = self.links + setup.carried, dict(setup.held), dict(setup.paddings)
        dims = {name: index for index, name in enumerate(setup.joints)}
        made = []
        for link in links:
            joint = link.joint
            driver = joint.leader or joint.name
            made.append(
                native.Link(
                    name=link.name,
                    parent=link.parent,
                    origin=joint.origin,
                    axis=joint.axis,
                    slides=joint.kind == "prismatic",
                    dim=dims.get(driver, -1),
                    gear=joint.gear,
                    offset=joint.offset + joint.gear * held.get(driver, 0),
                    padding=paddings.get(link.name, 0),
                    spheres=link.spheres,
                )
            )
        places = {link.name: index for index, link in enumerate(links)}
        checked = np.ones((len(links), len(links)), np.bool_)
        for a, b in skipped:
            checked[places[a], places[b]] = checked[places[b], places[a]] = False
        return native.Arm([(name, *self.limits(name)) for name in setup.joints], made, checked)

    def _sample_states(self) -> Doubles:
        low, high = np.array([*map(self.limits, self.joints[: native.MAX_DIMS])]).T
        return random_states(low, high, STATES, np.random.default_rng(0))

    def _build_self_collision_world(self, skipped: Collection[Pair]) -> native.ArmWorld:
        held = tuple((name, self.rest(name)) for name in self.joints[native.MAX_DIMS :])
        setup = Setup(self.joints[: native.MAX_DIMS], held)
        return alone(self._build(setup, skipped), len(self.links))

    def _count_contacts(self, skipped: Collection[Pair]) -> dict[Pair, int]:
        """Returns the number of `STATES` random states in which each other pair touches."""
        counts = self._build_self_collision_world(skipped).count_contacts(self._sample_states())
        return {Pair(self.link_names[i] for i in pair): count for pair, count in counts.items()}

    @functools.cached_property
    def always_touching_pairs(self) -> frozenset[Pair]:
        """The pairs of links, skipped ones included, whose spheres touch in every state."""
        return frozenset(pair for pair, n in self._count_contacts(()).items() if n == STATES)

    def _fit(self, geometry: Sequence[Sequence[Shape]]) -> tuple[frozenset[Pair], frozenset[Pair]]:
        """Tightens the spheres of nearby links. Returns `skipped` and `overlapping_pairs`."""
        listed, enabled = self.semantics.skipped, self.semantics.enabled
        skipped = self._neighbours() - enabled if listed is None else listed
        if not self.joints:
            return skipped, frozenset()
        if any(link.excess for link in self.links):
            world = self._build_self_collision_world(skipped)
            self.links = refined(self.links, geometry, world, self._sample_states())
        counts = self._count_contacts(skipped)
        overlapping = frozenset(pair for pair, count in counts.items() if count == STATES)
        if listed is None:
            skipped |= {
                pair for pair, count in counts.items() if count >= STATES * ALWAYS
            } - enabled
        if unexpected := overlapping - skipped:
            warnings.warn(
                "the spheres of these links touch in every state, so they are not checked against "
                "each other, though the SRDF does not list them: "
                + ", ".join(sorted(" and ".join(sorted(pair)) for pair in unexpected)),
                stacklevel=4,
            )
        return skipped | overlapping, overlapping

    def _neighbours(self) -> frozenset[Pair]:
        """Links with a joint between them, or more if the links between have no geometry."""
        above = [-1]  # the nearest link with geometry, towards the base
        for link in self.links[1:]:
            above.append(
                link.parent if len(self.links[link.parent].spheres) else above[link.parent]
            )
        pairs = set()
        for index, link in enumerate(self.links):
            if len(link.spheres) and above[index] >= 0:
                pairs.add(Pair((link.name, self.link_names[above[index]])))
        # A gripper's fingers meet when it closes.
        for a, b in itertools.combinations(self.links[1:], 2):
            if a.parent == b.parent and len({e.joint.leader or e.joint.name for e in (a, b)}) == 1:
                pairs.add(Pair((a.name, b.name)))
        return frozenset(pairs)


def alone(arm: native.Arm, links: int) -> native.ArmWorld:
    """With no scene."""
    return native.ArmWorld(
        arm, [], [], np.empty((0, 4, 4)), np.empty(0), np.empty((0, links), bool), 0
    )


def random_states(low: Doubles, high: Doubles, count: int, rng: np.random.Generator) -> Doubles:
    """An endless joint is within half a turn of zero."""
    low, high = np.nan_to_num([low, high], neginf=-np.pi, posinf=np.pi)
    return rng.uniform(low, high, (count, len(low)))


def robot_files(urdf: PathLike, srdf: PathLike | None) -> tuple[Path, Path | None]:
    if urdf == SHIPPED:
        urdf = Path(__file__).parents[1] / "shipped" / f"{SHIPPED}.urdf"
        srdf = srdf or urdf.with_suffix(".srdf")
    return Path(urdf), None if srdf is None else Path(srdf)


def load_robot(
    urdf: PathLike = SHIPPED,
    srdf: PathLike | None = None,
    *,
    joint_limits: PathLike | None = None,
    tolerance: float | None = None,
    packages: Packages = None,
) -> Robot:
    """Reads a robot, and covers its collision geometry with spheres.

    Args:
        urdf: A URDF file, or "heron" for the bundled arm.
        srdf: An SRDF file. Without one, the pairs of links to skip are derived from the geometry.
        joint_limits: MoveIt's joint_limits.yaml, whose limits override those of the URDF.
        tolerance: The most that a sphere may extend beyond the geometry, in meters.
        packages: The directory of each package:// name that is not found automatically.

    Returns:
        The robot.

    Raises:
        ValueError: A file is invalid or uses an unsupported feature, which the message names.
    """
    urdf, srdf = robot_files(urdf, srdf)
    if tolerance is not None and not length("tolerance", tolerance):
        raise ValueError("tolerance must be above zero")
    root = read_robot_xml(urdf)
    links: Sequence[Link]
    with within(urdf):
        links, geometry = read_links(root, urdf, tolerance, packages)
    semantics = Semantics() if srdf is None else read_srdf(srdf, links)
    scaling = ScalingFactors()
    if joint_limits is not None:
        links, scaling = apply_joint_limits(Path(joint_limits), links, semantics.virtual_joints)
    with within(urdf):
        return Robot(root.get("name", urdf.stem), links, geometry, semantics, scaling)
