"""Each function for arms at a small and a large size."""

import functools

import numpy as np
import pytest
import trimesh
import yaml

from heeler import planning

sized = pytest.mark.parametrize
SEED = 2027
ROBOT = planning.load_robot()
WORLD, START, GOAL, _ = planning.make_problems("table", 1, SEED)[0]


def write_chain(folder, links):
    """Each link is a mesh of 1,280 triangles."""
    ball = trimesh.creation.icosphere(3).apply_scale([0.04, 0.03, 0.1])
    ball.apply_translation([0, 0, 0.1]).export(folder / "link.stl")
    shape = '<collision><geometry><mesh filename="link.stl"/></geometry></collision>'
    parts = [f'<link name="l{n}">{shape}</link>' for n in range(links)]
    parts += [
        f'<joint name="j{n}" type="revolute"><parent link="l{n - 1}"/><child link="l{n}"/>'
        f'<origin xyz="0 0 0.21"/><axis xyz="{n % 2} {1 - n % 2} 0"/>'
        '<limit lower="-1" upper="1" velocity="1"/></joint>'
        for n in range(1, links)
    ]
    (folder / "chain.urdf").write_text(f'<robot name="chain">{"".join(parts)}</robot>')
    return folder / "chain.urdf"


def write_task(folder, objects, ending=""):
    places = np.random.default_rng(SEED).uniform(1, 3, (objects, 3)).tolist()
    boxes = [
        {
            "id": f"box{number}",
            "primitives": [{"type": "box", "dimensions": [0.1, 0.1, 0.1]}],
            "primitive_poses": [{"position": place, "orientation": [0, 0, 0, 1]}],
        }
        for number, place in enumerate(places)
    ]
    request = {
        "group_name": "arm",
        "start_state": {"joint_state": {"name": list(WORLD.joints), "position": [0.0] * 7}},
        "goal_constraints": [{"joint_constraints": [{"joint_name": "turn", "position": -2}]}],
    }
    scene = {"world": {"collision_objects": boxes}}
    (folder / f"scene{ending}.yaml").write_text(yaml.safe_dump(scene))
    (folder / f"request{ending}.yaml").write_text(yaml.safe_dump(request))


@sized("links", [3, 16])
@sized("work", ["load_robot", "spherize"])
def test_a_robot_of_meshes(timed, tmp_path, folders, work, links):
    path = write_chain(tmp_path, links)
    timed(
        lambda: (
            planning.spherize(path, next(folders))
            if work == "spherize"
            else planning.load_robot(path)
        )
    )


@sized("objects", [1, 2000])
def test_load_scene(timed, tmp_path, objects):
    write_task(tmp_path, objects)
    timed(lambda: planning.load_scene(tmp_path / "scene.yaml"))


@sized("count", [1, 100])
def test_load_requests(timed, tmp_path, count):
    for number in range(count):
        write_task(tmp_path, 20, number)
    timed(lambda: planning.load_requests(tmp_path, ROBOT))


@sized("points", [1000, 1_000_000])
@sized("work", ["without_robot", "add_cloud"])
def test_clouds(timed, work, points):
    cloud = np.random.default_rng(SEED).uniform(-1, 1, (points, 3))

    def add():
        (world := planning.ArmWorld(ROBOT)).scene.add_cloud("seen", cloud)
        return world.core

    timed(add if work == "add_cloud" else lambda: WORLD.without_robot(cloud, START))


@sized("subdivisions", [1, 7])
def test_add_mesh(timed, tmp_path, subdivisions):
    trimesh.creation.icosphere(subdivisions, 0.2).export(path := tmp_path / "ball.stl")

    def add():
        (world := planning.ArmWorld(ROBOT)).scene.add_mesh("ball", path, (0.6, 0, 0))
        return world.core

    timed(add)


@sized("clutter", [0, 100])
@sized("work", ["table_scene", "contacts", "inverse_kinematics", "pick_up"])
def test_a_scene(timed, work, clutter):
    world = planning.ArmWorld(ROBOT, planning.table_scene(SEED, clutter))

    def pick_up():
        (holding := world.copy()).pick_up("can0", START)
        return holding.core

    calls = {
        "table_scene": lambda: planning.table_scene(SEED, clutter),
        "contacts": lambda: world.contacts(GOAL),
        "inverse_kinematics": lambda: world.inverse_kinematics(WORLD.forward_kinematics(START)),
        "pick_up": pick_up,
    }
    timed(calls[work])


@sized("states", [2, 1000])
@sized("work", ["time_path", "check_path"])
def test_a_path(timed, work, states):
    path = START + np.random.default_rng(SEED).uniform(-0.01, 0.01, (states, 7))
    timed(
        functools.partial(
            planning.time_path if work == "time_path" else type(WORLD).check_path, WORLD, path
        )
    )


@sized("motions", [1, 4])
def test_save_motion(timed, tmp_path, motions):
    motion = WORLD, planning.plan(WORLD, START, GOAL).path
    timed(lambda: planning.save_motion(tmp_path / "motion.mp4", *[motion] * motions))
