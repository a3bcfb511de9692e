"""The scripted shepherds' action for one dog of one world, in float64."""

import numpy as np
from numpy.linalg import norm

from tests.reference.obstacles import cross, unit
from tests.reference.senses import soft_best


def capped(vector):
    return vector / max(norm(vector), 1)


def strombom(dogs, d, sheep, goal, wobble, config):
    ra, count, centre = config.repulsion_radius, len(sheep), sheep.mean(0)
    if norm(sheep - dogs[d], axis=1).min() < 3 * ra:
        return np.zeros(2)
    straggler = sheep[norm(sheep - centre, axis=1).argmax()]
    if norm(straggler - centre) <= ra * count ** (2 / 3):
        post = centre + unit(centre - goal) * ra * np.sqrt(count)
    else:
        post = straggler + unit(straggler - centre) * ra
    return unit(unit(post - dogs[d]) + wobble)


def lane_of(dogs, d, centre, axis, reach):
    """None for a dog that works alone."""
    votes = [
        np.sign(cross(axis, dogs[d] - mate))
        for mate in np.delete(dogs, d, 0)
        if abs(axis @ (mate - dogs[d])) < 1.15 * reach
        and abs(norm(mate - centre) - norm(dogs[d] - centre)) < 1.15 * reach
    ]
    return np.mean(votes) if votes else None


def expert(dogs, d, sheep, goal, wobble, side, config):
    dog, centre, reach = dogs[d], sheep.mean(0), min(config.alarm_radius, 20)
    outwards, radii = unit(dog - centre), norm(sheep - centre, axis=1)
    axis = unit(centre - goal)
    across, in_front = np.array([-axis[1], axis[0]]), max(-outwards @ axis, 0)
    to_goal, to_dog = norm(sheep - goal, axis=1), norm(sheep - dog, axis=1)

    if (lane := lane_of(dogs, d, centre, axis, reach)) is None:
        leaning = side * in_front
        priority = (
            radii + 0.42 * to_goal - 0.82 * to_dog + leaning * cross(outwards, sheep - centre)
        )
        target = soft_best(sheep, priority, 1.15 * reach)
        post = target + 0.38 * reach * unit(unit(target - goal) + 0.8 * (target - centre) / reach)
        orbit, cosine = 0.96 * reach + 0.25 * radii.mean(), 0.3
    else:
        flank = in_front * np.sign(lane or across @ outwards)
        leaning, favoured = -flank, (0.3 * lane + 3.8 * flank) * across - 3.9 * in_front * axis
        priority = radii + 4.4 * to_goal - 1.5 * to_dog + sheep @ favoured
        target = soft_best(sheep, priority, 3.4 * reach)
        post = target + 0.47 * reach * unit(unit(target - goal) + 1.75 * lane * across)
        orbit, cosine = 1.35 * reach + 0.55 * radii.mean(), 0.2
    straight = capped((post - dog) / config.dog_speed)

    distance = norm(dog - centre)
    sine, to_post = min(orbit / distance, 1), unit(post - centre)
    tangent = np.array([-outwards[1], outwards[0]]) * np.sign(cross(outwards, to_post) + leaning)
    radial = 0.6 * max(1 - distance / orbit, 0) - np.sqrt(1 - sine**2)
    around = unit(sine * tangent + radial * outwards)
    share = np.clip((cosine - outwards @ to_post) / 0.2, 0, 1)
    return capped((1 - share) * straight + share * around + wobble)
