"""The real client, against a mock server on loopback."""

import asyncio
import contextlib
import json
import socket
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heeler import pursuit
from heeler.cli import main
from heeler.pursuit.flight.airsim import AirSimFlight
from heeler.pursuit.flight.airsim_settings import AirSimOptions
from heeler.pursuit.flight.blocks import places_of
from heeler.pursuit.flight.interface import axes_of, heading_of
from heeler.pursuit.flight.weather import Conditions
from tests.pursuit.mock_airsim import FORWARD_ONLY, ZERO_YAW_RATE, Server, Simulator

STARTS = np.array([[[1, 1], [1, 1], [1, 1]]], float)  # the row and column of each drone


@pytest.fixture
def settings(heeler):
    heeler("pursuit fly --airsim-settings settings.json")
    return json.loads(Path("settings.json").read_text())


@contextlib.contextmanager
def start_flight(simulator):
    """Yields an `AirSimFlight` without wind or noise, whose drones face east at `STARTS`."""
    with Server(simulator) as server:
        flight = AirSimFlight(Conditions(wind=0, noise=0), AirSimOptions(airsim=server.address))
        with contextlib.closing(flight):
            flight.connect()
            city, keys = pursuit.City(np.zeros((5, 5), int)), np.zeros(1, np.uint64)
            flight.begin([city], places_of(STARTS), np.zeros((1, 3)), keys)
            yield flight


def fly_step(flight, cells, headings=(0, 0, 0)):
    """Returns the [ticks, 3, 7] poses of one step of 3 s."""
    flight.send(places_of(cells), np.array([headings], float), 3)
    poses = []
    for _ in range(round(3 / flight.tick)):
        flight.advance(np.arange(1))
        poses.append(flight.poses()[0])
    return np.array(poses)


def create_hovering_scout(settings):
    """Returns a simulator and its scout, which is at rest 50 m above its spawn point."""
    simulator = Simulator(settings)
    scout = simulator.vehicles["scout"]
    simulator.enableApiControl(True, "scout")
    scout.teleport([0.0, 0.0, -50.0], 0.0)
    simulator.moveByVelocity(0, 0, 0, 10, 0, ZERO_YAW_RATE, "scout")
    simulator.simulate(6)
    scout.teleport([0.0, 0.0, -50.0], 0.0)
    return simulator, scout


def test_stationary_drones_hold_position_and_turn(settings):
    simulator, headings = Simulator(settings), np.array([np.pi / 2, -np.pi / 2, 3])
    with start_flight(simulator) as flight:
        poses = fly_step(flight, STARTS, headings)
        assert not flight.crashed().any()
    assert np.abs(poses[..., :3] - places_of(STARTS)).max() < 0.1
    assert heading_of(axes_of(poses[-1, :, 3:])) == pytest.approx(headings, abs=0.1)
    assert [vehicle.goal_timeout_count for vehicle in simulator.vehicles.values()] == [0, 0, 0]


