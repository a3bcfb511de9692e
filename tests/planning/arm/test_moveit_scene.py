import copy

import numpy as np
import pytest

from heeler import planning
from tests.planning.arm.robots import make_slider

QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]
DISABLED = '<disable_collisions link1="base" link2="tip"/>'
PLANAR = '<virtual_joint name="v" type="planar" parent_frame="odom" child_link="base"/>'


def make_rock(position=(1, 0, 0), frame="base", name="rock", **fields):
    shape = {"primitives": [{"type": 2, "dimensions": [0.1]}]}
    shape["primitive_poses"] = [{"position": list(position)}]
    return {"id": name, "header": {"frame_id": frame}, **shape, **fields}


def make_state(x=None, *attached, **fields):
    joints = {} if x is None else {"joint_state": {"name": ["x"], "position": [x]}}
    entries = [{"link_name": "tip", "object": each} for each in attached]
    return joints | ({"attached_collision_objects": entries} if entries else {}) | fields


def make_fixed_frame(name, planning_frame, x):
    transform = {"translation": [x, 0, 0]}
    return {"header": {"frame_id": name}, "child_frame_id": planning_frame, "transform": transform}


def make_matrix(names, *allowed, **defaults):
    rows = [[{a, b} in map(set, allowed) for b in names] for a in names]
    matrix = {"entry_names": list(names), "entry_values": rows}
    return matrix | {
        "default_entry_names": [*defaults],
        "default_entry_values": [*defaults.values()],
    }


@pytest.fixture
def load_scene(write_yaml):
    def load(*objects, base_scene=None, **fields):
        content = {"world": {"collision_objects": list(objects)}, **fields}
        return planning.load_scene(write_yaml(content), base_scene=base_scene)

    return load


@pytest.fixture
def robot(build_robot):
    return build_robot(make_slider(), DISABLED, PLANAR)


def get_position(robot, scene, name="rock", x=0):
    return planning.ArmWorld(robot, scene).pose_of(name, [x])[:3, 3]


@pytest.mark.parametrize("name", ["world", "table"])
@pytest.mark.parametrize("planning_frame", ["odom", "base"])
def test_fixed_frame_is_a_pose_in_the_planning_frame(robot, load_scene, name, planning_frame):
    frames = [make_fixed_frame(name, planning_frame, 0.5)]
    scene = load_scene(make_rock(frame=name), fixed_frame_transforms=frames)
    assert get_position(robot, scene) == pytest.approx([1.5, 0, 0])


@pytest.mark.parametrize("srdf", [(), (PLANAR,)])
@pytest.mark.parametrize("parent", ["world", "base"])
def test_fixed_frame_in_tf_direction_is_rejected(build_robot, load_scene, srdf, parent):
    frames = [make_fixed_frame(parent, "shelf", 0.5)]
    scene = load_scene(make_rock(frame="shelf"), fixed_frame_transforms=frames)
    with pytest.raises(ValueError, match="child_frame_id must be the planning frame"):
        planning.ArmWorld(build_robot(make_slider(), *srdf), scene)


def test_object_may_be_in_a_subframe_of_another(robot, load_scene):
    table = make_rock((0, 1, 0), name="table", pose={"position": [1, 0, 0]})
    table |= {"subframe_names": ["top"], "subframe_poses": [{"position": [0, 0, 2]}]}
    scene = load_scene(table, make_rock(frame="table/top"), make_rock(frame="table", name="b"))
    assert get_position(robot, scene) == pytest.approx([2, 0, 2])
    assert get_position(robot, scene, "b") == pytest.approx([2, 0, 0])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"joint_names": ["w"]}, "unknown virtual joint .*'w'"),
        ({"joint_names": ["v", "w"]}, "2 joint_names and 1 transforms"),
        ({"header": {"frame_id": "table"}}, "must be the planning frame, got 'table'"),
        ({"joint_names": ["v"], "transforms": [{"translation": [0, 0, 1]}]}, "planar joint v"),
    ],
)
def test_invalid_base_placement_is_rejected(robot, load_scene, fields, cause):
    state = {"multi_dof_joint_state": {"transforms": [{"translation": [1, 0, 0]}]} | fields}
    frames = [make_fixed_frame("table", "odom", 1)]
    with pytest.raises(ValueError, match=cause):
        planning.ArmWorld(robot, load_scene(robot_state=state, fixed_frame_transforms=frames))


