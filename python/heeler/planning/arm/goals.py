"""Converts an arm's goals to states: poses, and the regions that MoveIt's constraints define."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heeler.envs import Flags
from heeler.planning.arm.assembly import Assembly
from heeler.planning.arm.frames import IDENTITY
from heeler.planning.arm.poses import ORIGIN, Pose
from heeler.planning.worlds import Doubles

GOALS = 4  # states for each goal
POSE_TOLERANCE = 1e-4  # in meters and radians, of a link from an exact pose
JOINT_SAMPLE_COUNT, ORIENTATION_SAMPLE_COUNT = 4096, 32
MIN_SAMPLED_TOLERANCE = 0.1  # radians
# The fractions of a goal's tolerances that are tried in turn, until one has a valid state.
TOLERANCE_FRACTIONS = (0.0, 0.25, 0.6, 0.98)


@dataclass(frozen=True, eq=False)
class JointRegion:
    """A goal that is a box in joint space. Its arrays have shape [dims]."""

    center: Doubles
    low: Doubles
    high: Doubles

    def sample_states(self, assembly: Assembly, start: Doubles, seed: int) -> tuple[Doubles, str]:
        """Returns valid [count, dims] states in the box, and the reason if there are none."""
        rng = np.random.default_rng(seed)
        offsets = rng.uniform(self.low, self.high, (JOINT_SAMPLE_COUNT, len(start))) - self.center
        fractions = np.minimum(np.linspace(0, 2, JOINT_SAMPLE_COUNT), 1)[:, None]
        states = self.center + fractions * offsets
        states = states[assembly.core.are_valid(states, None, 1)]
        if not len(states):
            contacts = assembly.find_contacts(self.center[None])
            cause = ", ".join(map(" touches ".join, contacts)) or "a joint is past its limits"
            return states, f"no state within the goal's tolerances is valid: at its center, {cause}"
        # Those near the start are on its side of an obstacle that divides the box.
        nearest = np.argsort(np.linalg.norm(states - start, axis=1))[0]
        return np.vstack([states[: GOALS - 1], states[nearest]]), ""


class Frame(NamedTuple):
    """A 4 x 4 pose relative to a link or an attached object, or to the scene if `link` is None."""

    link: str | None
    pose: Doubles

    def compose(self, pose: Doubles) -> "Frame":
        return Frame(self.link, self.pose @ pose)


class Volume(NamedTuple):
    """All points within `radius` of a box. For a cylinder, `radius` applies along x and y only."""

    frame: Frame
    half_extents: Doubles
    radius: float = 0.0
    is_cylinder: bool = False


class OrientationBounds(NamedTuple):
    """A target orientation, and the rotation about each axis by which a link may deviate."""

    frame: Frame
    """The frame in which `rotation` is given."""
    rotation: Doubles
    """4 x 4, without a translation."""
    tolerances: Doubles
    """[3] radians"""
    uses_euler_angles: bool
    """Whether they bound intrinsic XYZ angles, or else a rotation vector in `frame`."""

    def sample_rotation(self, rng: np.random.Generator) -> Doubles:
        """Returns a random 4 x 4 orientation in `frame` that is within the tolerances."""
        largest = (np.pi, np.pi / 2 if self.uses_euler_angles else np.pi, np.pi)
        angles = rng.uniform(-0.95, 0.95, 3) * np.minimum(self.tolerances, largest)
        if self.uses_euler_angles:  # the inverse of extrinsic XYZ by the opposite angles
            return np.asarray(self.rotation @ Pose.from_rpy(ORIGIN, -angles).matrix.T)
        half_angle = np.linalg.norm(angles) / 2
        quaternion = np.append(angles * np.sinc(half_angle / np.pi) / 2, np.cos(half_angle))
        return Pose(ORIGIN, quaternion).matrix @ self.rotation

    def contains(self, rotations: Doubles) -> Flags:
        """Whether each of [count, 3, 3] orientations in `frame` is within the tolerances."""
        target = self.rotation[:3, :3]
        if self.uses_euler_angles:
            r = np.moveaxis(target.T @ rotations, 0, -1)
            pitch = np.arctan2(r[0, 2], np.hypot(r[0, 0], r[0, 1]))
            errors = np.stack([np.arctan2(r[1, 2], r[2, 2]), pitch, np.arctan2(r[0, 1], r[0, 0])])
        else:
            r = np.moveaxis(rotations @ target.T, 0, -1)
            axes = np.stack([r[2, 1] - r[1, 2], r[0, 2] - r[2, 0], r[1, 0] - r[0, 1]])
            norms = np.linalg.norm(axes, axis=0)
            errors = axes * np.arctan2(norms, np.trace(r) - 1) / np.maximum(norms, 1e-12)
        return np.asarray((np.abs(errors.T) <= np.maximum(self.tolerances, POSE_TOLERANCE)).all(1))


class PoseRegion(Pose):
    """A request's goal for one link. As a `Pose`, it is the goal's center at the request's start.

    Args:
        center: That pose.
        tool: The point and the axes on the robot that the constraints apply to.
        volumes: The tool's origin must be in one of them.
        orientation: The bounds on the tool's orientation, if there are any.
    """

    def __init__(
        self,
        center: Pose,
        tool: Frame,
        volumes: Sequence[Volume],
        orientation: OrientationBounds | None,
    ) -> None:
        assert tool.link is not None
        self.matrix, self.oriented = center.matrix, center.oriented
        self.link, self.tool, self.volumes, self.orientation = tool.link, tool, volumes, orientation


def solve_pose(
    assembly: Assembly, pose: Pose, link: str, near: Doubles, count: int, seed: int
) -> tuple[Doubles, str]:
    """Solves inverse kinematics.

    Args:
        assembly: The robot and its scene.
        pose: A pose in the scene's frame, or a `PoseRegion`.
        link: The link that an exact pose is for.
        near: A [dims] state. The solutions nearest to it come first.
        count: The largest number of solutions, for each volume of a region.
        seed: Seeds the initial guesses.

    Returns:
        Valid [solutions, dims] states, and the reason if there are none.
    """
    if not isinstance(pose, PoseRegion):
        tool = _convert_frame(assembly, Frame(link, IDENTITY))
        target = _convert_frame(assembly, Frame(None, pose.matrix))[1]
        tolerance = POSE_TOLERANCE / 2
        return assembly.core.reach(
            tool, target, pose.oriented, tolerance, tolerance, near, count, seed
        )
    for attempt in _list_attempts(pose.orientation, seed):
        results = [
            _solve_volume(assembly, pose, volume, attempt, near, count, seed)
            for volume in pose.volumes
        ]
        if len(states := np.concatenate([states for states, _ in results])):
            break
    return states, results[0][1] or "no solution is within the orientation's tolerances"


class _Attempt(NamedTuple):
    """A target orientation, and the fractions of the tolerances that the solver may use."""

    rotation: Doubles
    position_fraction: float
    angle_fraction: float


def _list_attempts(bounds: OrientationBounds | None, seed: int) -> Iterator[_Attempt]:
    """Yields attempts from the goal's center outwards, and then random orientations."""
    for fraction in TOLERANCE_FRACTIONS:
        yield _Attempt(IDENTITY if bounds is None else bounds.rotation, fraction, fraction)
    # The solver's bounds differ from Euler angles' where two tolerances are wide.
    if bounds is not None and bounds.tolerances.max() > MIN_SAMPLED_TOLERANCE:
        rng = np.random.default_rng(seed)
        for _ in range(ORIENTATION_SAMPLE_COUNT):
            yield _Attempt(bounds.sample_rotation(rng), TOLERANCE_FRACTIONS[-1], 0.01)


