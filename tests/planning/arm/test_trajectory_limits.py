import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler import planning
from heeler.planning.arm.speed_profile import compute_profile
from tests.planning.arm.robots import make_limit, make_slider

RATE = 1000


def measure_peak_rates(world, path, **timing):
    """Returns the largest velocity, acceleration and jerk, by differences of the positions."""
    positions = planning.time_path(world, path, rate=RATE, **timing).positions
    padded = np.pad(positions, ((3, 3), (0, 0)), "edge")
    return [np.abs(np.diff(padded, n, axis=0)).max() * RATE**n for n in (1, 2, 3)]


optional_times = st.just(0.0) | st.floats(1e-3, 10)


@given(st.floats(1e-3, 10), optional_times, optional_times)
def test_profile_is_within_its_limits_and_reaches_one(velocity_time, acceleration_time, jerk_time):
    profile = compute_profile(*np.array([velocity_time, acceleration_time, jerk_time]))
    times = np.linspace(0, profile.duration, 501)
    distances, velocities = profile.evaluate(times)
    assert distances[[0, -1]] == pytest.approx([0, 1])
    padded = np.pad(distances, 3, "edge")
    usage = [
        np.abs(np.diff(padded, n)).max() / times[1] ** n * limit
        for n, limit in enumerate((velocity_time, acceleration_time, jerk_time), 1)
    ]
    assert 0.98 < max(usage) < 1 + 1e-5
    assert np.trapezoid(velocities, times) == pytest.approx(1, abs=0.005)


def make_limits_file(**entry):
    flags = {f"has_{key[4:]}_limits": True for key in entry if "position" not in key}
    return {"joint_limits": {"x": flags | entry}}


def test_trajectory_reaches_but_keeps_each_limit_of_the_file(build_robot):
    limits = make_limits_file(max_velocity=1.5, max_acceleration=8, max_jerk=60, max_position=1.9)
    nested = {"/**": {"ros__parameters": {"robot_description_planning": limits}}}
    world = planning.ArmWorld(build_robot(make_slider(), joint_limits=nested))
    assert world.high == [1.9]
    peaks = measure_peak_rates(world, [[0.3], [1.9], [1.8]])
    assert peaks == pytest.approx([1.5, 8, 60], rel=0.02)
    assert (np.array(peaks) <= [1.5001, 8.0001, 60.001]).all()
    assert measure_peak_rates(world, [[0.3], [1.9]], ramp=0)[1] <= 8.0001
    assert measure_peak_rates(world, [[0.3], [1.9]], ramp=1)[1] <= 1.5001


@pytest.mark.parametrize("attribute", ["acceleration", "deceleration", "drake:acceleration"])
def test_urdf_acceleration_limit_is_kept(build_robot, attribute):
    world = planning.ArmWorld(build_robot(make_slider(make_limit(-2, 2, more=f'{attribute}="2"'))))
    assert measure_peak_rates(world, [[0.3], [1.9]])[1] == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [0.5, 0.8]),
        ({"max_velocity_scaling_factor": 0.2, "max_acceleration_scaling_factor": 0.5}, [0.2, 4]),
        ({"max_velocity_scaling_factor": 7, "max_acceleration_scaling_factor": -1}, [1, 8]),
        ({"max_cartesian_speed": 0.1}, [0.1, 0.8]),
    ],
)
def test_request_overrides_the_default_scaling(build_robot, write_yaml, fields, expected):
    defaults = {"default_velocity_scaling_factor": 0.5, "default_acceleration_scaling_factor": 0.1}
    robot = build_robot(make_slider(), joint_limits=make_limits_file(max_acceleration=8) | defaults)
    request = {
        "start_state": {"joint_state": {"name": ["x"], "position": [0.3]}},
        "goal_constraints": [{"joint_constraints": [{"joint_name": "x", "position": 1.9}]}],
    }
    world, start, goal, _ = planning.load_request(write_yaml(request | fields), robot)
    assert measure_peak_rates(world, [start, goal])[:2] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("link", ["hand", "elbow"])
def test_cartesian_speed_limit_is_kept(link):
    for world, start, goal, _ in planning.make_problems("table", 4, seed=2):
        limited = planning.ArmWorld(
            world.robot, world.scene, max_cartesian_speed=0.1, cartesian_speed_link=link
        )
        states = planning.time_path(limited, planning.plan(world, start, goal).path).positions
        positions = world.forward_kinematics(states, link)[:, :3, 3]
        assert 0.09 < np.linalg.norm(np.diff(positions, axis=0), axis=1).max() * 100 < 0.1001


def test_colliding_path_is_rejected(build_robot):
    world = planning.ArmWorld(build_robot(make_slider()))
    world.scene.add_box("wall", (0.01, 1, 1), (1, 0, 0))
    with pytest.raises(ValueError, match="edge from state 1: tip touches wall"):
        planning.time_path(world, [[0.3], [0.5], [1.5]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"joint_limit": {}}, "unknown field 'joint_limit'"),
        ({"joint_limits": {"y": {}}}, "unknown joint 'y'"),
        ({"joint_limits": {"x": {"max_velocty": 1}}}, "joint x: unknown field 'max_velocty'"),
        ({"joint_limits": {"x": {"has_jerk_limits": True}}}, "max_jerk is missing"),
        (make_limits_file(max_acceleration=0), "max_acceleration must be positive"),
        (make_limits_file(min_position=3), "lower position limit"),
    ],
)
def test_invalid_joint_limits_file_is_rejected(build_robot, content, cause):
    with pytest.raises(ValueError, match=cause):
        build_robot(make_slider(), joint_limits=content)


def test_solve_command_applies_joint_limits(heeler, write_yaml):
    path = write_yaml(
        {"joint_limits": {"turn": {"has_velocity_limits": True, "max_velocity": 0.1}}}
    )
    goal = "1 -0.3 0 1.6 0 1.5 0"
    line = f"plan solve --robot heron --start-state home --goal {goal} --joint-limits {path} --json"
    assert heeler(line)["duration"] == pytest.approx(10.25)