def test_move_keeps_an_orientation_that_depends_on_the_base(robot, load_scene):
    state = {"multi_dof_joint_state": {"transforms": [{"rotation": QUARTER_TURN}]}}
    world = planning.ArmWorld(robot, load_scene(make_rock(), robot_state=state))
    rotation = world.pose_of("rock")[:3, :3]
    for x in (3, 4):
        world.scene.move("rock", (x, 0, 0))
    assert world.pose_of("rock")[:3] == pytest.approx(np.column_stack([rotation, (4, 0, 0)]))
    assert rotation[1, 0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("matrix", "touches_base", "touches_rock"),
    [
        ({}, False, True),
        (make_matrix(["base", "tip"]), True, True),
        (make_matrix(["rock", "tip"], ("rock", "tip")), True, False),
        (make_matrix([], tip=True), False, False),
        (make_matrix([], tip=True, rock=False), False, True),
        (make_matrix(["base", "tip"], tip=True), True, False),
        (make_matrix(["rock", "tip"], ("rock", "tip"), tip=False), True, False),
    ],
)
def test_matrix_replaces_the_srdf(robot, load_scene, matrix, touches_base, touches_rock):
    world = planning.ArmWorld(robot, load_scene(make_rock(), allowed_collision_matrix=matrix))
    assert (~world.is_valid([[0.1], [1]])).tolist() == [touches_base, touches_rock]


def test_allow_and_forbid_override_the_matrix(robot, load_scene):
    matrix = make_matrix(["base", "tip"], tip=True)
    world = planning.ArmWorld(robot, load_scene(make_rock(), allowed_collision_matrix=matrix))
    world.scene.allow("base", "tip")
    world.scene.forbid("tip", "rock")
    assert world.is_valid([[0.1], [1]]).tolist() == [True, False]


def test_attached_object_has_the_padding_of_its_link(robot, load_scene):
    state = make_state(0, make_rock((0, 1, 0), "tip", "can"))
    padding = [{"link_name": "tip", "padding": 0.05}]
    scene = load_scene(make_rock((1, 1, 0)), robot_state=state, link_padding=padding)
    assert planning.ArmWorld(robot, scene).is_valid([[0.74], [0.76]]).tolist() == [True, False]


def test_cone_is_not_a_cylinder(robot, load_scene):
    cone = make_rock((1, 0, -0.45), primitives=[{"type": "cone", "dimensions": [1, 0.5]}])
    world = planning.ArmWorld(robot, load_scene(cone))
    assert world.is_valid([[0.8], [0.9]]).tolist() == [True, False]


def test_diff_adds_moves_appends_and_removes(robot, load_scene):
    base = load_scene(make_rock(), make_rock(name="a"), make_rock(name="b"), make_rock(name="c"))
    move = {"id": "rock", "operation": "move", "pose": {"position": [0, 2, 0]}}
    changes = move, {"id": "a", "operation": "\x01"}, make_rock((-1, 0, 0), name="b")
    append = make_rock((1.5, 0, 0), name="c", operation=2)
    scene = load_scene(*changes, append, base_scene=base, is_diff=True)
    world = planning.ArmWorld(robot, scene)
    assert get_position(robot, scene) == pytest.approx([0, 2, 0])
    contacts = [[name for _, name in world.contacts([x])] for x in (-1, 1, 1.5)]
    assert contacts == [["b"], ["c"], ["c"]]
    assert len(base.objects) == 4
    assert not load_scene({"operation": 1}, base_scene=base).objects
    assert not load_scene(base_scene=base, is_diff=False).objects
    with pytest.raises(ValueError, match="unknown object 'd'"):
        load_scene({"id": "d", "operation": 1}, base_scene=base)
    with pytest.raises(ValueError, match="is_diff is true"):
        load_scene(is_diff=True)


