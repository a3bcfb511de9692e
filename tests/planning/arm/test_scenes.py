import numpy as np
import pytest

from heeler import planning
from tests.planning.arm import robots

DOWN = (0, np.pi, 0)


@pytest.fixture
def world():
    return planning.ArmWorld(planning.load_robot())


def test_a_world_follows_its_scene(world):
    scene, hand = world.scene, world.forward_kinematics("home")[:3, 3]
    scene.add_sphere("ball", 0.06, hand)
    before = world.copy()
    assert ("left_finger", "ball") in world.contacts("home")
    scene.move("ball", (2, 0, 0))
    assert world.is_valid("home")
    assert not before.is_valid("home")
    scene.move("ball", hand)
    scene.allow("ball", ["left_finger", "right_finger"])
    assert world.contacts("home") == [("palm", "ball")]
    scene.allow("ball")
    assert world.is_valid("home")
    scene.forbid("ball")
    assert len(world.contacts("home")) == 3
    scene.allow("ball")
    scene.remove("ball")
    scene.add_sphere("ball", 0.06, hand)
    assert not world.is_valid("home")


@pytest.mark.parametrize("whose", ["world", "object", "link"])
def test_padding_is_kept(tmp_path, whose):
    scene = planning.Scene()
    scene.add_box("wall", (0.2, 1, 1), (1.152, 0, 0))
    robot = planning.load_robot(robots.stick(tmp_path / "r.urdf"))
    for padding, valid in ((0.049, True), (0.051, False)):
        if whose != "world":
            scene.pad("wall" if whose == "object" else "tip", padding)
        world = planning.ArmWorld(robot, scene, padding=padding * (whose == "world"))
        assert world.is_valid([0]) == valid
        assert world.check_path([[-1.03], [0.9]]) == valid


def test_a_held_object_moves_with_the_hand_and_collides(world):
    scene = world.scene
    first, second = (
        world.inverse_kinematics(planning.Pose.from_rpy((0.5, y, 0.4), DOWN), "home")[0]
        for y in (-0.3, 0.3)
    )
    scene.add_box("fence", (0.6, 0.02, 0.22), (0.6, 0, 0.11))
    assert world.check_path([first, second])
    scene.add_cylinder("rod", 0.02, 0.3, (0.5, -0.3, 0.28))
    world.pick_up("rod", first)
    assert world.is_valid(first)
    assert ("rod", "fence") in world.contacts((first + second) / 2)
    path = planning.plan(world, first, second).path
    assert len(path) > 2

    rods = world.forward_kinematics(robots.reference.states_along(path, 100), "rod")
    axis = rods[:, None, :3, 3] + rods[:, None, :3, 2] * np.linspace(-0.15, 0.15, 30)[:, None]
    fence = ("box", scene["fence"].pose, (0.6, 0.02, 0.22))
    assert robots.reference.distance(axis, fence).min() > 0.005
    with pytest.raises(ValueError, match="rod is held"):
        scene.move("rod", (0, 0, 0))
    world.put_down("rod", second)
    assert world.pose_of("rod")[:3, 3] == pytest.approx([0.5, 0.3, 0.28], abs=1e-3)
    assert world.is_valid((first + second) / 2)


def test_a_held_object_collides_with_the_arm(world):
    world.scene.add_box(
        "plank",
        (0.02, 0.02, 0.7),
        world.forward_kinematics("home") @ robots.reference.pose((0, 0, 0.35)),
    )
    world.pick_up("plank", "home")
    assert world.is_valid("home")
    assert any("plank" in pair for pair in world.contacts([0, 0, 0, 2.1, 0, 1.7, 0]))


def test_what_the_body_carries_stops_the_hand(world):
    world.scene.add_box("tray", (0.05, 0.2, 0.05), world.forward_kinematics("home"))
    world.pick_up("tray", "home", link="turret")
    assert ("left_finger", "tray") in world.contacts("home")


def test_a_cloud_loses_the_robots_own_points_and_no_others(world):
    rng = np.random.default_rng(0)
    spheres = world.spheres("home")
    points = rng.uniform((-0.3, -0.3, 0), (0.5, 0.3, 0.9), (100, 100, 3))
    points[3, 4, 1], points[5, 6] = np.nan, np.inf
    flat = points[np.isfinite(points).all(axis=2)]
    gaps = (np.linalg.norm(flat[:, None] - spheres[:, :3], axis=2) - spheres[:, 3]).min(axis=1)
    kept = world.without_robot(points, "home")
    assert np.array_equal(kept, flat[gaps > 0.02])
    world.scene.add_cloud("seen", kept)
    world.scene.add_cloud("nothing", np.full((4, 3), np.nan))
    assert world.is_valid("home")
    world.scene.add_cloud("all", points)
    assert not world.is_valid("home")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: s.add_box("can", (1, 1, 1)), "has a 'can' already"),
        (lambda s: s.add_box("b", (1, 1)), "size must be 3 numbers"),
        (lambda s: s.add_box("b", (1, -1, 1)), "cannot be negative"),
        (lambda s: s.add_sphere("b", np.nan), "radius.* is nan"),
        (lambda s: s.add_sphere("b", 1, np.ones((4, 4))), "a pose is"),
        (lambda s: s.add_sphere("b", 1, np.diag([2, 1, 1, 1])), "not a rotation"),
        (lambda s: s.add_sphere("b", 1, planning.Pose((0, 0, 0), (0, 0, 0, 0))), "no rotation"),
        (lambda s: s.add_sphere("palm", 1), "has the name of a link"),
        (lambda s: s.add_cloud("b", np.zeros((3, 10))), r"\[\.\.\., 3\]"),
        (lambda s: s.add_cloud("b", np.full((1, 3), 1e30)), "cloud's points must be"),
        (lambda s: s.add_mesh("b", (np.eye(3), [(0, 1, 3)])), "vertex 3 of 3"),
        (lambda s: s.add_mesh("b", "gone.stl"), r"gone\.stl is missing"),
        (lambda s: s.move("cam", (0, 0, 0)), "unknown object 'cam'"),
        (lambda s: s.allow("can", "pam"), "unknown link or object 'pam'"),
        (lambda s: s.forbid("can", "palm"), "does not allow can and palm"),
        (lambda s: s.pad("pam", 0.1), "'pam' was padded as a link"),
        (lambda s: (s.pad("b", 0.1), s.add_sphere("b", 0, (2, 2, 2))), "pad it again"),
    ],
)
def test_mistakes_are_named(world, change, cause):
    def use():
        change(world.scene)
        world.is_valid("home")

    world.scene.add_sphere("can", 0.1, (1, 1, 1))
    with pytest.raises(ValueError, match=cause):
        use()
