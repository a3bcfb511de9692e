import copy

import numpy as np
import pytest
import yaml

from heeler import planning
from tests.reference import arm as reference

TURN = [0, 0, 0.6, 0.8]
CAN = {
    "id": "can",
    "pose": {"position": [0.5, 0, 0], "orientation": TURN},
    "primitives": [
        {"type": "cylinder", "dimensions": [0.6, 0.05]},
        {"type": "box", "dimensions": [0.1, 0.2, 0.3]},
    ],
    "primitive_poses": [
        {"position": [0, 0.1, 0.3], "orientation": [0.6, 0, 0, 0.8]},
        {"position": [0, -0.4, 0.5]},
    ],
}
JOINTS = ["turn", "lift", "twist", "bend", "roll", "pitch", "spin"]
REQUEST = {
    "group_name": "arm",
    "start_state": {"joint_state": {"name": JOINTS[::-1], "position": [0, 1, 0, 1, 0, 0, 2]}},
    "goal_constraints": [{"joint_constraints": [{"joint_name": "turn", "position": -2}]}],
}
STATES = np.random.default_rng(0).uniform(-2, 2, (3000, 7))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="scene.yaml"):
        (tmp_path / name).write_text(yaml.safe_dump(content))
        return tmp_path / name

    return save


def scene_with(*objects, **more):
    return {"world": {"collision_objects": list(objects)}, **more}


def validity(scene):
    return planning.ArmWorld(planning.load_robot(), scene).is_valid(STATES)


def test_a_scene_is_read_in_each_of_its_spellings(saved):
    expected, outer = planning.Scene(), reference.pose((0.5, 0, 0), TURN)
    expected.add_cylinder("a", 0.05, 0.6, outer @ reference.pose((0, 0.1, 0.3), (0.6, 0, 0, 0.8)))
    expected.add_box("b", (0.1, 0.2, 0.3), outer @ reference.pose((0, -0.4, 0.5)))
    assert (validity(expected) != validity(planning.Scene())).sum() > 50

    echoed = copy.deepcopy(CAN) | {"header": {"frame_id": "/base"}, "operation": 0, "planes": []}
    echoed["primitives"][0]["type"], echoed["primitives"][1]["type"] = 3, "BOX"
    for pose in (echoed["pose"], *echoed["primitive_poses"]):
        pose.update({key: dict(zip("xyzw", values, strict=False)) for key, values in pose.items()})
    framed = {k: v for k, v in CAN.items() if k != "pose"} | {"header": {"frame_id": "shelf"}}
    transform = {"translation": [0.5, 0, 0], "rotation": TURN}
    frames = [{"header": {"frame_id": "shelf"}, "child_frame_id": "map", "transform": transform}]
    for content in (
        scene_with(CAN),
        {"Collision_Objects": [echoed]},
        scene_with(framed, fixed_frame_transforms=frames),
    ):
        assert (validity(planning.load_scene(saved(content))) == validity(expected)).all()


def test_the_rest_of_a_scene_is_honoured(saved):
    tetra = {
        "vertices": [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]],
        "triangles": [{"vertex_indices": f} for f in ([0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2])],
    }
    rock = {"id": "rock", "meshes": [tetra], "mesh_poses": [{"position": [0.9, -0.1, -0.6]}]}
    tool = {
        "id": "tool",
        "primitives": [{"type": 2, "dimensions": [0.02]}],
        "primitive_poses": [{"position": [0, 0, 0.2]}],
    }
    state = {
        "multi_dof_joint_state": {
            "transforms": [{"translation": [1, 0, 0], "rotation": [0, 0, 0, 1]}]
        },
        "attached_collision_objects": [{"link_name": "hand", "object": tool}],
    }
    content = scene_with(rock, robot_state=state)
    world = planning.ArmWorld(planning.load_robot(), planning.load_scene(saved(content)))
    assert world.spheres(np.zeros(7))[-1] == pytest.approx([1, 0, 1.49, 0.02], abs=1e-5)
    assert world.contacts("home") == [("base", "rock"), ("turret", "rock")]
    rows = [
        {"enabled": [a != b and "rock" in (a, b) for b in ("base", "rock", "old")]}
        for a in ("base", "rock", "old")
    ]
    content["allowed_collision_matrix"] = {
        "entry_names": ["base", "rock", "old"],
        "entry_values": rows,
    }
    content["link_padding"] = [{"link_name": "elbow", "padding": 0.5}]
    world = planning.ArmWorld(planning.load_robot(), planning.load_scene(saved(content)))
    assert world.contacts("home") == [("elbow", "rock"), ("turret", "rock")]


