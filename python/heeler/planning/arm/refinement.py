"""Covers links more tightly where they pass close to each other.

Real robots leave about a centimetre between such links. Spheres that stand out by as much would
touch there, and rule out motions that the robot can make.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from heeler._core import planning as native
from heeler.envs import Flags
from heeler.planning.arm.joints import Link
from heeler.planning.arm.poses import moved
from heeler.planning.arm.shapes import Shape, cover
from heeler.planning.worlds import Doubles

FINER = 4
OFTEN = 0.08  # of all states
STATES = 256


def refined(
    links: Sequence[Link],
    shapes: Sequence[Sequence[Shape]],
    world: native.ArmWorld,
    states: Doubles,
) -> tuple[Link, ...]:
    """`world` has the links alone, and `states` are random ones."""
    states = states[:STATES]
    poses = world.place(states, range(len(links)), 1)
    loose = [np.zeros(len(link.spheres), np.bool_) for link in links]
    for (a, b), count in world.count_contacts(states).items():
        if count < OFTEN * len(states) or not (excess := links[a].excess + links[b].excess):
            continue
        first, second = links[a].spheres, links[b].spheres
        doubtful = []  # the spheres that touch, in each state where the shapes may not
        for pose in np.linalg.inv(poses[:, a]) @ poses[:, b]:
            apart = first[:, None, :3] - moved(pose, second[:, :3])
            gaps = np.linalg.norm(apart, axis=2) - first[:, 3:] - second[:, 3]
            if -excess < gaps.min() < 0:
                doubtful.append(np.append(gaps.min(axis=1), gaps.min(axis=0)) < 0)
        if len(doubtful) >= OFTEN * len(states):
            touching = np.any(doubtful, axis=0)
            loose[a] |= touching[: len(first)]
            loose[b] |= touching[len(first) :]
    return tuple(map(_tightened, links, shapes, loose))


def _tightened(link: Link, shapes: Sequence[Shape], loose: Flags) -> Link:
    if not link.excess or not loose.any():
        return link
    size = np.linalg.norm(np.ptp(link.spheres[:, :3], axis=0)) + 2 * link.spheres[:, 3].max()
    kept = link.spheres[~loose]
    more, excess = cover(shapes, min(link.excess, max(link.excess / FINER, size / 150)), kept)
    spheres = np.unique(np.vstack([kept, more]), axis=0)  # a shape that is a sphere comes twice
    return dataclasses.replace(link, spheres=spheres, excess=max(excess, link.excess))
