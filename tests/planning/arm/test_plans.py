import pickle
from pathlib import Path

import numpy as np
import pytest

from heeler import _core, planning
from tests.planning.arm import robots
from tests.reference import arm as reference

HERON = Path(planning.__file__).parent / "shipped/heron.urdf"


@pytest.fixture(scope="module")
def tables():
    return planning.make_problems("table", 200, seed=1)


def obstacles_of(scene):
    def obstacle(thing):
        (shape,) = thing.shapes
        if shape.form == "cylinder":
            return "cylinder", thing.pose, (shape.numbers[0], 2 * shape.numbers[2])
        return (
            ("sphere", thing.pose, shape.radius)
            if shape.radius
            else ("box", thing.pose, 2 * shape.numbers)
        )

    return [obstacle(thing) for thing in scene.objects.values()]


@pytest.mark.parametrize("shorten", [False, True])
@pytest.mark.parametrize("planner", planning.ArmWorld.planners)
def test_paths_are_free_by_the_reference(tables, planner, shorten):
    options = {"shorten": shorten, "max_samples": 10_000, "refine": 100}
    problems = tables[:20]
    results = planning.plan_many(problems, planner, "table", **options)
    solved = [(p, r) for p, r in zip(problems, results, strict=True) if r.solved]
    assert len(solved) >= (18 if planner in planning.ArmWorld.compared else 2)
    for (world, start, goal, _), result in solved:
        assert (result.path[[0, -1]] == [start, goal]).all()
        assert world.check_path(result.path)
        states = reference.states_along(result.path, 64)
        assert robots.model_of(world, HERON).clearance(states, obstacles_of(world.scene)).min() > 0


def test_any_robot_gets_free_paths(tmp_path):
    bent = 0
    for seed in range(20):
        world, clearance, _ = robots.random_world(tmp_path, seed)
        states = robots.states_in(world, 40)
        states = states[world.is_valid(states)][:6]
        for start, goal in zip(states[::2], states[1::2], strict=False):
            result = planning.plan(world, start, goal, max_samples=3000)
            if result.solved:
                bent += len(result.path) > 2
                assert (result.path[0] == start).all()
                assert np.allclose(world.spheres(result.path[-1]), world.spheres(goal), atol=1e-5)
                assert world.check_path(result.path)
                assert clearance(reference.states_along(result.path, 40)).min() > 0
    assert bent >= 10


@pytest.mark.parametrize("sampler", ["uniform", "table"])
def test_a_seed_gives_one_path_everywhere(tables, use_isa, sampler):
    expected = [
        planning.plan(*p[:3], sampler=sampler, seed=i).path for i, p in enumerate(tables[:30])
    ]
    for isa in _core.supported_isas():
        use_isa(isa)
        copies = pickle.loads(pickle.dumps(tables[:30]))
        results = planning.plan_many(copies, sampler=sampler, num_threads=2)
        assert all(np.array_equal(r.path, path) for r, path in zip(results, expected, strict=True))


def test_a_state_that_is_barely_valid_can_be_left():
    world = planning.ArmWorld(planning.load_robot())
    world.scene.add_box("table", (2, 2, 0.1), (0, 0, -0.05))
    free, blocked = world.state("home"), np.array([0, 2, 0, 1, 0, 0, 0])
    for _ in range(50):
        middle = (free + blocked) / 2
        free, blocked = (middle, blocked) if world.is_valid(middle) else (free, middle)
    assert planning.plan(world, free, "home", max_samples=5000).solved
    assert planning.plan(world, "home", free, max_samples=5000).solved


def test_shortening_shortens(tables):
    long, short = (planning.plan_many(tables[:50], shorten=each) for each in (False, True))
    ratios = np.array([b.length / a.length for a, b in zip(long, short, strict=True)])
    assert ratios.max() <= 1 + 1e-9
    assert ratios.mean() < 0.8


