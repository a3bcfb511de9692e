import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from heeler import planning
from heeler.planning.arm.problems import find_scene_file
from tests.planning.arm.robots import link, make_chain, make_slider

HOME = {"turn": 0, "lift": -0.3, "twist": 0, "bend": 1.6, "roll": 0, "pitch": 1.5, "spin": 0}
TOLERANCES = ("tolerance_above", "tolerance_below")


@pytest.fixture
def solve_request(write_yaml):
    """Returns the request's world, and the last state of its path."""

    def solve(robot, start, goal, scene=None, attached=(), **options):
        state = {"joint_state": {"name": [*start], "position": [*start.values()]}}
        state["attached_collision_objects"] = list(attached)
        path = write_yaml({"start_state": state, "goal_constraints": [goal]})
        problem = planning.load_request(path, robot, scene, **options)
        return problem.world, planning.plan(*problem[:3], max_samples=50_000).path[-1]

    return solve


def make_pose_goal(link_name, frame, *positions, primitive=None, rotation=None, **orientation):
    region = {
        "primitives": [primitive or {"type": "sphere", "dimensions": [1e-3]} for _ in positions],
        "primitive_poses": [{"position": np.asarray(p, float).tolist()} for p in positions],
    }
    common = {"link_name": link_name, "header": {"frame_id": frame}}
    goal = {"position_constraints": [common | {"constraint_region": region}]}
    if rotation is not None:
        quaternion = Rotation.from_matrix(rotation).as_quat().tolist()
        goal["orientation_constraints"] = [common | {"orientation": quaternion, **orientation}]
    return goal


@pytest.fixture
def blocked_scene():
    """A slider's tip cannot be between x = 1.2 and 1.8."""
    scene = planning.Scene()
    scene.add_sphere("rock", 0.2, (1.5, 0, 0))
    return scene


@pytest.mark.parametrize(
    ("position", "tolerance", "low", "high"),
    [(1.0, 0.5, 1.0, 1.0), (1.5, 0.32, 1.18, 1.2), (-2.2, 0.3, -2, -1.9)],
)
def test_joint_tolerance_is_used_only_if_the_target_is_invalid(
    build_robot, solve_request, blocked_scene, position, tolerance, low, high
):
    constraint = {"joint_name": "x", "position": position}
    goal = {"joint_constraints": [constraint | dict.fromkeys(TOLERANCES, tolerance)]}
    _, (x,) = solve_request(build_robot(make_slider()), {"x": 0.3}, goal, blocked_scene)
    assert low <= x <= high


def test_joint_region_without_a_valid_state_is_reported(build_robot, solve_request, blocked_scene):
    goal = {"joint_constraints": [{"joint_name": "x", "position": 1.5, "tolerance_below": 0.1}]}
    with pytest.raises(ValueError, match=r"no state within .*tip touches rock"):
        solve_request(build_robot(make_slider()), {"x": 0.3}, goal, blocked_scene)


@pytest.mark.parametrize(
    "primitive",
    [
        {"type": "sphere", "dimensions": [0.33]},
        {"type": "box", "dimensions": [0.66, 0.01, 0.01]},
        {"type": "cylinder", "dimensions": [0.01, 0.33]},
    ],
)
def test_position_region_is_used_if_its_center_collides(
    build_robot, solve_request, blocked_scene, primitive
):
    goal = make_pose_goal("tip", "base", (9, 0, 0), (1.5, 0, 0), primitive=primitive)
    _, (x,) = solve_request(build_robot(make_slider()), {"x": 0.3}, goal, blocked_scene)
    assert 1.17 <= x < 1.2


def test_goal_frame_moves_with_another_arm(build_robot, solve_request, isa):
    robot = build_robot([link("base"), *make_chain("l", "base", 4), *make_chain("r", "base", 4)])
    reference = planning.ArmWorld(robot)
    for state in np.random.default_rng(0).uniform(-1, 1, (5, 8)):
        left, right = reference.forward_kinematics(state, ["l4", "r4"])
        expected = np.linalg.inv(left) @ right
        goal = make_pose_goal("r4", "l4", expected[:3, 3], rotation=expected[:3, :3])
        world, end = solve_request(robot, dict.fromkeys(robot.joints, 0), goal)
        left, right = world.forward_kinematics(end, ["l4", "r4"])
        assert np.linalg.inv(left) @ right == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("parameterization", [0, 1])