def _convert_frame(assembly: Assembly, frame: Frame) -> tuple[int, Doubles]:
    """Returns a link's index, and the frame's pose relative to that link."""
    if frame.link is None:
        return 0, np.linalg.inv(assembly.scene.base) @ frame.pose
    return assembly.get_link_index(frame.link), frame.pose


def _solve_volume(
    assembly: Assembly,
    goal: PoseRegion,
    volume: Volume,
    attempt: _Attempt,
    near: Doubles,
    count: int,
    seed: int,
) -> tuple[Doubles, str]:
    """Solves for one volume of a region."""
    bounds, tolerance = goal.orientation, POSE_TOLERANCE / 2
    axes, angles = volume.frame, np.zeros(3)
    target, fraction, angle_fraction = attempt
    if bounds is not None:
        axes = bounds.frame
        angles = np.clip(bounds.tolerances - tolerance, 0, np.pi) * angle_fraction
        if bounds.uses_euler_angles:  # they are measured about the target's own axes
            axes, target = axes.compose(target), IDENTITY
    tool = _convert_frame(assembly, goal.tool)
    region = (
        _convert_frame(assembly, volume.frame),
        np.maximum(volume.half_extents - tolerance, 0) * fraction,
        max(volume.radius - tolerance, 0) * fraction,
        volume.is_cylinder,
        _convert_frame(assembly, axes),
        angles,
    )
    # The solver's bounds only approximate MoveIt's, so some of its solutions are dropped below.
    solution_count = min(4 * count, 10_000) if angles.any() else count
    states, reason = assembly.core.reach(
        tool, target, bounds is not None, tolerance, tolerance, near, solution_count, seed, region
    )
    if bounds is not None and angles.any():
        reference = _convert_frame(assembly, bounds.frame)
        poses = assembly.core.place(states, [reference[0], tool[0]], 1)
        relative = np.linalg.inv(poses[:, 0] @ reference[1]) @ poses[:, 1] @ tool[1]
        states = states[bounds.contains(relative[:, :3, :3])]
    return states[:count], reason
