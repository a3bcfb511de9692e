import numpy as np
import pytest

from heeler import planning
from tests.planning.arm.robots import joint, link, make_chain, make_fixed_link, make_limit

ARM = [link("base"), *make_chain("a", "base", 6)]
TWO_ARMS = [
    link("base"),
    *make_chain("t", "base", 1),
    *make_chain("l", "t1", 3),
    *make_chain("r", "t1", 3),
]


def make_branch(joint_name, parent, child, leader=None):
    mimic = f'<mimic joint="{leader}"/>' if leader else ""
    return [link(child), joint(joint_name, parent, child, more=make_limit(-3, 3) + mimic)]


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ([], ["a6"]),
        (make_fixed_link("flange", "a6"), ["flange"]),
        (make_branch("gripper", "a6", "mover"), ["a6"]),
        (make_branch("j7", "a6", "moving_jaw"), ["a6"]),
        (make_branch("j7", "a6", "b") + make_fixed_link("tcp", "a6"), ["a6"]),
        (make_branch("j7", "a6", "b") + make_fixed_link("point", "a6"), ["a6", "b"]),
        (make_branch("gripper_roll", "a6", "b"), ["b"]),
        (make_chain("f", "a6", 2) + make_chain("g", "a6", 2), ["a6"]),
        (make_chain("thumb", "a6", 7) + make_chain("index", "a6", 9), ["a6"]),
        (make_chain("head", "a1", 1), ["a6"]),
        (make_chain("head", "base", 2) + make_chain("wheel", "base", 1), ["a6"]),
        (make_branch("parallel", "a2", "rod", leader="a_j3"), ["a6"]),
        (make_chain("b", "base", 5), ["a6", "b5"]),
        (make_chain("b", "base", 2) + make_fixed_link("tool0", "b2"), ["a6", "tool0"]),
        (make_fixed_link("camera", "a6"), ["a6"]),
        (make_chain("gimbal", "a6", 2) + make_fixed_link("tool0", "a6"), ["a6"]),
    ],
)
def test_end_effector_is_inferred_only_where_unambiguous(build_robot, extra, expected):
    assert list(planning.ArmWorld(build_robot([*extra, *ARM])).hand_candidates) in (
        expected,
        expected[::-1],
    )


def test_limb_continues_through_held_joints_but_not_into_a_jaw(build_robot):
    robot = build_robot(ARM + make_branch("jaw", "a6", "b"))
    assert planning.ArmWorld(robot, group=["a_j1", "a_j2"]).hand == "a6"


def test_srdf_selects_the_end_effector_of_each_group(build_robot):
    robot = build_robot(
        TWO_ARMS + make_fixed_link("tool", "l3") + make_fixed_link("camera", "l3"),
        '<group name="torso"><chain base_link="base" tip_link="t1"/></group>',
        '<group name="view"><chain base_link="t1" tip_link="camera"/></group>',
        '<group name="left"><link name="l1"/><link name="l2"/><link name="l3"/></group>',
        '<group name="right"><link name="r1"/><link name="r2"/><link name="r3"/></group>',
        '<group name="torso_view"><group name="torso"/><group name="view"/></group>',
        '<group name="torso_left"><group name="torso"/><group name="left"/></group>',
        '<group name="torso_right"><group name="torso"/><group name="right"/></group>',
        '<end_effector name="e" parent_link="tool" group="gripper" parent_group="left"/>',
    )
    expected = {"torso": "t1", "view": "camera", "left": "tool", "right": "r3"}
    expected |= {"torso_view": "camera", "torso_left": "tool", "torso_right": "r3"}
    assert {group: planning.ArmWorld(robot, group=group).hand for group in expected} == expected


def test_another_group_does_not_select_the_end_effector(build_robot):
    links = "".join(f'<link name="a{index}"/>' for index in range(1, 7))
    extra = make_fixed_link("tool0", "a6") + make_fixed_link("camera", "a6")
    robot = build_robot(
        ARM + extra + make_branch("gripper", "a6", "jaw"),
        f'<group name="arm">{links}</group><group name="broken">{links}</group>',
        f'<group name="with_tool">{links}<link name="tool0"/></group>',
        '<group name="view"><chain base_link="base" tip_link="camera"/></group>',
        '<group name="hand"><chain base_link="a6" tip_link="jaw"/></group>',
        '<group name="all"><group name="arm"/><group name="hand"/></group>',
        '<end_effector name="e" parent_link="tol0" group="hand" parent_group="broken"/>',
    )
    expected = {None: "a6", "arm": "a6", "all": "a6", "with_tool": "tool0", "broken": None}
    assert {group: planning.ArmWorld(robot, group=group).hand for group in expected} == expected
    with pytest.raises(ValueError, match="unknown parent_link 'tol0'"):
        planning.ArmWorld(robot, group="broken").forward_kinematics(np.zeros(6))


def test_ambiguous_end_effector_raises_only_where_it_is_needed(build_robot, tmp_path):
    robot, start, pose = build_robot(TWO_ARMS), np.zeros(7), planning.Pose((0.1, 0, 0.7))
    world = planning.ArmWorld(robot)
    assert world.hand is None
    result = planning.plan(world, start, start + 0.5)
    assert result.solved
    planning.save_plan(tmp_path / "plan.png", planning.Problem(world, start, start + 0.5), result)
    for call in (
        lambda: planning.plan(world, start, pose),
        lambda: world.inverse_kinematics(pose),
        lambda: world.forward_kinematics(start),
        lambda: world.pick_up("can", start),
    ):
        with pytest.raises(ValueError, match=r"ambiguous\. The candidates are l3, r3"):
            call()
    explicit = planning.ArmWorld(robot, hand="r3")
    assert planning.plan(explicit, start, explicit.forward_kinematics(start + 0.3)).solved