def test_the_shipped_sampler_cuts_the_cost(tables):
    uniform, learned = planning.evaluate(tables, "rrt_connect", ["uniform", "table"], shorten=False)
    assert all(learned.values("solved"))
    assert np.mean(uniform.values("cost")) > 3 * np.mean(learned.values("cost"))


def test_a_sampler_is_learned(tables):
    problems = planning.make_problems("table", 60, training=True)
    sampler = planning.train(problems, planners=["rrt_connect"], objective="cost", iterations=40)
    uniform, learned = planning.evaluate(tables, "rrt_connect", ["uniform", sampler], shorten=False)
    assert np.median(uniform.values("cost")) > 1.7 * np.median(learned.values("cost"))


def test_a_goal_may_be_a_pose(tables):
    for world, start, goal, _ in tables[:20]:
        pose = world.forward_kinematics(goal)
        result = planning.plan(world, start, [planning.Pose((5, 0, 0)), pose])
        assert result.goal_index == 1
        assert np.abs(world.forward_kinematics(result.path[-1]) - pose).max() < 1e-4
        assert world.check_path(result.path)


@pytest.mark.parametrize("oriented", [True, False])
def test_inverse_kinematics_finds_what_can_be_reached(tmp_path, oriented, isa):
    found = []
    for seed in range(15):
        world, _, _ = robots.random_world(tmp_path, seed)
        states, link = robots.states_in(world, 30), world.robot.link_names[-1]
        for pose in world.forward_kinematics(states[world.is_valid(states)][:4], link):
            solutions = world.inverse_kinematics(pose if oriented else pose[:3, 3], link=link)
            errors = np.abs(world.forward_kinematics(solutions, link) - pose)
            assert (errors if oriented else errors[..., 3]).max(initial=0) < 1e-4
            assert world.is_valid(solutions).all()
            found.append(len(solutions) > 0)
    assert len(found) > 30
    assert np.mean(found) > 0.95


def test_a_matrix_is_a_pose_with_four_joints_too():
    world = planning.ArmWorld(planning.load_robot(), group=["turn", "lift", "twist", "bend"])
    pose = world.forward_kinematics([0.5] * 4)
    assert np.allclose(
        world.forward_kinematics(planning.plan(world, np.zeros(4), pose).path[-1]), pose, atol=1e-4
    )
    assert planning.plan(world, np.zeros(4), np.full((4, 4), 0.5)).path[-1].tolist() == [0.5] * 4


def test_a_pose_that_fails_says_why():
    world = planning.ArmWorld(planning.load_robot(), planning.table_scene())
    with pytest.raises(ValueError, match=r"hand cannot get to .*2\.0.*limits"):
        planning.plan(world, "home", planning.Pose((2, 0, 0.5)))
    with pytest.raises(ValueError, match=r"collides.* touches table"):
        planning.plan(world, "home", planning.Pose.from_rpy((0.3, 0, -0.01), (0, np.pi, 0)))


def test_a_group_moves_and_the_rest_is_held():
    robot, held = planning.load_robot(), {"lift": 0.4, "bend": 1.0, "pitch": 0.5}
    scene = planning.Scene(joints={"lift": 0.1, "roll": 0.3})
    part = planning.ArmWorld(robot, scene, group=["spin", "turn"], held=held)
    assert dict(part.held) == held | {"twist": 0, "roll": 0.3}
    whole = planning.ArmWorld(robot).spheres(dict(part.held) | {"turn": 1, "spin": 2})
    assert np.allclose(part.spheres([2, 1]), whole, atol=1e-6)
    assert planning.plan(part, {"turn": 0, "spin": 0, "lift": 0.4}, {"turn": 1}).path[
        -1
    ].tolist() == [0, 1]
    with pytest.raises(ValueError, match=r"lift is held at 0\.4"):
        planning.plan(part, [0, 0], {"lift": 0.9})


