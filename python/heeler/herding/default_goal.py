"""Decides whether a recording without a goal was played with the default goal."""

import numpy as np

from heeler.envs import Floats
from heeler.herding.config import HerdingConfig

MISSING_GOAL_ADVICE = (
    "restore it, or give the goal to load_demos(goal=) or heeler herd convert --goal"
)
RADIUS_TOLERANCE = 0.1  # for positions that were rounded when they were written


def is_herded(sheep: Floats) -> bool:
    """Returns whether the center of the sheep [T, N, 2] moves by more than the goal's radius."""
    distance = np.linalg.norm((sheep[-1] - sheep[0]).mean(axis=0))
    return bool(distance > HerdingConfig().typical("goal_radius"))


def matches_goal(dogs: Floats, sheep: Floats, goal: Floats) -> bool:
    """Returns whether the dogs [T, D, 2] start, or the sheep [T, N, 2] end, in the goal's disc.

    By default dogs start in that disc, and a won episode ends with the flock in it.
    """
    centers = np.array([dogs[0].mean(axis=0), sheep[-1].mean(axis=0)])
    return bool(
        np.linalg.norm(centers - goal, axis=1).min() <= HerdingConfig().typical("goal_radius")
    )


def ends_at_goal(sheep: Floats, goal: Floats) -> bool:
    """Returns whether the episode ends as soon as all sheep [T, N, 2] are in the goal's disc.

    The timing of that win distinguishes `goal` from a nearby goal, whose disc overlaps its own.
    """
    radius = HerdingConfig().typical("goal_radius")
    max_distances = np.linalg.norm(sheep - goal, axis=2).max(axis=1)
    is_won_earlier = (max_distances[:-1] < radius - RADIUS_TOLERANCE).any()
    return bool(max_distances[-1] <= radius + RADIUS_TOLERANCE and not is_won_earlier)


def infer_default_goal(dogs: Floats, sheep: Floats, source: str, needs_match: bool) -> Floats:
    """Returns the "game" preset's goal for an episode that does not record its own.

    Args:
        dogs: Positions [T, D, 2].
        sheep: Positions [T, N, 2].
        source: The missing file or array, for the error message.
        needs_match: Whether to reject an episode whose flock moves too little to indicate a goal.

    Returns:
        The goal [2].

    Raises:
        ValueError: If the positions do not fit that goal.
    """
    goal = np.array(HerdingConfig().goal_start[:2], np.float32)
    if is_herded(sheep):
        is_confirmed = ends_at_goal(sheep, goal)
    else:
        is_confirmed = not needs_match or matches_goal(dogs, sheep, goal)
    if not is_confirmed:
        raise ValueError(
            f"{source} is missing, and the positions do not confirm the default goal "
            f"{goal.tolist()}: {MISSING_GOAL_ADVICE}"
        )
    return goal
