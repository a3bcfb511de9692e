import pytest

from heeler import planning
from tests.planning.arm.robots import link, make_chain, make_slider

ARM = [link("base"), *make_chain("a", "base", 2)]


def make_group(name, *joints):
    return f'<group name="{name}">' + "".join(f'<joint name="{j}"/>' for j in joints) + "</group>"


def make_state(group, **values):
    joints = "".join(f'<joint name="{name}" value="{value}"/>' for name, value in values.items())
    return f'<group_state name="home" group="{group}">{joints}</group_state>'


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ('<chain base_link="base" tip_link="a9"/>', "unknown link 'a9'"),
        ('<link name="a9"/>', "unknown link 'a9'"),
        ('<group name="gone"/>', "unknown group 'gone'"),
        ('<chian base_link="base" tip_link="a2"/>', "'chian'"),
        ('<chain base_link="base" tiplink="a2"/>', "'tiplink'"),
    ],
)
def test_invalid_group_raises_only_when_used(build_robot, member, cause):
    virtual = '<virtual_joint name="v" type="planar" parent_frame="map" child_link="base"/>'
    broken = f'<group name="broken"><joint name="a_j1"/>{member}</group>'
    robot = build_robot(ARM, virtual, make_group("arm", "v", "a_j2"), broken)
    assert planning.ArmWorld(robot, group="arm").joints == ("a_j2",)
    with pytest.raises(ValueError, match=cause):
        planning.ArmWorld(robot, group="broken")


def test_first_of_two_groups_with_one_name_is_used(build_robot):
    robot = build_robot(ARM, make_group("arm", "a_j1"), make_group("arm", "a_j2"))
    assert planning.ArmWorld(robot, group="arm").joints == ("a_j1",)


def test_named_state_is_that_of_the_group(build_robot):
    groups = make_group("one", "a_j1"), make_group("two", "a_j2"), make_group("all", "a_j1", "a_j2")
    parts = make_state("one", a_j1=1), make_state("two", a_j2=2)
    robot = build_robot(ARM, *groups, *parts, make_state("all", a_j1=-1, a_j2=-2))
    for group, expected in (("one", [1]), ("all", [-1, -2]), (None, [-1, -2]), (["a_j2"], [2])):
        assert planning.ArmWorld(robot, group=group).state("home").tolist() == expected
    assert planning.ArmWorld(build_robot(ARM, *groups, *parts)).state("home").tolist() == [1, 2]
    conflicting = build_robot(ARM, *groups, *parts, make_state("all", a_j2=0))
    with pytest.raises(ValueError, match="give a_j2 the values"):
        planning.ArmWorld(conflicting).state("home")


@pytest.mark.parametrize(
    ("values", "cause"), [({"aj2": 1}, "unknown joint 'aj2'"), ({"a_j2": "1 0"}, "joint a_j2")]
)
def test_invalid_named_goal_raises_only_when_used(build_robot, values, cause):
    world = planning.ArmWorld(build_robot(ARM, make_state("arm", a_j1=1, **values)))
    with pytest.raises(ValueError, match=f"state home: .*{cause}"):
        planning.plan(world, [0, 0], "home")


def test_disable_default_collisions_covers_scene_objects(build_robot):
    rules = (
        '<disable_default_collisions link="tip"/>',
        '<enable_collisions link1="tip" link2="base"/>',
    )
    world = planning.ArmWorld(build_robot(make_slider(), *rules))
    world.scene.add_sphere("rock", 0.1, (1, 0, 0))
    assert world.is_valid([[1], [0.1]]).tolist() == [True, False]


def test_enable_collisions_overrides_a_derived_pair(build_robot):
    assert planning.ArmWorld(build_robot(make_slider())).is_valid([0.1])
    robot = build_robot(make_slider(), '<enable_collisions link1="tip" link2="base"/>')
    assert not planning.ArmWorld(robot).is_valid([0.1])


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        ('<pasive_joint name="x"/>', "<pasive_joint>"),
        ('<end_effector parent_link="tip" group="g" parent_grup="h"/>', "'parent_grup'"),
        (
            '<disable_default_collisions link="tip"/><enable_collisions link1="tip" link2="bse"/>',
            "'bse'",
        ),
    ],
)
def test_misspelled_name_is_rejected(build_robot, element, cause):
    with pytest.raises(ValueError, match=cause):
        build_robot(make_slider(), element)
