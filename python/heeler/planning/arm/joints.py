"""A robot's joints and links, and the limits that mimic joints put on their leaders."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from heeler.planning.worlds import Doubles

# A position limit of this magnitude, in radians or meters, stands for no limit.
UNBOUNDED_THRESHOLD = 1000.0
# The range of a prismatic joint without limits, in meters. The collision margin grows with it.
MAX_PRISMATIC_TRAVEL = 100.0


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    kind: str
    origin: Doubles = field(default_factory=lambda: np.eye(4))
    axis: Doubles = field(default_factory=lambda: np.eye(3)[0])
    low: float = -math.inf
    high: float = math.inf
    velocity: float | None = None
    acceleration: float | None = None
    jerk: float | None = None
    leader: str | None = None
    """With one, this joint's value is that joint's times `gear`, plus `offset`."""
    gear: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    parent: int
    """The parent's index among the links, or -1 at the base."""
    joint: Joint
    spheres: Doubles
    """[spheres, 4] in the link's frame: x, y, z and the radius."""
    excess: float
    """The most that the spheres stand out of the link's collision geometry."""


def compute_position_limits(joint: Joint, followers: Iterable[Joint]) -> tuple[float, float]:
    """Computes the range in which a joint and all its mimic joints are within their limits.

    Args:
        joint: The leader.
        followers: The joints that mimic it.

    Returns:
        The lower and upper limit: both finite, or both infinite for a continuous joint.

    Raises:
        ValueError: A mimic joint is outside its limits at every value of the leader.
    """
    low, high, is_periodic = joint.low, joint.high, joint.kind != "prismatic"
    for follower in followers:
        is_periodic &= follower.kind != "prismatic" and not follower.gear % 1
        if not follower.gear or follower.low == follower.high:
            continue
        ends = sorted((x - follower.offset) / follower.gear for x in (follower.low, follower.high))
        overlap = min(high, ends[1]) - max(low, ends[0])
        if overlap < -1e-6:
            raise ValueError(
                f"joint {follower.name} mimics {joint.name}, and is outside its own limits "
                f"[{follower.low}, {follower.high}] for every {joint.name} in [{low}, {high}]"
            )
        # Limits that leave no travel are placeholders or have the wrong sign, as in many grippers.
        if overlap > 1e-6:
            low, high = max(low, ends[0]), min(high, ends[1])
    has_low, has_high = low > -UNBOUNDED_THRESHOLD, high < UNBOUNDED_THRESHOLD
    if joint.kind != "prismatic" and not (has_low or has_high):
        return (-math.inf, math.inf) if is_periodic else (-2 * math.pi, 2 * math.pi)
    travel = MAX_PRISMATIC_TRAVEL if joint.kind == "prismatic" else UNBOUNDED_THRESHOLD
    if low >= UNBOUNDED_THRESHOLD or high <= -UNBOUNDED_THRESHOLD:
        raise ValueError(
            f"joint {joint.name} has the limits [{low}, {high}], which must include a value "
            f"within {UNBOUNDED_THRESHOLD:g} of zero"
        )
    return (
        low + 0.0 if has_low else min(high, 0) - travel,
        high + 0.0 if has_high else max(low, 0) + travel,
    )