@pytest.mark.parametrize(
    "timing", [{}, {"command_delay": 0.1}, {"real_time_factor": 0.5}, {"real_time_factor": 1.4}]
)
def test_two_cell_move_arrives_without_overshoot(settings, timing):
    simulator, targets = Simulator(settings, **timing), STARTS + np.array([[0, 2], [0, 1], [0, 1]])
    with start_flight(simulator) as flight:
        start_time = simulator.seconds
        poses = np.concatenate([fly_step(flight, targets) for _ in range(2)])
        assert simulator.seconds - start_time == pytest.approx(6, abs=0.07)
    errors = poses[..., :3] - places_of(targets)
    assert np.abs(errors[len(poses) // 2 - 1 :]).max() < 1  # from the end of the first step
    assert errors[..., 0].max() < 1  # a wall can be 2 m beyond the target
    assert np.abs(errors[:, 1:, 2]).max() < 1  # these two have 2 m of headroom


@pytest.mark.parametrize("get_state", [None, lambda name: {}])
def test_server_without_timestamps_runs_for_the_requested_time(settings, get_state):
    simulator = Simulator(settings)
    simulator.getMultirotorState = get_state
    with start_flight(simulator) as flight:
        start_time = simulator.seconds
        fly_step(flight, STARTS)
        assert simulator.seconds - start_time == pytest.approx(3)


def test_stalled_clock_raises(heeler, settings):
    with Server(Simulator(settings, real_time_factor=0)) as server:
        line = f"pursuit fly --airsim {server.address} --timeout 1 --episodes 1 --step-limit 1"
        message = heeler(line, status=2)
    assert "did not simulate 0.1 s within 1 s" in message


@pytest.mark.parametrize(
    ("vehicle", "key", "value"),
    [
        (None, "ClockType", "ScalableClock"),
        (None, "PhysicsEngineName", "ExternalPhysicsEngine"),
        ("scout", "VehicleType", "PX4Multirotor"),
        ("evader", "EnableCollisions", False),
    ],
)
def test_unsupported_setting_raises(settings, vehicle, key, value):
    (settings["Vehicles"][vehicle] if vehicle else settings)[key] = value
    with (
        Server(Simulator(settings)) as server,
        pytest.raises(ValueError, match=f"{key} must be .*, got {value}"),
    ):
        pursuit.fly(episodes=1, step_limit=1, airsim=server.address)


def test_equivalent_spellings_of_settings_are_accepted(settings):
    settings |= {"ClockSpeed": 1.0, "ClockType": ""}
    settings["Vehicles"]["scout"] |= {"VehicleType": "simpleflight", "EnableCollisions": True}
    with start_flight(Simulator(settings)) as flight:
        assert flight.poses()[..., :3] == pytest.approx(places_of(STARTS))


def test_block_that_cannot_be_removed_raises(heeler, settings):
    simulator = Simulator(settings)
    simulator.objects["heeler_old"] = (500, 0, 0), (1, 1, 1)
    simulator.simDestroyObject = lambda name: False
    with Server(simulator) as server:
        message = heeler(f"pursuit fly --airsim {server.address} --episodes 1", status=2)
    assert "could not remove heeler_old" in message


# The displacement north, east and down after 0.6, 1.2 and 3 s, measured with Cosys-AirSim's
# SimpleFlight firmware and FastPhysicsEngine.
@pytest.mark.parametrize(
    ("velocity", "expected"),
    [
        ((2, 0, 0), [(0.23, 0, -0.12), (0.97, 0, -0.19), (4.23, 0, -0.19)]),
        ((0, 8, 0), [(0, 0.86, -0.70), (0, 3.86, -1.81), (0, 16.56, -2.30)]),
        ((0, 0, -2), [(0, 0, -0.93), (0, 0, -2.23), (0, 0, -5.92)]),
    ],
)
def test_mock_step_response_matches_airlib(settings, velocity, expected):
    simulator, scout = create_hovering_scout(settings)
    simulator.moveByVelocity(*velocity, 10, 0, ZERO_YAW_RATE, "scout")
    for seconds, displacement in zip((0.6, 0.6, 1.8), expected, strict=True):
        simulator.simContinueForTime(seconds)
        errors = np.abs(np.add(scout.position, [0, 0, 50]) - displacement)
        assert (errors < [0.06, 0.06, 0.25]).all()


def test_mock_move_to_position_ignores_near_targets_and_overshoots_far_ones(settings):
    simulator, scout = create_hovering_scout(settings)
    face_east = {"is_rate": False, "yaw_or_rate": 90}
    simulator.moveToPosition(0.7, 0, -50, 1, 60, 0, face_east, -1, 1, "scout")
    simulator.simulate(3)
    assert (scout.position[0], scout.yaw) == (0, 0)

    simulator.moveToPosition(10, 0, -50, 4.67, 60, 0, ZERO_YAW_RATE, -1, 1, "scout")
    simulator.simulate(4.1)
    assert scout.position[0] == pytest.approx(12.34, abs=0.2)  # as measured with AirLib


def test_mock_task_ends_by_cancellation_or_duration_and_then_hovers(settings):
    simulator, scout = create_hovering_scout(settings)
    simulator.simPause(True)
    results = []
    for yaw_mode in (ZERO_YAW_RATE, {"is_rate": False, "yaw_or_rate": 0}):
        arguments = (0, 1, 0, 2, FORWARD_ONLY, yaw_mode, "scout")
        simulator.handle_request("moveByVelocity", arguments, results.append)
    assert (results, scout.position) == ([False], [0, 0, -50])
    simulator.simContinueForTime(2)
    assert (results, scout.goal.mode) == ([False, True], "velocity")
    assert scout.yaw == pytest.approx(np.pi / 2, abs=0.1)
    simulator.simContinueForTime(0.08)
    assert scout.goal.mode == "position"


def test_mock_vehicle_falls_without_a_command_and_takes_off(settings):
    simulator = Simulator(settings)
    simulator.enableApiControl(True, "scout")
    simulator.simulate(1)
    assert simulator.simGetCollisionInfo("scout")["object_name"] == "Ground"
    ground_z = simulator.vehicles["scout"].position[2]
    simulator.takeoff(20, "scout")
    simulator.simulate(8)
    assert 1.3 < ground_z - simulator.vehicles["scout"].position[2] < 2


def test_games_go_as_on_the_grid(heeler, settings):
    simulator = Simulator(settings, ground=2)
    simulator.objects["heeler_old"] = simulator.objects["Tree"] = (500, 0, 0), (1, 1, 1)
    with Server(simulator) as server:
        line = (
            f"pursuit fly --airsim {server.address} --origin 40 -7 2 --episodes 3 --step-limit 12"
        )
        figures = heeler(f"{line} --out f --tracks --json")
    assert (figures["same_as_grid"], figures["crashes"]) == (3, 0)
    steps = pd.read_csv("f/games.csv")["steps"]
    assert simulator.seconds == pytest.approx(3 * steps.sum() + 3 * 2.4, abs=0.5)
    assert simulator.calls.count("simSetKinematics") == 3 * 3 * 2  # only before a game
    assert pd.read_csv("f/tracks/0000-evader.csv")["up"].mean() == pytest.approx(2, abs=0.2)
    assert list(simulator.objects) == ["Tree"]
    assert not simulator.paused
    assert not any(simulator.wind)


def test_a_block_in_the_way_is_a_crash(settings):
    simulator = Simulator(settings)
    simulator.objects["Bridge"] = (-60, 60, -2), (200, 200, 1)
    with Server(simulator) as server:
        flights = pursuit.fly(episodes=1, step_limit=3, airsim=server.address)
    assert flights.summary()["crashes_by_role"] == {"scout": 0, "interceptor": 0, "evader": 1}


def test_it_flies_from_within_an_event_loop(settings):
    async def as_in_a_notebook(address):
        return pursuit.fly(episodes=1, airsim=address, step_limit=2)

    with Server(Simulator(settings)) as server:
        assert len(asyncio.run(as_in_a_notebook(server.address)).games) == 1


@pytest.mark.parametrize(("failure", "cause"), [("drops", "dropped"), ("silent", "within 1 s")])
def test_a_lost_link_keeps_the_finished_games(settings, capsys, failure, cause):
    with Server(Simulator(settings), 2.5 * (2.4 + 9), failure) as server:
        line = f"pursuit fly --airsim {server.address} --timeout 1 --step-limit 3 --out f --json"
        assert main([*line.split(), "--tracks"]) == 2
    out, err = capsys.readouterr()
    assert cause in err
    assert "2 of 100 games were finished and kept in f" in err
    assert "Traceback" not in err
    assert json.loads(out) == json.loads(Path("f/summary.json").read_text()) | {"out": "f"}
    assert len(pd.read_csv("f/games.csv")) == json.loads(out)["episodes"] == 2
    assert len(list(Path("f/tracks").iterdir())) == 6


@pytest.mark.parametrize(
    ("method", "answer", "cause"),
    [
        ("simGetGroundTruthKinematics", None, "not understood"),
        ("simGetGroundTruthKinematics", {}, "not understood"),
        ("simGetCollisionInfo", "no", "not understood"),
        ("listVehicles", None, "not understood"),
        ("getSettingsString", "", "getSettingsString that is not understood"),
        ("armDisarm", False, "would not arm the scout"),
        ("simSpawnObject", "", "could not make a block"),
    ],
)
def test_a_useless_answer_is_named(heeler, settings, method, answer, cause):
    simulator = Simulator(settings)
    setattr(simulator, method, lambda *_: answer)
    with Server(simulator) as server:
        assert cause in heeler(f"pursuit fly --airsim {server.address}", status=2)


def test_a_refused_connection_is_named(heeler):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and does not listen
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        message = heeler(f"pursuit fly --airsim {address} --out f", status=2)
    assert f"AirSim at {address} refused the connection" in message
    assert not Path("f").exists()


def test_what_the_simulator_lacks_is_named(heeler, settings):
    def message(simulator, options=""):
        with Server(simulator) as server:
            line = f"pursuit fly --airsim {server.address} --episodes 1 --step-limit 1 {options}"
            return heeler(line, status=2)

    assert "'Brick': The choices are Cube, 1M_Cube" in message(Simulator(settings), "--asset Brick")
    assert "ClockSpeed must be 1" in message(Simulator(settings | {"ClockSpeed": 4}))
    grounded = Simulator(settings)
    grounded.moveByVelocity = None
    assert "refused moveByVelocity" in message(grounded)
    settings["Vehicles"]["Drone1"] = settings["Vehicles"].pop("evader")
    assert "no vehicle called evader" in message(Simulator(settings))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--airsim 127.0.0.1:port", "HOST or HOST:PORT"),
        ("--origin 1 2 3", "origin is for AirSim"),
        ("--airsim-settings settings.json", "already exists"),
    ],
)
def test_a_mistake_is_named(heeler, settings, options, cause):
    assert cause in heeler(f"pursuit fly {options}", status=2)


@pytest.mark.parametrize(("package", "extra"), [("mujoco", "sim3d"), ("cosysairsim", "airsim")])
def test_a_missing_extra_is_named(heeler, monkeypatch, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    for module in ("physics", "link", "airsim"):
        monkeypatch.delitem(sys.modules, f"heeler.pursuit.flight.{module}", raising=False)
    option = "--airsim 127.0.0.1:0" * (extra == "airsim")
    assert f'pip install ".[{extra}]"' in heeler(f"pursuit fly {option}", status=2)
