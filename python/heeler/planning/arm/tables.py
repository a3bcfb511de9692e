"""Cluttered tables round the shipped arm, and problems on them."""

import functools

import numpy as np

from heeler.envs import checked_seed, whole_number
from heeler.planning.arm.poses import Pose
from heeler.planning.arm.problems import worth_planning
from heeler.planning.arm.robot import Robot, load_robot
from heeler.planning.arm.scene import Scene
from heeler.planning.arm.world import ArmWorld
from heeler.planning.worlds import Doubles, Problem

CANS, CAN_RADIUS, CAN_HEIGHT = 6, 0.03, 0.12
PER_SCENE, MOST_SCENES = 4, 500


def table_scene(seed: int = 0, clutter: int = 14) -> Scene:
    """A table whose top is z = 0, for an arm at the origin with a reach of about 0.9 m.

    It has two low shelves, `can0` to `can5`, and up to `clutter` boxes, jars and balls.
    """
    rng, scene = np.random.default_rng(checked_seed(seed)), Scene()
    clutter = whole_number("clutter", clutter, 0, 100)
    scene.add_box("table", (1.5, 2.0, 0.04), (0.25, 0, -0.02))
    taken: list[tuple[Doubles, float]] = []  # circles on the table

    def spot(bearing: float, out: float, aside: float = 0) -> Doubles:
        cos, sin = np.cos(bearing), np.sin(bearing)
        return np.array([out * cos - aside * sin, out * sin + aside * cos])

    def free_spot(radius: float, near: float, far: float) -> Doubles | None:
        for _ in range(200):
            place = spot(rng.uniform(-1.9, 1.9), rng.uniform(near, far))
            if all(np.hypot(*(place - other)) > radius + size for other, size in taken):
                taken.append((place, radius))
                return place
        return None

    cans = []
    for index, bearing in enumerate(rng.uniform([-1.4, 0.55], [-0.55, 1.4])):
        out, width, height = rng.uniform([0.66, 0.34, 0.16], [0.74, 0.42, 0.2])
        boards = {"top": ((0.3, width, 0.02), 0, height + 0.01)}
        for name, side in (("left", 1), ("right", -1)):
            boards[name] = (0.3, 0.02, height), side * (width / 2 - 0.01), height / 2
            taken += [(spot(bearing, out + by, side * width / 2), 0.06) for by in (-0.1, 0, 0.1)]
        for name, (size, aside, z) in boards.items():
            pose = Pose.from_rpy((*spot(bearing, out, aside), z), (0, 0, bearing))
            scene.add_box(f"shelf{index}_{name}", size, pose)
        for side in (1, -1):
            cans.append(
                spot(bearing, out + rng.uniform(-0.03, 0.08), side * rng.uniform(0.06, 0.09))
            )
        taken += [(spot(bearing, out), width / 2), (spot(bearing, out - 0.27), 0.12)]
    while len(cans) < CANS:
        cans.append(
            place
            if (place := free_spot(0.08, 0.4, 0.8)) is not None
            else spot(3, 0.3 + len(cans) / 50)
        )
    for index, place in enumerate(cans):
        scene.add_cylinder(f"can{index}", CAN_RADIUS, CAN_HEIGHT, (*place, CAN_HEIGHT / 2))

    for index in range(clutter):
        kind, radius, height = rng.random(), rng.uniform(0.03, 0.08), rng.uniform(0.15, 0.55)
        if (place := free_spot(radius, 0.4, 0.9)) is None:
            continue
        if kind < 0.5:
            corner, yaw = rng.uniform(0.4, 1.2), rng.uniform(0, np.pi)
            size = (2 * radius * np.cos(corner), 2 * radius * np.sin(corner), height)
            scene.add_box(f"box{index}", size, Pose.from_rpy((*place, height / 2), (0, 0, yaw)))
        elif kind < 0.85:
            scene.add_cylinder(f"jar{index}", radius, height, (*place, height / 2))
        else:
            scene.add_sphere(f"ball{index}", radius, (*place, radius))
    return scene


def _grasp(world: ArmWorld, can: int, rng: np.random.Generator) -> Doubles | None:
    """A state with a finger on each side of the can, and the elbow up."""
    x, y, z = world.pose_of(f"can{can}")[:3, 3]
    for _ in range(4):
        tilt, swing = rng.uniform([0, -0.4], [0.5 if can < 4 else 1.5, 0.4])
        pose = Pose.from_rpy((x, y, z + 0.03), (0, np.pi / 2 + tilt, np.arctan2(y, x) + swing))
        near = world.state({"turn": np.arctan2(y, x)}, world.state("home"))
        for state in world.inverse_kinematics(pose, near, 1, seed=int(rng.integers(2**63))):
            if state[1] > 0 and abs(state[2]) < 1:  # it leans forwards, and is not twisted
                return np.asarray(state)
    return None


@functools.cache
def _heron() -> Robot:
    return load_robot()


def table_problems(count: int, rng: np.random.Generator, training: bool) -> list[Problem]:
    """From a grasp of one can to a grasp of another, where a path exists and is not straight."""
    problems: list[Problem] = []
    while len(problems) < count:
        world = ArmWorld(_heron(), table_scene(int(rng.integers(2**63))))
        grasps = [each for can in range(CANS) if (each := _grasp(world, can, rng)) is not None]
        pairs = [(a, b) for a in grasps for b in grasps if a is not b]
        chosen = rng.permutation(len(pairs))[: max(PER_SCENE, count // MOST_SCENES)]
        problems += worth_planning(Problem(world, *pairs[index]) for index in chosen)
    return problems[:count]