def test_diff_attaches_and_detaches_at_the_current_state(robot, load_scene):
    scene = load_scene(make_rock((0, 1, 0), "tip"), robot_state=make_state(0.5))
    scene = load_scene(base_scene=scene, robot_state=make_state(1))
    assert get_position(robot, scene) == pytest.approx([0.5, 1, 0])
    scene = load_scene(base_scene=scene, robot_state=make_state(None, {"id": "rock"}, is_diff=True))
    assert get_position(robot, scene, x=2) == pytest.approx([1.5, 1, 0])
    detach = make_state(-1, {"id": "rock", "operation": 1}, is_diff=True)
    scene = load_scene(base_scene=scene, robot_state=detach)
    assert get_position(robot, scene, x=2) == pytest.approx([-1.5, 1, 0])


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        (make_state(0), {"can"}),
        (make_state(0, is_diff=False), set()),
        (make_state(0, make_rock(frame="tip")), {"rock"}),
        (make_state(0, make_rock(frame="tip"), is_diff=True), {"can", "rock"}),
    ],
)
def test_start_state_replaces_attached_objects(robot, load_scene, write_yaml, state, expected):
    matrix = make_matrix(["rock", "base"], ("rock", "base"))
    attached = make_state(0, make_rock(frame="tip", name="can"))
    scene = load_scene(make_rock(), robot_state=attached, allowed_collision_matrix=matrix)
    goal = {"joint_constraints": [{"joint_name": "x", "position": 1}]}
    request = write_yaml({"start_state": state, "goal_constraints": [goal]})
    result = planning.load_request(request, robot, scene).world.scene
    assert {name for name, thing in result.objects.items() if thing.held} == expected
    assert result.allowed == scene.allowed


def list_key_paths(content, prefix=()):
    items = content.items() if isinstance(content, dict) else enumerate(content)
    for key, value in items:
        if isinstance(key, str):
            yield (*prefix, key)
        if isinstance(value, dict | list):
            yield from list_key_paths(value, (*prefix, key))


def test_misspelled_key_is_named_at_any_depth(write_yaml):
    mesh = {
        "vertices": [{"x": 1}, {"y": 1}, {"z": 1}],
        "triangles": [{"vertex_indices": [0, 1, 2]}],
    }
    rock = make_rock(meshes=[mesh], mesh_poses=[{"orientation": {"w": 1}}])
    content = {
        "world": {"collision_objects": [rock], "octomap": {"octomap": {"data": []}}},
        "robot_state": make_state(0, make_rock(name="can")),
        "fixed_frame_transforms": [make_fixed_frame("table", "world", 1)],
        "allowed_collision_matrix": {"entry_names": ["a"], "entry_values": [{"enabled": [True]}]},
        "link_padding": [{"link_name": "tip", "padding": 0.1}],
    }
    assert len(planning.load_scene(write_yaml(content)).objects) == 2
    for *parents, key in list_key_paths(content):
        node = changed = copy.deepcopy(content)
        for parent in parents:
            node = node[parent]
        node[f"{key}q"] = node.pop(key)
        with pytest.raises(ValueError, match=f"unknown field '{key}q'"):
            planning.load_scene(write_yaml(changed))


def test_each_diff_is_checked_for_unknown_joints(robot, load_scene):
    state = {"joint_state": {"name": ["y"], "position": [0.5]}}
    scene = load_scene(base_scene=load_scene(robot_state=make_state(0)), robot_state=state)
    with pytest.raises(ValueError, match="unknown joint 'y'"):
        planning.ArmWorld(robot, scene)


def test_object_does_not_hide_the_planning_frame(robot, load_scene):
    scene = load_scene(make_rock((5, 0, 0), "odom", "odom"), make_rock(frame="odom"))
    assert get_position(robot, scene) == pytest.approx([1, 0, 0])


def test_copy_with_another_state_moves_objects_in_link_frames(robot, load_scene):
    scene = load_scene(make_rock(frame="tip"), robot_state=make_state(0))
    assert get_position(robot, scene.copy((0, 5, 0), {"x": 0.5})) == pytest.approx([1.5, 5, 0])


def test_move_of_a_shape_keeps_the_pose_at_its_center(robot, load_scene):
    move = {"id": "rock", "operation": 3, "primitive_poses": [{"position": [-1, 0, 0]}]}
    scene = load_scene(move, base_scene=load_scene(make_rock()))
    assert get_position(robot, scene) == pytest.approx([-1, 0, 0])


def test_append_needs_a_coinciding_frame(robot, load_scene):
    base = load_scene(make_rock(), robot_state=make_state(0.5))
    scene = load_scene(make_rock((-1, 0, 0), "world", operation=2), base_scene=base)
    assert not planning.ArmWorld(robot, scene).is_valid([[1], [-1]]).any()
    with pytest.raises(ValueError, match="APPEND needs"):
        planning.ArmWorld(robot, load_scene(make_rock(frame="tip", operation=2), base_scene=base))
