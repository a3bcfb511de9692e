"""The geometry of a disc among square cells, by brute force. Everything is in cells."""

import itertools

import numpy as np

CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def squares_of(blocked):
    """The first corner of each blocked cell, and of a ring of cells round the map."""
    return np.argwhere(np.pad(blocked, 1, constant_values=True).T) - 1.0


def _cross(u, v):
    return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]


def _to_segment(points, a, b):
    along = np.clip((points - a) @ (b - a) / max((b - a) @ (b - a), 1e-300), 0, 1)
    return np.linalg.norm(points - a - along[..., None] * (b - a), axis=-1)


def edge_distance(blocked, a, b):
    """From a segment to the nearest blocked cell or the outside. It is 0 where they touch."""
    a, b, squares = np.asarray(a, float), np.asarray(b, float), squares_of(blocked)
    if (np.minimum(a, b) <= 0).any() or (np.maximum(a, b) >= blocked.shape[::-1]).any():
        return 0.0
    corners = squares[:, None] + CORNERS
    sides = _cross(b - a, corners - a)
    boxes_meet = ((np.minimum(a, b) <= squares + 1) & (np.maximum(a, b) >= squares)).all(axis=1)
    if (boxes_meet & (sides.min(axis=1) <= 0) & (sides.max(axis=1) >= 0)).any():
        return 0.0
    ends = [np.linalg.norm(p - np.clip(p, squares, squares + 1), axis=1).min() for p in (a, b)]
    return min(*ends, _to_segment(corners, a, b).min())


def path_distance(blocked, path):
    return min(edge_distance(blocked, a, b) for a, b in itertools.pairwise(path))


def connected(blocked, radius, start, goal):
    """Two free points are apart just if a loop of walls, with no gap wider than the robot, has one
    of them inside: that is, if it crosses the line between them an odd number of times."""
    squares = squares_of(blocked)
    start, goal = np.asarray(start), np.asarray(goal)

    def crosses(p, q):
        straddles = (_cross(goal - start, p - start) > 0) != (_cross(goal - start, q - start) > 0)
        return straddles & ((_cross(q - p, start - p) > 0) != (_cross(q - p, goal - p) > 0))

    first, second = squares[:, None], squares[None]
    near_first = np.clip(second + 0.5, first, first + 1)
    near_second = np.clip(near_first, second, second + 1)
    closed = np.linalg.norm(near_first - near_second, axis=-1) <= 2 * radius
    way = [first + 0.5, near_first, near_second, second + 0.5]
    odd = sum(crosses(p, q).astype(int) for p, q in itertools.pairwise(way)) % 2

    parity = np.full(len(squares), -1)
    for seed in range(len(squares)):
        waiting = [seed] if parity[seed] < 0 else []
        parity[waiting] = 0
        while waiting:
            here = waiting.pop()
            new = np.flatnonzero(closed[here] & (parity < 0))
            parity[new] = parity[here] ^ odd[here, new]
            waiting += list(new)
    return not (closed & (parity[:, None] ^ parity[None] != odd)).any()


def octile_distance(blocked, start, goal):
    """MovingAI's optimum between two (column, row): eight moves, and no cutting of corners."""
    free = np.pad(~blocked, 1)
    best = np.full(free.shape, np.inf)
    best[start[1] + 1, start[0] + 1] = 0
    while True:
        before = best.copy()
        for dy, dx in itertools.product((-1, 0, 1), repeat=2):
            allowed = free & np.roll(free, dy, 0) & np.roll(free, dx, 1)
            offer = np.roll(best, (dy, dx), (0, 1)) + np.hypot(dx, dy)
            best = np.where(allowed, np.minimum(best, offer), best)
        if (best == before).all():
            return best[goal[1] + 1, goal[0] + 1]
