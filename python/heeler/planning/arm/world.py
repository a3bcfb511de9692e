"""An arm among objects."""

import copy
import math
import types
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from heeler._core import planning as native
from heeler.envs import Flags, checked_seed, thread_count, whole_number
from heeler.planning.arm.assembly import Assembly, assemble
from heeler.planning.arm.end_effector import Selection
from heeler.planning.arm.goals import GOALS, JointRegion, PoseRegion, solve_pose
from heeler.planning.arm.named_states import resolve_named_state
from heeler.planning.arm.poses import Pose, PoseLike
from heeler.planning.arm.robot import JOINT_TOLERANCE, Robot
from heeler.planning.arm.scene import Scene
from heeler.planning.arm.shapes import cloud_points, length
from heeler.planning.worlds import Doubles, Query, World, finite, number, rows_of

# Values in the order of the world's joints, values by name, or the name of an SRDF's state.
State = ArrayLike | Mapping[str, float] | str


class ArmWorld(World):
    """A robot in a scene, whose changes it follows. States are in radians and metres.

    Args:
        robot: The result of `load_robot`.
        scene: The objects around it. By default, a new empty scene.
        group: The joints that plans move: an SRDF's group, a list of joints, or by default all.
        held: Values for the other joints. By default the scene's, or as near to zero as possible.
        hand: The link that a pose goal refers to. By default the group's end effector.
        padding: The distance to keep from every object.
        speed: The fraction of the velocity limits that trajectories use. By default that of the
            robot's joint_limits.yaml, or 1.
        acceleration_scale: The fraction of the acceleration limits, with the same default.
        max_cartesian_speed: A limit on a link's speed in trajectories, in meters per second.
        cartesian_speed_link: That link. By default the hand.

    Raises:
        ValueError: A name is unknown, or a value is outside its range.
    """

    kind = "arm"
    planners = ("rrt_connect", "rrt", "est", "rrt_star")
    unit = "rad"
    # A single tree seldom finds its way into a grasp.
    compared = ("rrt_connect", "est")

    def __init__(
        self,
        robot: Robot,
        scene: Scene | None = None,
        *,
        group: str | Sequence[str] | None = None,
        held: Mapping[str, float] | None = None,
        hand: str | None = None,
        padding: float = 0.0,
        speed: float | None = None,
        acceleration_scale: float | None = None,
        max_cartesian_speed: float | None = None,
        cartesian_speed_link: str | None = None,
    ) -> None:
        if not isinstance(robot, Robot):
            raise ValueError(f"robot must be what load_robot returns, not {robot!r:.60}")
        if not isinstance(scene, Scene | None):
            raise ValueError(f"scene must be a Scene, as load_scene returns, not {scene!r:.60}")
        if not isinstance(held, Mapping | None):
            raise ValueError(f"held must be a dict of joints' values, not {held!r:.60}")
        self._robot, self._scene = robot, Scene() if scene is None else scene
        self._group = group if isinstance(group, str) else None
        self.joints = robot.joints_of(group)
        self.dims = len(self.joints)
        self.low, self.high = np.array([robot.limits(name) for name in self.joints]).T
        self._held = self._resolve_held_joints(robot.resolve_joints(held or {}))
        self._end_effector = (
            robot.find_end_effector(self.joints, self._group)
            if hand is None
            else Selection((hand,))
        )
        self._padding = length("padding", padding)
        defaults = robot.default_scaling
        self.speed = defaults.velocity if speed is None else speed
        self._acceleration_scale = _validate_fraction(
            "acceleration_scale",
            defaults.acceleration if acceleration_scale is None else acceleration_scale,
        )
        self.cartesian_speed_limits: dict[str, float] = {}
        """The speed limit of each link that has one, in meters per second."""
        if max_cartesian_speed is not None:
            if not (limit := number("max_cartesian_speed", max_cartesian_speed)) > 0:
                raise ValueError(f"max_cartesian_speed must be positive, got {limit}")
            links = [cartesian_speed_link] if cartesian_speed_link else self.hand_candidates
            self.cartesian_speed_limits = dict.fromkeys(links, limit)
        elif cartesian_speed_link is not None:
            raise ValueError("cartesian_speed_link needs max_cartesian_speed")
        self._assembly: Assembly | None = None
        assembly = self.assembly
        for link in self.cartesian_speed_limits:
            assembly.get_link_index(link)

    def _resolve_held_joints(self, explicit: dict[str, float]) -> dict[str, float]:
        robot = self._robot
        for name in explicit.keys() & self.joints:
            raise ValueError(f"{name} cannot be held, as it is in the group that moves")
        values = robot.resolve_joint_states(self._scene.get_snapshot().joint_states) | explicit
        others = (name for name in robot.joints if name not in self.joints)
        held = {name: values.get(name, robot.rest(name)) for name in others}
        for name, value in held.items():
            low, high = robot.limits(name)
            if not low - JOINT_TOLERANCE <= value <= high + JOINT_TOLERANCE:
                message = f"{name} is held at {value}, past its limits of {low} to {high}"
                if name in explicit:
                    raise ValueError(message)
                warnings.warn(message, stacklevel=3)  # real files open their grippers too far
        return held

    def __repr__(self) -> str:
        return f"<ArmWorld of {self.dims} joints of {self.robot}, in {self.scene}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_assembly": None}

    def copy(self) -> Self:
        """With a copy of the scene, which changes apart from this one's."""
        twin = copy.copy(self)
        twin._scene = self._scene.copy()
        return twin

    @property
    def robot(self) -> Robot:
        return self._robot

    @property
    def scene(self) -> Scene:
        return self._scene

    @property
    def held(self) -> Mapping[str, float]:
        """The value of each joint that plans do not move."""
        return types.MappingProxyType(self._held)

    @property
    def hand(self) -> str | None:
        """The link that a pose goal refers to, or None if the end effector is ambiguous."""
        return None if self._end_effector.error else self.hand_candidates[0]

    @property
    def hand_candidates(self) -> tuple[str, ...]:
        """The links that may be the end effector."""
        return self._end_effector.candidates

    def _require_link(self, link: str | None) -> str:
        if (link := link or self.hand) is None:
            raise ValueError(
                f"{self._end_effector.error}. The candidates are "
                f"{', '.join(self.hand_candidates)}: pass one as hand, or plan for one arm's group"
            )
        return link

    @property
    def padding(self) -> float:
        return self._padding

    @property
    def speed(self) -> float:
        return self._speed

    @speed.setter
    def speed(self, value: float) -> None:
        self._speed = _validate_fraction("speed", value)

    @property
    def acceleration_scale(self) -> float:
        return self._acceleration_scale

    @property
    def assembly(self) -> Assembly:
        assembly, scene = self._assembly, self._scene.get_snapshot()
        if assembly is None or assembly.scene is not scene:
            assembly = self._assembly = assemble(
                self._robot, scene, self.joints, self._held, self.hand_candidates[0], self._padding
            )
        return assembly

    @property
    def core(self) -> native.ArmWorld:
        return self.assembly.core

    def list_geometry(self) -> list[ArrayLike]:
        assembly = self.assembly
        arrays: list[ArrayLike] = [self.low, self.high, self.padding, *assembly.poses.values()]
        arrays += (link.spheres for link in assembly.links)
        for scene_object in assembly.scene.objects.values():
            arrays += (x for shape in scene_object.shapes for x in (shape.numbers, shape.radius))
        return arrays

    def state(self, given: State, rest: Doubles | None = None) -> Doubles:
        """[dims]. Joints that a dict or a named state leaves out are taken from `rest`."""
        if isinstance(given, str):
            name, given = given, resolve_named_state(self.robot, given, self.joints, self._group)
            if not given or (rest is None and len(given) < self.dims):
                missing = (joint for joint in self.joints if joint not in given)
                raise ValueError(
                    f"the state {name} has no value for {', '.join(missing)}: "
                    "choose a group that fits it"
                )
        if not isinstance(given, Mapping):
            if (state := finite("a state", given)).shape != (self.dims,):
                raise ValueError(
                    f"a state must be {self.dims} numbers, not of shape {state.shape}: "
                    f"those of {', '.join(self.joints)}"
                )
            return state
        # In a complete state, the values of mimic and fixed joints are redundant measurements.
        values = self.robot.resolve_joints(given, strict=not given.keys() >= set(self.joints))
        for name in values.keys() & self._held.keys():
            if abs(values[name] - self._held[name]) > JOINT_TOLERANCE:
                raise ValueError(
                    f"{name} is held at {self._held[name]}, and cannot be at {values[name]}: "
                    "make a world with that value as held, or with that joint in its group"
                )
        if rest is not None:
            values = dict(zip(self.joints, rest, strict=True)) | values
        if absent := [name for name in self.joints if name not in values]:
            raise ValueError(f"the state has no value for {', '.join(absent)}")
        return np.array([values[name] for name in self.joints])

    def resolve_query(self, start: Any, goal: Any, seed: int) -> Query:
        assembly = self.assembly
        if type(start) is type(goal) is np.ndarray and goal.shape != (4, 4):
            return assembly.core, start, goal, None
        start = self.state(start)
        named = (JointRegion, Mapping, str)
        if self._is_pose(goal) or isinstance(goal, named):
            goal = [goal]
        elif not isinstance(goal, list | tuple) or not any(
            self._is_pose(each) or isinstance(each, named) for each in goal
        ):
            if self.dims != 3 and len(finite("the goal", goal).ravel()) == 3:
                raise ValueError(f"the goal must be {self.dims} numbers, or Pose({goal})")
            return assembly.core, start, goal, None
        found = [self._find_goal_states(assembly, each, start, seed) for each in goal]
        owners = [index for index, (states, _) in enumerate(found) for _ in states]
        if not owners:
            raise ValueError(found[0][1])
        return assembly.core, start, np.concatenate([states for states, _ in found]), owners

    def _find_goal_states(
        self, assembly: Assembly, goal: Any, start: Doubles, seed: int
    ) -> tuple[Doubles, str]:
        """Returns [count, dims] states that satisfy one goal, and the reason if there are none."""
        if isinstance(goal, JointRegion):
            return goal.sample_states(assembly, start, seed)
        if not self._is_pose(goal):
            return self.state(goal, start)[None], ""
        pose = Pose.of(goal)
        link = pose.link if isinstance(pose, PoseRegion) else self._require_link(None)
        states, reason = solve_pose(assembly, pose, link, start, GOALS, seed)
        if len(states):
            return states, ""
        position = pose.matrix[:3, 3].round(4).tolist()
        return states, f"{link} cannot get to the goal pose at {position}: {reason}"

    def _is_pose(self, goal: Any) -> bool:
        if getattr(goal, "shape", ()) != (4, 4):
            return isinstance(goal, Pose)
        # With four joints, it could be four states.
        rigid = np.allclose(goal[:, :3].T @ goal[:, :3], np.eye(3), atol=1e-3)
        return self.dims != 4 or bool(rigid and np.allclose(goal[3], [0, 0, 0, 1]))

    def _rows(self, **named: State) -> tuple[list[Doubles], tuple[int, ...]]:
        arrays = {k: self.state(v) if isinstance(v, str | Mapping) else v for k, v in named.items()}
        return rows_of(self.dims, **arrays)

    def forward_kinematics(
        self, states: State, link: str | Sequence[str] | None = None, num_threads: int | None = None
    ) -> Doubles:
        """[..., 4, 4] in the scene's frame, for [..., dims] states: the pose of the hand or a link.

        For a list of links, [..., links, 4, 4].
        """
        (flat,), shape = self._rows(states=states)
        is_single = isinstance(link, str | None)
        names = [self._require_link(link)] if isinstance(link, str | None) else link
        poses = self.assembly.compute_link_poses(flat, names, thread_count(num_threads))
        return poses.reshape(*shape, *([] if is_single else [len(names)]), 4, 4)

    def spheres(self, states: State) -> Doubles:
        """[..., spheres, 4]: x, y, z and the radius, link by link. Held objects come last."""
        (flat,), shape = self._rows(states=states)
        spheres = self.assembly.compute_spheres(flat, thread_count(None))
        return spheres.reshape(*shape, *spheres.shape[1:])

    def is_valid(self, states: State, num_threads: int | None = None) -> Flags:
        """Whether each of [..., dims] states is within the limits, and touches nothing."""
        (flat,), shape = self._rows(states=states)
        return self.core.are_valid(flat, None, thread_count(num_threads)).reshape(shape)

    def edges_are_free(self, starts: State, ends: State, num_threads: int | None = None) -> Flags:
        """Whether every state on the straight way from each of [..., dims] starts is valid."""
        (first, last), shape = self._rows(starts=starts, ends=ends)
        return self.core.are_valid(first, last, thread_count(num_threads)).reshape(shape)

    def checked_path(self, path: ArrayLike) -> Doubles:
        if (states := finite("a path", path)).shape[1:] != (self.dims,):
            raise ValueError(f"a path must have shape [K, {self.dims}], not {states.shape}")
        return states

    def check_path(self, path: ArrayLike) -> bool:
        """Whether a [K, dims] path is valid all along. `edges_are_free` says where it is not."""
        states = self.checked_path(path)
        ends = np.concatenate([states[1:], states[-1:]])
        return bool(len(states) and self.core.are_valid(states, ends, 1).all())

    def contacts(self, state: State) -> list[tuple[str, str]]:
        """Each link or held object that touches something, with what it touches."""
        return self.assembly.find_contacts(self.state(state)[None])

    def inverse_kinematics(
        self,
        pose: PoseLike,
        near: State | None = None,
        count: int = GOALS,
        *,
        link: str | None = None,
        seed: int = 0,
    ) -> Doubles:
        """[0 to count, dims]: valid states that put the hand or a link at the pose, within 1e-4.

        Those nearest to the state `near` come first.
        """
        middle = np.array(
            [0 if math.isinf(a) else (a + b) / 2 for a, b in zip(self.low, self.high, strict=True)]
        )
        first = middle if near is None else self.state(near)
        count = whole_number("count", count, 1, 10_000)
        target = Pose.of(pose)
        link = target.link if isinstance(target, PoseRegion) else self._require_link(link)
        return solve_pose(self.assembly, target, link, first, count, checked_seed(seed))[0]

    def pose_of(self, name: str, state: State | None = None) -> Doubles:
        """An object's 4 x 4 pose in the scene's frame. One that is held needs the robot's state."""
        assembly = self.assembly
        if not assembly.scene.get_object(name).held:
            return assembly.poses[name].copy()
        if state is None:
            raise ValueError(f"{name} is held, so its pose depends on a state")
        return np.asarray(assembly.compute_link_poses(self.state(state)[None], [name], 1)[0, 0])

    def pick_up(self, name: str, state: State, link: str | None = None) -> None:
        """From now on the object moves with the hand or a link, as it lies in this state."""
        link = self._require_link(link)
        touch_links = tuple(self.robot.gripper_at(link))
        link_pose = self.forward_kinematics(self.state(state), link)
        with self.scene.lock:
            pose = np.linalg.inv(link_pose) @ self.pose_of(name, state)
            self.scene.change(name, pose=pose, transforms=(), link=link, touch_links=touch_links)

    def put_down(self, name: str, state: State) -> None:
        """Leaves the object where it is in this state."""
        with self.scene.lock:
            if not self.scene[name].held:
                raise ValueError(f"{name} is not held, so it cannot be put down")
            pose = self.pose_of(name, state)
            self.scene.change(name, pose=pose, transforms=(), link=None, touch_links=())

    def without_robot(self, points: ArrayLike, state: State, margin: float = 0.02) -> Doubles:
        """[points, 3]: those of a cloud that are not on the robot, or on what it holds.

        The cloud is in the scene's frame, and was seen in this state. Points within `margin` of the
        robot's spheres count as its own. Padding does not widen that margin.
        """
        cloud, assembly = cloud_points(points), self.assembly
        spheres = assembly.compute_spheres(self.state(state)[None], 1)[0]
        spheres[:, 3] += length("margin", margin)
        kept, columns = np.ones(len(cloud), np.bool_), cloud.T.copy()
        for link in assembly.links:
            own, spheres = np.split(spheres, [len(link.spheres)])
            if not len(own):
                continue
            centres, radii = own[:, :3], own[:, 3:]
            low, high = (centres - radii).min(axis=0), (centres + radii).max(axis=0)
            close = np.flatnonzero(((columns >= low[:, None]) & (columns <= high[:, None])).all(0))
            nearby = columns[:, close]
            for centre, radius in zip(centres, radii, strict=True):
                kept[close[((nearby - centre[:, None]) ** 2).sum(axis=0) <= radius**2]] = False
        return cloud[kept]


def _validate_fraction(name: str, value: float) -> float:
    if not 0 < (fraction := number(name, value)) <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {value}")
    return fraction