def test_an_endless_joint_goes_the_short_way_or_else_the_long(tmp_path):
    world = planning.ArmWorld(
        planning.load_robot(robots.stick(tmp_path / "r.urdf", kind="continuous"))
    )
    far = 2000 * np.pi
    assert planning.plan(world, [3], [-3]).path[:, 0] == pytest.approx([3, 2 * np.pi - 3])
    world.scene.add_sphere("post", 0.01, (-1, 0, 0))
    result = planning.plan(world, [far + 3], [[-3], [-3]])
    assert result.path[:, 0] - far == pytest.approx([3, -3])
    assert result.goal_index in (0, 1)
    assert not world.check_path([[far], [far + 100]])


@pytest.mark.parametrize(
    ("start", "goal", "cause"),
    [
        ([0, 2, 0, 1, 0, 0, 0], "home", r"the start .* in collision: \w+ touches table"),
        (
            "home",
            [0, 0, 0, 2.6, 0, 2.1, 0],
            r"the goal .* in collision: \w+ touches (base|turret|shoulder|upper_arm)",
        ),
        ("home", {"bend": -0.5}, r"has bend at -0\.5, past its limits of -0\.2 to 2\.6"),
        ("home", {"bent": 1}, "unknown joint 'bent': did you mean 'bend'"),
        ({"turn": 0}, "home", "no value for lift, twist"),
        ("hone", "home", "unknown state 'hone'"),
        ([0] * 6, "home", "7 numbers.*turn, lift"),
        ("home", {"bend": "nan"}, "joint bend is nan"),
        ("home", [], "the goal must be 7 numbers"),
    ],
)
def test_mistakes_are_named(start, goal, cause):
    world = planning.ArmWorld(planning.load_robot())
    world.scene.add_box("table", (2, 2, 0.1), (0, 0, -0.05))
    with pytest.raises(ValueError, match=cause):
        planning.plan(world, start, goal)


@pytest.mark.parametrize("timing", [{}, {"ramp": 0, "rate": 37}, {"ramp": 2, "speed": 0.3}])
def test_a_trajectory_keeps_to_the_limits_and_the_path(tables, timing):
    speed, ramp = timing.get("speed", 1), timing.get("ramp", 0.25)
    limits = np.array([2, 2, 2.2, 2.2, 2.8, 2.8, 3.2]) * speed
    for index, (world, start, goal, _) in enumerate(tables[:10]):
        path = planning.plan(world, start, goal, shorten=index % 2).path
        timed = planning.time_path(world, np.repeat(path, 2, axis=0), **timing)
        speeds = np.diff(timed.positions, axis=0) / np.diff(timed.times)[:, None]
        assert 0.3 < (np.abs(speeds) / limits).max() <= 1 + 1e-9
        assert (timed.positions[[0, -1]] == [start, goal]).all()
        assert world.check_path(timed.positions)
        assert np.linalg.norm(np.diff(timed.positions, axis=0), axis=1).sum() == pytest.approx(
            np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        )
        if ramp:
            assert (np.abs(np.diff(speeds, axis=0)) * 100 <= limits / ramp + 1e-6).all()
            assert np.allclose(
                (timed.velocities[1:] + timed.velocities[:-1]) / 2, speeds, atol=0.04
            )
    assert len(planning.time_path(world, [start, start]).times) == 1


def test_a_mimic_joints_speed_limits_its_leader(tmp_path):
    mimic = '<limit velocity="1"/><mimic joint="=a" multiplier="-4"/>'
    parts = [robots.joint("=a", "base", "x"), robots.joint("b", "base", "y", more=mimic)]
    urdf = robots.write(tmp_path / "r.urdf", *map(robots.link, ("base", "x", "y")), *parts)
    timed = planning.time_path(planning.ArmWorld(planning.load_robot(urdf)), [[0], [1]], ramp=0)
    assert timed.times[-1] == pytest.approx(4)
    timed.save(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().startswith("time,'=a\n0.0,0.0\n")
