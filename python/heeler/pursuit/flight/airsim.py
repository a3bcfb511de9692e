"""Flies the drones in AirSim by velocity commands. The simulator stays paused between ticks.

AirSim's frame is north, east and down. Objects are placed in the level's frame, but each vehicle's
poses count from where it was spawned.

`moveToPosition` is not used: it sends no command for a target within its lookahead distance, not
even the yaw, and it does not brake before a distant target.
"""

import contextlib
import json
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Flags
from heeler.pursuit.city import City
from heeler.pursuit.flight.airsim_settings import AirSimOptions, find_unsupported_setting
from heeler.pursuit.flight.blocks import blocks_of
from heeler.pursuit.flight.interface import Doubles, level
from heeler.pursuit.flight.link import Link, airsim
from heeler.pursuit.flight.position_controller import compute_velocity_commands
from heeler.pursuit.flight.weather import Conditions, Weather
from heeler.pursuit.layouts import ROLES
from heeler.pursuit.players import Keys
from heeler.settings import unknown

PREFIX = "heeler_"  # of the blocks' names
SETTLING = 24  # ticks before a game, in which the rotors spin up
# Simulated seconds. A command must outlast its tick: 60 ms after one expires, SimpleFlight switches
# to hovering, which resets its throttle integrator.
COMMAND_DURATION = 0.5
CLOCK_TOLERANCE = 0.02  # simulated seconds by which a tick may end early; the next one makes it up


def _swapped(vectors: Any) -> Doubles:
    """From east, north and up to north, east and down, or back."""
    return np.asarray(vectors, np.float64)[..., [1, 0, 2]] * [1, 1, -1]


def _swapped_turn(quaternion: Any) -> Doubles:
    """The same for w, x, y, z. A drone's own axes are ahead, left, up; or ahead, right, down."""
    w, x, y, z = quaternion
    return np.asarray(np.array([w + z, x + y, x - y, w - z]) / np.sqrt(2))


def _vector(values: Doubles) -> Any:
    return airsim.Vector3r(*values.tolist())


def _names(answer: Any) -> list[str]:
    return [name.strip() for name in answer]


def _parse_settings(text: str) -> tuple[str | None, Doubles]:
    """Returns the message for an unsupported setting, if any, and the [3, 3] spawn positions."""
    settings = json.loads(text.lstrip("\ufeff"))
    vehicles = [settings.get("Vehicles", {}).get(role, {}) for role in ROLES]
    spawns = np.array([[each.get(axis, 0) for axis in "XYZ"] for each in vehicles], np.float64)
    return find_unsupported_setting(settings), spawns


def _parse_kinematics(state: Any) -> Doubles:
    """Returns the position, the quaternion as w, x, y, z, and the velocity, in one array.

    The client fills a missing field with zeros from its class, so fields are read from `vars`.
    """
    fields = {"position": "xyz", "orientation": "wxyz", "linear_velocity": "xyz"}
    values = np.array(
        [vars(vars(state)[name])[f"{axis}_val"] for name, axes in fields.items() for axis in axes],
        np.float64,
    )
    if not (np.abs(values) < 1e7).all():
        raise ValueError(f"the position, orientation and velocity are {values.tolist()}")
    return values


def _parse_timestamp(state: Any) -> int:
    return int(state.timestamp)


def _is_crash(collision: Any) -> bool:
    return bool(vars(collision)["has_collided"]) and collision.object_name not in ROLES


