"""Gives a path its times."""

import itertools
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from heeler.planning.arm.speed_profile import SpeedProfile, compute_profile
from heeler.planning.arm.world import ArmWorld
from heeler.planning.worlds import Doubles
from heeler.reports import write_csv
from heeler.runs import PathLike
from heeler.settings import Settings

MAX_ROWS = 5_000_000
DEFAULT_VELOCITY = 1.0  # radians or meters per second, for a joint without a velocity limit
DEFAULT_RAMP = 0.25  # seconds, for a joint without an acceleration limit
# A link's speed is sampled at this total rotation of its joints, in radians. The margin covers a
# peak between two samples.
SPEED_SAMPLE_ANGLE, SPEED_SAMPLE_MARGIN = 0.01, 1.001


class Timing(Settings):
    """An arm's trajectory"""

    speed: float = Field(default=1.0, gt=0, le=1)
    """The fraction of the velocity limits to use. It multiplies the world's or request's own."""
    ramp: float | None = Field(default=None, ge=0)
    """The least seconds from rest to that speed. By default 0.25 for a joint without an
    acceleration limit."""
    rate: float = Field(default=100.0, gt=0, le=100_000)
    """Rows a second."""


class Trajectory(NamedTuple):
    """A path with its timing, as `time_path` makes it."""

    joints: tuple[str, ...]
    times: Doubles
    """[T] seconds, evenly spaced from 0."""
    positions: Doubles
    """[T, dims]"""
    velocities: Doubles
    """[T, dims]"""

    def save(self, path: PathLike) -> None:
        """As CSV: the time, and each joint's position under its name."""
        rows = np.column_stack([self.times, self.positions])
        write_csv(Path(path), ["time", *self.joints], (row.tolist() for row in rows))


def _compute_joint_limits(world: ArmWorld, timing: Timing) -> Doubles:
    """Returns [3, dims] velocity, acceleration and jerk limits, with those of mimic joints."""
    limits = {name: [math.inf] * 3 for name in world.joints}
    for joint in world.robot.all_joints.values():
        if joint.gear and (leader := joint.leader or joint.name) in limits:
            default = math.inf if joint.leader else DEFAULT_VELOCITY
            velocity = (joint.velocity or default) * world.speed * timing.speed
            ramp = timing.ramp
            if ramp is None:
                ramp = 0 if joint.acceleration else DEFAULT_RAMP
            acceleration = min(
                joint.acceleration or math.inf, velocity / ramp if ramp else math.inf
            )
            own = (velocity, acceleration * world.acceleration_scale, joint.jerk or math.inf)
            pairs = zip(limits[leader], own, strict=True)
            limits[leader] = [min(previous, limit / abs(joint.gear)) for previous, limit in pairs]
    return np.array(list(limits.values())).T


def _compute_peak_link_speed(world: ArmWorld, link: str, start: Doubles, end: Doubles) -> float:
    """Bounds the speed of a link's origin, in m/s, on an edge that takes one second."""
    assembly, rates = world.assembly, dict(zip(world.joints, end - start, strict=True))
    chain, index = [], assembly.get_link_index(link)
    while index > 0:
        member = assembly.links[index]
        if rate := member.joint.gear * rates.get(member.joint.leader or member.joint.name, 0):
            chain.append((member, rate))
        index = member.parent
    rotation = sum(abs(rate) for member, rate in chain if member.joint.kind != "prismatic")
    states = np.linspace(start, end, min(math.ceil(rotation / SPEED_SAMPLE_ANGLE) + 2, 100_000))
    poses = assembly.compute_link_poses(states, [link, *(member.name for member, _ in chain)], 1)
    velocities = np.zeros((len(states), 3))
    for frames, (member, rate) in zip(poses.swapaxes(0, 1)[1:], chain, strict=True):
        axes, offsets = frames[:, :3, :3] @ member.joint.axis, (poses[:, 0] - frames)[:, :3, 3]
        velocities += rate * (axes if member.joint.kind == "prismatic" else np.cross(axes, offsets))
    return float(np.linalg.norm(velocities, axis=1).max()) * SPEED_SAMPLE_MARGIN