def test_a_request_keeps_its_speed_its_held_joints_and_what_a_camera_saw(saved):
    seen = {"id": "seen", "header": {"frame_id": "hand"}, "pose": {"position": [0, 0, 0.2]}}
    scene = saved(scene_with(seen | {"primitives": [{"type": "sphere", "dimensions": [0.01]}]}))
    scene.write_text(scene.read_text() + "---\n")
    request = saved(REQUEST | {"max_velocity_scaling_factor": 0.1}, "r.yaml")
    how = {"group": ["turn"], "held": {"spin": 1}}
    world, start, goal, _ = planning.load_request(
        request, planning.load_robot(), planning.load_scene(scene), **how
    )
    assert (world.held["bend"], world.held["spin"]) == (1, 1)
    assert world.pose_of("seen")[:, 3] == pytest.approx(
        world.forward_kinematics(start) @ [0, 0, 0.2, 1], abs=1e-5
    )
    assert np.abs(planning.time_path(world, [start, goal]).velocities).max() == pytest.approx(
        0.2, abs=0.001
    )


def test_a_request_gives_a_problem(saved):
    robot = planning.load_robot()
    world, start, goal, _ = planning.load_request(
        saved(REQUEST, "r.yaml"), robot, planning.load_scene(saved(scene_with(CAN)))
    )
    assert start.tolist() == [2, 0, 0, 1, 0, 1, 0]
    assert goal.tolist() == [-2, 0, 0, 1, 0, 1, 0]
    assert planning.plan(world, start, goal).solved

    place = {
        "link_name": "palm",
        "target_point_offset": [0, 0, 0.1],
        "constraint_region": {"primitive_poses": [{"position": [0.4, 0.1, 0.2]}]},
    }
    turn = {"link_name": "palm", "header": {"frame_id": "base"}, "orientation": [0, 1, 0, 0]}
    posed = REQUEST | {
        "goal_constraints": [{"position_constraints": [place], "orientation_constraints": [turn]}]
    }
    problem = planning.load_request(saved(posed, "r.yaml"), robot)
    end = problem.world.forward_kinematics(planning.plan(*problem[:3]).path[-1], "palm")
    assert end == pytest.approx(reference.pose((0.4, 0.1, 0.3), (0, 1, 0, 0)), abs=1e-4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            scene_with(CAN | {"planes": [{"coef": [0, 0, 1, 0]}]}),
            "object can: planes are not supported",
        ),
        (
            scene_with(CAN | {"primitives": [{"type": "prism"}] * 2}),
            "object can: unknown primitive 'prism'",
        ),
        (
            scene_with(CAN | {"primitives": [{"type": "box", "dimensions": [1, 1]}] * 2}),
            "dimensions must be 3",
        ),
        (scene_with(CAN | {"primitive_poses": []}), "2 primitives and 0 primitive_poses"),
        (scene_with(CAN | {"mesh": []}), "unknown field 'mesh'"),
        (scene_with(CAN | {"pose": {"postion": [1, 1, 1]}}), "unknown field 'postion'"),
        (scene_with(CAN | {"operation": 1}), "not ADD"),
        (
            scene_with(CAN | {"header": {"frame_id": "camera"}}),
            "object can: unknown frame 'camera'",
        ),
        (scene_with(CAN | {"header": {"frame_id": "palm"}}), "palm moves with spin"),
        (scene_with(collision_object=[CAN]), "unknown field"),
        (scene_with({"id": "mug", "type": {"key": "mug"}}), "object mug: it has no primitives"),
        (
            scene_with({"id": "m", "meshes": [{"resource": "gone.stl"}], "mesh_poses": [{}]}),
            "gone.stl is missing",
        ),
        (scene_with(CAN, CAN), "has a 'can' already"),
        (scene_with(link_scale=[{"link_name": "palm", "scale": 2}]), "link_scale"),
        (
            scene_with(robot_state={"joint_state": {"name": ["tum"], "position": [0]}}),
            "unknown joint 'tum'",
        ),
        ({"world": {"octomap": {"octomap": {"data": [1]}}}}, "octomap is not supported"),
        ({"world": {"collision_objects": 3}}, "must be a list"),
        (REQUEST, "not a MoveIt scene"),
        (None, "not a MoveIt scene"),
        ([1], "must have named fields"),
    ],
)
def test_nothing_in_a_scene_is_dropped(saved, content, cause):
    with pytest.raises(ValueError, match=cause):
        validity(planning.load_scene(saved(content)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"goal_constraints": [{"joint_constraints": [{"joint_name": "tum", "position": 0}]}]},
            "unknown joint 'tum'",
        ),
        (
            {"goal_constraints": [{"orientation_constraints": [{"link_name": "hand"}]}]},
            "a goal must be",
        ),
        ({"goal_constraints": []}, "not a MoveIt request"),
        (
            {"path_constraints": {"orientation_constraints": [{}]}},
            "path_constraints are not supported",
        ),
        ({"group": "arm"}, "unknown field 'group'"),
        ({"goal_constraints": [{"joint_constraint": []}]}, "unknown field"),
        ({"group_name": "arms"}, "unknown group 'arms'"),
        ({"start_state": {}}, "no value for turn"),
    ],
)
def test_mistakes_in_a_request_are_named(saved, change, cause):
    with pytest.raises(ValueError, match=rf"r\.yaml: .*{cause}"):
        planning.load_request(saved(REQUEST | change, "r.yaml"), planning.load_robot())