class AirSimFlight:
    """A `Flight` of one game at a time. `close` takes its city away again."""

    games = 1
    tick = 0.1

    def __init__(self, conditions: Conditions, options: AirSimOptions) -> None:
        self._conditions, self._options = conditions, options
        self._link = Link(options.airsim or "", options.timeout)
        self._city: City | None = None
        self._blocks: list[str] = []
        self._moves: list[Any] = []
        self._in_control = False
        self._timestamp = 0  # AirSim's clock in nanoseconds; 0 if the server reports none
        self._time_debt = 0.0  # simulated seconds by which AirSim is behind the ticks

    def connect(self) -> None:
        call = self._link.call
        vehicles = call("listVehicles", read=_names)
        if missing := [role for role in ROLES if role not in vehicles]:
            raise ValueError(
                f"AirSim has no vehicle called {', '.join(missing)}, but has {vehicles}. "
                "Start it with the file of: heeler pursuit fly --airsim-settings settings.json"
            )
        # Asking for one that it lacks would crash the simulator.
        if self._options.asset not in (assets := call("simListAssets", read=_names)):
            cubes = [name for name in assets if "cube" in name.lower()][:20]
            raise unknown("asset of AirSim's level", self._options.asset, cubes or assets[:20])
        unsupported_setting, spawns = call("getSettingsString", read=_parse_settings)
        if unsupported_setting:
            raise ValueError(unsupported_setting)
        self._corners = np.subtract(self._options.origin, spawns)  # in each vehicle's frame

        self._in_control = True
        call("simPause", False)
        for role in ROLES:
            call("enableApiControl", True, role)
            # One that is still flying from an earlier run may have to be disarmed first.
            if not any(call("armDisarm", arm, role) and arm for arm in (True, False, True)):
                raise ConnectionError(f"AirSim would not arm the {role}")
        call("simPause", True)
        with contextlib.suppress(ConnectionError):  # a lost connection fails the next call too
            self._timestamp = self._read_timestamp()
        self._blocks = call(
            "simListSceneObjects", f"{PREFIX}.*", read=_names
        )  # of a run that was cut off

    def close(self) -> None:
        last: list[tuple[Any, ...]] = [("simDestroyObject", name) for name in self._blocks]
        last += [("simSetWind", airsim.Vector3r()), ("simPause", False)]
        self._link.close(*last if self._in_control else ())

    def _build(self, city: City) -> None:
        while self._blocks:
            if self._link.call("simDestroyObject", name := self._blocks.pop()) is False:
                raise ConnectionError(f"AirSim could not remove {name}, a block of an earlier map")
        for index, (kind, centre, size) in enumerate(blocks_of(city)):
            pose = airsim.Pose(_vector(_swapped(centre) + self._options.origin))
            how = (f"{PREFIX}{kind}_{index}", self._options.asset, pose, _vector(size[[1, 0, 2]]))
            if not (name := self._link.call("simSpawnObject", *how)):
                raise ConnectionError(f"AirSim could not make a block of its {self._options.asset}")
            self._blocks.append(name)
        self._city = city

    def begin(self, cities: list[City], places: Doubles, headings: Doubles, keys: Keys) -> None:
        if cities[0] != self._city:
            self._build(cities[0])
        self._weather = Weather(self._conditions, keys, self.tick)
        self._error, self._crashed = np.zeros((3, 3)), np.zeros((1, 3), np.bool_)
        self._link.call("simSetWind", airsim.Vector3r())
        self.send(places, headings, 0)
        # They sag while the rotors spin up, so they are put in place again once they hover.
        for ticks in (SETTLING, 0):
            for role, place, turn in zip(
                ROLES, _swapped(places[0]) + self._corners, level(headings[0]), strict=True
            ):
                state = airsim.KinematicsState()
                for name in (
                    "linear_velocity",
                    "angular_velocity",
                    "linear_acceleration",
                    "angular_acceleration",
                ):
                    setattr(state, name, airsim.Vector3r())  # the client sends only what was set
                w, x, y, z = _swapped_turn(turn).tolist()
                state.position, state.orientation = _vector(place), airsim.Quaternionr(x, y, z, w)
                self._link.call("simSetKinematics", state, True, role)
            self._read_kinematics()
            for _ in range(ticks):
                self._run_tick()
        self._collided()

    def send(self, waypoints: Doubles, headings: Doubles, seconds: float) -> None:
        self._waypoints, self._headings = waypoints[0].copy(), headings[0].copy()

    def advance(self, playing: NDArray[np.intp]) -> None:
        wind, error = self._weather.next()
        self._error = error[0]
        self._link.call("simSetWind", _vector(_swapped(wind[0, 0])))  # it has one for all
        self._run_tick()
        self._crashed[0] |= self._collided()

    def _run_tick(self) -> None:
        """Runs the position controller and the simulator for one tick of simulated time.

        `simContinueForTime` counts wall-clock time, in which a busy machine simulates less.
        """
        # A run that was too long shortens the next tick, but never the ticks after that.
        self._time_debt = max(self._time_debt, -self.tick) + self.tick
        deadline = time.monotonic() + self.tick + self._options.timeout
        while self._time_debt > CLOCK_TOLERANCE:
            if time.monotonic() > deadline:
                raise ConnectionError(
                    f"AirSim did not simulate {self.tick} s within {self._options.timeout} s"
                )
            # Exactly one command per vehicle between runs: AirSim handles requests on several
            # threads, so it could reorder two commands.
            self._send_velocity_commands()
            self._time_debt -= self._continue(min(self._time_debt, self.tick), deadline)
            self._read_kinematics()

    def _send_velocity_commands(self) -> None:
        for move in self._moves:
            self._link.check(move, "moveByVelocity")
        # An error in a drone's position estimate is equivalent to the opposite waypoint offset.
        commands = compute_velocity_commands(
            self._poses, self._velocities, self._waypoints - self._error
        )
        yaws = (270 - np.degrees(self._headings)) % 360 - 180  # degrees, clockwise from north
        self._moves = [
            self._link.call(
                "moveByVelocityAsync",
                *command,
                COMMAND_DURATION,
                yaw_mode=airsim.YawMode(is_rate=False, yaw_or_rate=yaw),
                vehicle_name=role,
            )
            for role, command, yaw in zip(
                ROLES, _swapped(commands).tolist(), yaws.tolist(), strict=True
            )
        ]

    def _continue(self, seconds: float, deadline: float) -> float:
        """Unpauses AirSim for `seconds`, and returns the simulated seconds that elapsed."""
        self._link.call("simContinueForTime", seconds)
        while not self._link.call("simIsPause"):  # some versions answer before the time is up
            if time.monotonic() > deadline:
                raise ConnectionError(f"AirSim did not pause within {self._options.timeout} s")
            time.sleep(0.005)
        if not self._timestamp:
            return seconds
        start, self._timestamp = self._timestamp, self._read_timestamp()
        return (self._timestamp - start) / 1e9

    def _read_timestamp(self) -> int:
        return int(self._link.call("getMultirotorState", ROLES[0], read=_parse_timestamp))

    def _read_kinematics(self) -> None:
        rows = np.array(
            [
                self._link.call("simGetGroundTruthKinematics", role, read=_parse_kinematics)
                for role in ROLES
            ]
        )
        positions = _swapped(rows[:, :3] - self._corners)
        self._poses = np.hstack([positions, [_swapped_turn(row[3:7]) for row in rows]])
        self._velocities = _swapped(rows[:, 7:])

    def _collided(self) -> list[bool]:
        """Reading clears each vehicle's flag."""
        return [self._link.call("simGetCollisionInfo", role, read=_is_crash) for role in ROLES]

    def poses(self) -> Doubles:
        return self._poses[None].copy()

    def crashed(self) -> Flags:
        return self._crashed.copy()