def test_orientation_tolerance_lets_five_joints_reach_a_pose(
    build_robot, solve_request, parameterization
):
    robot = build_robot([link("base"), *make_chain("a", "base", 5)])
    reference, rng = planning.ArmWorld(robot), np.random.default_rng(0)
    tolerances = {"x": 0.6, "y": 0.02, "z": 0.02}
    fields = {f"absolute_{axis}_axis_tolerance": value for axis, value in tolerances.items()}
    for pose in reference.forward_kinematics(rng.uniform(-1, 1, (8, 5))):
        error = Rotation.from_rotvec((0.4, 0, 0)).as_matrix()
        target = error @ pose[:3, :3] if parameterization else pose[:3, :3] @ error
        goal = make_pose_goal(
            "a5", "", pose[:3, 3], rotation=target, parameterization=parameterization, **fields
        )
        world, end = solve_request(robot, dict.fromkeys(robot.joints, 0), goal)
        reached = world.forward_kinematics(end)
        errors = Rotation.from_matrix(target.T @ reached[:3, :3]).as_euler("XYZ")
        if parameterization:
            errors = Rotation.from_matrix(reached[:3, :3] @ target.T).as_rotvec()
        assert (np.abs(errors) <= [*tolerances.values()]).all()
        assert np.linalg.norm(reached[:3, 3] - pose[:3, 3]) <= 1e-3


def test_goal_may_name_a_subframe_an_offset_and_an_object(solve_request):
    pen = {"id": "pen", "primitives": [{"type": 2, "dimensions": [0.01]}]}
    pen |= {"pose": {"position": [0, 0, 0.1]}, "subframe_names": ["nib"]}
    pen["subframe_poses"] = [{"position": [0, 0, 0.05]}]
    scene = planning.Scene(base=(1, 0, 0))
    scene.add_sphere("dot", 0.001, (1.5, 0.2, 0.2))
    goal = make_pose_goal("pen/nib", "dot", (0, 0, 0.1))
    goal["position_constraints"][0]["target_point_offset"] = {"x": 0.03}
    attached = [{"link_name": "hand", "object": pen}]
    world, end = solve_request(planning.load_robot(), HOME, goal, scene, attached, hand="elbow")
    point = world.forward_kinematics(end, "hand") @ (0.03, 0, 0.15, 1)
    assert point[:3] == pytest.approx([1.5, 0.2, 0.3], abs=1e-4)


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ({"visibility_constraints": [{}]}, "visibility_constraints are not supported"),
        (
            {"joint_constraints": [{"joint_name": "x", "position": 1, "tolerance": 1}]},
            "'tolerance'",
        ),
        ({"joint_constraints": [{"joint_name": "x", "position": x} for x in (0, 1)]}, "no value"),
        (make_pose_goal("tip", "camera", (1, 0, 0)), "unknown frame 'camera'"),
        (make_pose_goal("world", "", (1, 0, 0)), "link_name must be a link"),
        (make_pose_goal("tip", "", (1, 0, 0), primitive={"type": 4, "dimensions": [1, 1]}), "cone"),
    ],
)
def test_invalid_goal_is_rejected(build_robot, solve_request, goal, cause):
    with pytest.raises(ValueError, match=cause):
        solve_request(build_robot(make_slider()), {"x": 0.3}, goal)


@pytest.mark.parametrize("name", ["scene01.yaml", "scene01.yml", "Scene1.YAML"])
def test_scene_file_is_found_beside_its_request(write_yaml, name):
    request, _, scene = (write_yaml({}, each) for each in ("request01.yaml", "scene10.yaml", name))
    assert find_scene_file(request) == scene


def test_invalid_alternatives_are_skipped(build_robot, write_yaml, blocked_scene):
    goals = [{"joint_constraints": [{"joint_name": "x", "position": x}]} for x in (1.5, 9, 1)]
    state = {"joint_state": {"name": ["x"], "position": [0.3]}}
    path = write_yaml({"start_state": state, "goal_constraints": goals})
    problem = planning.load_request(path, build_robot(make_slider()), blocked_scene)
    assert planning.plan(*problem[:3]).goal_index == 2


def test_wide_euler_tolerances_are_reached(solve_request):
    world, rng = planning.ArmWorld(planning.load_robot()), np.random.default_rng(0)
    tolerances = np.array([3.1, 1.5, 0.01])
    fields = {
        f"absolute_{a}_axis_tolerance": float(t) for a, t in zip("xyz", tolerances, strict=True)
    }
    states = rng.uniform(world.low, world.high, (15, 7))
    for pose in world.forward_kinematics(states[world.is_valid(states)]):
        error = Rotation.from_euler("XYZ", rng.uniform(-0.9, 0.9, 3) * tolerances).as_matrix()
        target = pose[:3, :3] @ error.T
        goal = make_pose_goal("hand", "", pose[:3, 3], rotation=target, **fields)
        reached = world.forward_kinematics(solve_request(world.robot, HOME, goal)[1])
        errors = Rotation.from_matrix(target.T @ reached[:3, :3]).as_euler("XYZ")
        assert (np.abs(errors) <= tolerances).all()