def time_path(world: ArmWorld, path: ArrayLike, **timing: Any) -> Trajectory:
    """Times a path within the limits of the robot and the world. It stops at each bend.

    Args:
        world: The world, with its scaling factors and Cartesian speed limit.
        path: [K, dims] states. The trajectory follows the edges between them exactly.
        **timing: The fields of `Timing`.

    Returns:
        The trajectory, which has a row at each bend.

    Raises:
        ValueError: The path is empty, passes a joint's limits or collides.
    """
    options, states, assembly = Timing(**timing), world.checked_path(path), world.assembly
    if len(past := np.argwhere((states < world.low - 1e-5) | (states > world.high + 1e-5))):
        raise ValueError(f"the path takes {world.joints[past[0, 1]]} past its limits")
    trajectory = sample_trajectory(world, states, options)
    ends = np.concatenate([states[1:], states[-1:]])
    if not (is_free := assembly.core.are_valid(states, ends, 1)).all():
        index = int(is_free.argmin())
        contacts = assembly.find_contacts(np.linspace(states[index], ends[index], 4096))
        cause = "".join(f": {a} touches {b}" for a, b in contacts[:1])
        raise ValueError(f"the path collides on the edge from state {index}{cause}")
    return trajectory


def sample_trajectory(world: ArmWorld, path: ArrayLike, timing: Timing) -> Trajectory:
    """Times a [K, dims] path as `time_path` does, without checking that it is valid."""
    states, limits = _bends(world.checked_path(path)), _compute_joint_limits(world, timing)
    edges = states[1:] - states[:-1]
    velocity_times, *others = (np.abs(edges) / limits[:, None]).max(axis=2)
    for link, limit in world.cartesian_speed_limits.items():
        speeds = [_compute_peak_link_speed(world, link, *e) for e in itertools.pairwise(states)]
        velocity_times = np.maximum(velocity_times, np.divide(speeds, limit))
    profiles = compute_profile(velocity_times, *others)
    # Each edge is slowed down to last a whole number of rows.
    counts = np.maximum(np.ceil(profiles.duration * timing.rate * (1 - 1e-12)), 1)
    if not counts.sum() < MAX_ROWS:
        raise ValueError(f"the trajectory is over the limit of {MAX_ROWS:,} rows")
    last_rows = np.cumsum(counts, dtype=np.intp)
    row_edges = np.repeat(np.arange(len(edges)), counts.astype(np.intp))
    row_steps = np.arange(1, len(row_edges) + 1) - (last_rows - counts)[row_edges]
    time_steps = (profiles.duration / counts)[row_edges]
    row_profiles = SpeedProfile(*(field[row_edges] for field in profiles))
    fractions, rates = row_profiles.evaluate(row_steps * time_steps)

    positions, velocities = np.zeros((2, len(row_edges) + 1, world.dims))
    positions[1:] = states[row_edges] + fractions[:, None] * edges[row_edges]
    velocities[1:] = (rates * time_steps * timing.rate)[:, None] * edges[row_edges]
    positions[0], positions[last_rows], velocities[last_rows] = states[0], states[1:], 0
    return Trajectory(world.joints, np.arange(len(positions)) / timing.rate, positions, velocities)


def _bends(states: Doubles) -> Doubles:
    """Without the states that repeat, or that the path goes straight through."""
    if not len(states):
        raise ValueError("the path is empty, as that of a plan that was not solved")
    states = states[np.append(True, np.diff(states, axis=0).any(axis=1))]
    edges = np.diff(states, axis=0)
    edges /= np.abs(edges).max(axis=1, keepdims=True)
    turns = np.abs(np.diff(edges, axis=0)).max(axis=1) > 1e-9
    return np.asarray(np.delete(states, np.flatnonzero(~turns) + 1, axis=0))
