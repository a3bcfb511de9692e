"""What one dog sees of one world."""

import numpy as np
from numpy.linalg import norm

from tests.reference.obstacles import cross, unit


def soft_best(sheep, scores, depth):
    weights = np.maximum(1 - (scores.max() - scores) / depth, 0) ** 2
    return weights @ sheep / weights.sum()


def survey(dogs, sheep, goal, d, mates):
    dog, centre = dogs[d], sheep.mean(0)
    axis = unit(centre - goal)
    angles = np.arctan2(axis[1], axis[0]) + np.arange(8) * np.pi / 4
    rim = [soft_best(sheep, sheep @ (np.cos(angle), np.sin(angle)), 14) for angle in angles]
    near = [soft_best(sheep, -norm(sheep - dog, axis=1), depth) for depth in (3, 12, 40)]
    others = sorted(np.delete(dogs, d, 0) - dog, key=norm)[:mates]
    offsets = [*(rim - centre), *(rim - dog), dog - centre, *(near - dog), *others]
    offsets += [np.zeros(2)] * (3 - len(others))

    def shrunk(value, size):
        return value / np.sqrt(1 + size / 10)

    vectors = [shrunk(np.array([axis @ each, cross(axis, each)]), norm(each)) for each in offsets]
    radii = norm(sheep - centre, axis=1)
    distance, spread, radius = (
        shrunk(x, x) for x in (norm(centre - goal), radii.mean(), radii.max())
    )
    pack = (np.delete(dogs, d, 0) - dog) @ np.array([axis, (-axis[1], axis[0])]).T
    vectors.append(np.mean(pack / np.add(abs(pack), (10, 1)), 0) if len(others) == 3 else (0, 0))
    return [*np.ravel(vectors), distance, len(others), spread, radius]


def dog_view(dogs, sheep, goal, d, view):
    rows = [(*(goal - dogs[d]), 1)]
    for animals, most in [(sheep, view.sheep), (np.delete(dogs, d, 0), view.dogs)]:
        offsets = sorted(animals - dogs[d], key=norm)[:most]
        seen = [(*offset, 1) for offset in offsets if norm(offset) <= view.radius]
        rows += seen + [(0, 0, 0)] * (most - len(seen))
    return rows
