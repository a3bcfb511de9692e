"""A mock of AirSim's RPC server on loopback, with the behaviour of AirLib's SimpleFlight vehicles.

Each RPC method accepts exactly the arguments that the client sends. Vectors are north, east and
down, and a vehicle's positions count from its spawn point. As in AirLib:

- A move is a task that sets the firmware's goal every 20 ms of simulated time. Its request is
  answered when the task ends. A vehicle's next task cancels it, but a teleport does not.
- 60 ms after its last goal, a vehicle that has taken off holds its position and stops turning.
  One that has not taken off keeps that goal, which is initially zero throttle.
- The velocity controller works in the body frame, and sets the tilt and the throttle.

Gains, limits and drag are AirLib's. The attitude loop is reduced to a first-order lag, and a
collision is reported without a bounce.
"""

import contextlib
import json
import math
import re
import socket
import socketserver
import threading
from collections import deque
from typing import NamedTuple

import msgpack
import numpy as np

MOTIONS = ("linear_velocity", "angular_velocity", "linear_acceleration", "angular_acceleration")
TIMESTEP = 0.02  # s, AirLib's command period
GOAL_TIMEOUT_STEPS = 3
FORWARD_ONLY = 1  # the drivetrain in which a yaw angle counts from the direction of travel
GRAVITY, MAX_THRUST = 9.81, 16.5  # m/s^2
DRAG = (0.0066, 0.0072, 0.133)  # 1/m along each body axis
MAX_TILT, MAX_ANGULAR_RATE = math.pi / 5.5, 2.5
ANGLE_GAIN, YAW_RATE_GAIN = 6.25, 3.9  # 1/s
HALF_EXTENTS = np.array([0.5, 0.5, 0.15])  # of the collision box
ZERO_YAW_RATE = {"is_rate": True, "yaw_or_rate": 0.0}


def decode_vector(vector, axes="xyz"):
    return [float(vector[f"{axis}_val"]) for axis in axes]


def encode_vector(values, axes="xyz"):
    return {f"{axis}_val": float(value) for axis, value in zip(axes, values, strict=True)}


def clip(value, limit=1.0):
    return -limit if value < -limit else limit if value > limit else value


def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def adjust_yaw(direction, drivetrain, yaw_mode):
    if drivetrain != FORWARD_ONLY or yaw_mode["is_rate"]:
        return yaw_mode
    if math.hypot(*direction[:2]) <= 0.5:
        return ZERO_YAW_RATE
    course = math.degrees(math.atan2(direction[1], direction[0]))
    return {"is_rate": False, "yaw_or_rate": yaw_mode["yaw_or_rate"] + course}


class Goal(NamedTuple):
    mode: str  # "idle", "velocity" or "position"
    vector: tuple = (0.0, 0.0, 0.0)
    yaw_mode: dict = ZERO_YAW_RATE


class Vehicle:
    """One drone. The arithmetic uses floats, which are faster than arrays of three elements."""

    def __init__(self, settings):
        self.spawn = np.array([settings[axis] for axis in "XYZ"], float)
        self.teleport([0.0, 0.0, 0.0], 0.0)
        self.goal, self.goal_age, self.throttle_integral = Goal("idle"), 0, 0.0
        self.has_api_control = self.has_taken_off = False
        self.is_armed = True
        self.task = self.send_result = None
        self.collision_object = ""
        self.goal_timeout_count = 0

    def teleport(self, position, yaw):
        self.position, self.velocity = position, [0.0, 0.0, 0.0]
        self.roll, self.pitch, self.yaw, self.yaw_rate = 0.0, 0.0, yaw, 0.0

    def set_goal(self, goal):
        if self.has_api_control:  # the goal is otherwise dropped without an error
            if goal.mode != self.goal.mode:
                self.throttle_integral = 0.0
            self.goal, self.goal_age = goal, 0

    def start_task(self, task, send_result):
        """`task` is a generator that yields once per command period, and returns the RPC result."""
        self.cancel_task()
        self.task, self.send_result = task, send_result
        self.resume_task()

    def resume_task(self):
        try:
            if self.task:
                next(self.task)
        except StopIteration as stop:
            self.task = None
            self.send_result(stop.value)

    def cancel_task(self):
        if self.task:
            self.task = None
            self.send_result(False)

    def hold_velocity(self, velocity, duration, drivetrain, yaw_mode):
        for _ in range(math.ceil(duration / TIMESTEP - 1e-6)):
            self.set_goal(Goal("velocity", velocity, adjust_yaw(velocity, drivetrain, yaw_mode)))
            yield
        return True

    def follow_line(self, target, speed, timeout, drivetrain, yaw_mode, lookahead, adaptive):
        """Pursues a point `lookahead` ahead on the line, without braking before `target`."""
        if lookahead < 0:
            lookahead = max(speed * TIMESTEP * (30 if adaptive else 40), 0.75)
        start = np.array(self.position)
        length = math.dist(start, target)
        direction = (target - start) / max(length, 1e-9)
        progress = advance = cross_track = elapsed = 0.0
        while elapsed < timeout and (progress + lookahead + cross_track < length or advance > 0):
            offset = start + direction * min(progress + lookahead + cross_track, length)
            offset -= self.position
            distance = math.hypot(*offset)
            velocity = tuple(offset * (speed / distance if distance >= 0.5 else 0))
            self.set_goal(Goal("velocity", velocity, adjust_yaw(offset, drivetrain, yaw_mode)))
            yield
            along = float((self.position - start) @ direction)
            advance = along - progress if progress < length else 0.0
            progress = min(max(progress, along), length)
            cross_track = adaptive * math.dist(self.position, start + direction * along)
            elapsed += TIMESTEP
        return math.dist(self.position, target) <= 1

    def compute_body_axes(self):
        """Returns the forward, right and down axes."""
        sr, sp, sy = math.sin(self.roll), math.sin(self.pitch), math.sin(self.yaw)
        cr, cp, cy = math.cos(self.roll), math.cos(self.pitch), math.cos(self.yaw)
        return (
            (cp * cy, cp * sy, -sp),
            (sr * sp * cy - cr * sy, sr * sp * sy + cr * cy, sr * cp),
            (cr * sp * cy + sr * sy, cr * sp * sy - sr * cy, cr * cp),
        )

    def compute_quaternion(self):
        """Returns x, y, z, w."""
        sr, sp, sy = (math.sin(angle / 2) for angle in (self.roll, self.pitch, self.yaw))
        cr, cp, cy = (math.cos(angle / 2) for angle in (self.roll, self.pitch, self.yaw))
        return (
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
            cr * cp * cy + sr * sp * sy,
        )

    def run_firmware(self, axes):
        """Updates the attitude, and returns the throttle in [0, 1]."""
        self.goal_age += 1
        if self.has_taken_off and self.goal_age == GOAL_TIMEOUT_STEPS + 1:
            self.goal, self.throttle_integral = Goal("position", tuple(self.position)), 0.0
            self.goal_timeout_count += 1
        mode, vector, yaw_mode = self.goal
        if mode == "idle" or not self.is_armed:
            return 0.0

        if mode == "position":  # each axis has its own controller, which sees no other axis
            speeds = [6 * clip(0.25 * (a - b)) for a, b in zip(vector, self.position, strict=True)]
            errors = [axes[i][i] * speeds[i] - dot(axes[i], self.velocity) for i in range(3)]
        else:
            errors = [dot(axis, vector) - dot(axis, self.velocity) for axis in axes]
        pitch_error = -MAX_TILT * clip(0.2 * errors[0]) - self.pitch
        roll_error = MAX_TILT * clip(0.2 * errors[1]) - self.roll
        self.pitch += TIMESTEP * clip(ANGLE_GAIN * pitch_error, MAX_ANGULAR_RATE)
        self.roll += TIMESTEP * clip(ANGLE_GAIN * roll_error, MAX_ANGULAR_RATE)

        yaw_rate = math.radians(yaw_mode["yaw_or_rate"])
        if not yaw_mode["is_rate"]:
            yaw_error = math.remainder(yaw_rate - self.yaw, math.tau)
            yaw_rate = clip(ANGLE_GAIN * yaw_error, MAX_ANGULAR_RATE)
        self.yaw_rate += TIMESTEP * YAW_RATE_GAIN * clip(yaw_rate - self.yaw_rate, 2.0)
        turn = TIMESTEP * self.yaw_rate  # about the body's own axis, which keeps the tilt's bearing
        self.roll, self.pitch = self.roll + turn * self.pitch, self.pitch - turn * self.roll
        self.yaw += turn

        self.throttle_integral = clip(self.throttle_integral + 2 * errors[2] * TIMESTEP)
        self.has_taken_off |= abs(self.velocity[2]) > 0.01
        return max((1 - clip(2 * errors[2] + self.throttle_integral)) / 2, 0.3)

    def step(self, wind, ground):
        forward, right, down = axes = self.compute_body_axes()
        thrust = MAX_THRUST * self.run_firmware(axes)
        airspeeds = [dot(axis, self.velocity) - dot(axis, wind) for axis in axes]
        x, y, z = (-drag * speed * abs(speed) for drag, speed in zip(DRAG, airspeeds, strict=True))
        for i, gravity in enumerate((0, 0, GRAVITY)):
            change = TIMESTEP * (x * forward[i] + y * right[i] + (z - thrust) * down[i] + gravity)
            self.position[i] += TIMESTEP * (self.velocity[i] + change / 2)
            self.velocity[i] += change
        if self.position[2] >= (floor := float(ground - self.spawn[2] - HALF_EXTENTS[2])):
            self.teleport([*self.position[:2], floor], self.yaw)
            self.collision_object = "Ground"
        self.resume_task()


class Simulator:
    """The RPC methods, under AirSim's names.

    `real_time_factor` is the simulated time per second of `simContinueForTime`, which is below 1
    on a busy machine. `command_delay` is the simulated seconds before a task starts.
    """

    def __init__(self, settings, ground=0.0, real_time_factor=1.0, command_delay=0.0):
        self.settings, self.ground = settings, ground
        self.real_time_factor, self.command_delay = real_time_factor, command_delay
        self.vehicles = {name: Vehicle(each) for name, each in settings["Vehicles"].items()}
        self.objects, self.paused, self.wind = {}, False, [0.0, 0.0, 0.0]
        self.calls, self.seconds, self.delayed_tasks = [], 0.0, deque()
        self.send_result = lambda result: None  # answers the current request later

    def handle_request(self, method, arguments, send_result):
        """Returns the result, or `...` for a task, which calls `send_result` when it ends."""
        self.calls.append(method)
        self.send_result = send_result
        if not self.paused:
            self.simulate(TIMESTEP)
        return getattr(self, method)(*arguments)

    def simulate(self, seconds):
        vehicles = self.vehicles.values()
        for _ in range(round(seconds / TIMESTEP)):
            self.start_due_tasks()
            for vehicle in vehicles:
                vehicle.step(self.wind, self.ground)
            self.seconds += TIMESTEP
        # Like Unreal, which checks once per frame, this does not check at every physics step.
        boxes = np.reshape(list(self.objects.values()), (-1, 2, 3))
        for vehicle in vehicles:
            offsets = abs(vehicle.position + vehicle.spawn - boxes[:, 0])
            if (overlaps := (offsets < boxes[:, 1] / 2 + HALF_EXTENTS).all(axis=1)).any():
                vehicle.collision_object = list(self.objects)[overlaps.argmax()]

    def submit_task(self, vehicle, task):
        start_time = self.seconds + self.command_delay
        self.delayed_tasks.append((start_time, vehicle, task, self.send_result))
        self.start_due_tasks()
        return ...

    def start_due_tasks(self):
        while self.delayed_tasks and self.delayed_tasks[0][0] <= self.seconds + 1e-9:
            _, vehicle, task, send_result = self.delayed_tasks.popleft()
            vehicle.start_task(task, send_result)

    def listVehicles(self):
        return list(self.vehicles)

    def simListAssets(self):
        return ["Cone", "Cube", "1M_Cube_Chamfer"]

    def getSettingsString(self):
        return json.dumps(self.settings)

    def simPause(self, paused):
        self.paused = paused

    def simIsPaused(self):
        return self.paused

    def simContinueForTime(self, seconds):
        self.simulate(seconds * self.real_time_factor)
        self.paused = True

    def enableApiControl(self, enabled, name):
        vehicle = self.vehicles[name]
        vehicle.has_api_control, vehicle.goal = enabled, Goal("idle")

    def armDisarm(self, armed, name):
        vehicle = self.vehicles[name]
        if vehicle.has_api_control:
            vehicle.is_armed = armed
        return vehicle.has_api_control

    def simListSceneObjects(self, pattern):
        return [name for name in self.objects if re.fullmatch(pattern, name)]

    def simSpawnObject(self, name, asset, pose, scale, physics, blueprint):
        assert asset in self.simListAssets()
        assert (physics, blueprint, pose["orientation"]["w_val"]) == (False, False, 1)
        name += "1" * (name in self.objects)
        self.objects[name] = decode_vector(pose["position"]), decode_vector(scale)
        return name

    def simDestroyObject(self, name):
        return self.objects.pop(name, None) is not None

    def simSetWind(self, wind):
        self.wind = decode_vector(wind)

    def simSetKinematics(self, state, ignore_collision, name):
        assert state.keys() == {"position", "orientation", *MOTIONS}
        assert ignore_collision
        x, y, z, w = decode_vector(state["orientation"], "xyzw")
        assert abs(x) + abs(y) < 1e-9
        assert not any(any(decode_vector(state[motion])) for motion in MOTIONS)
        self.vehicles[name].teleport(decode_vector(state["position"]), 2 * math.atan2(z, w))

    def moveByVelocity(self, vx, vy, vz, duration, drivetrain, yaw_mode, name):
        vehicle = self.vehicles[name]
        task = vehicle.hold_velocity((vx, vy, vz), duration, drivetrain, yaw_mode)
        return self.submit_task(vehicle, task)

    def moveToPosition(
        self, x, y, z, speed, timeout, drivetrain, yaw_mode, lookahead, adaptive, name
    ):
        vehicle, target = self.vehicles[name], np.array([x, y, z], float)
        task = vehicle.follow_line(
            target, speed, timeout, drivetrain, yaw_mode, lookahead, adaptive
        )
        return self.submit_task(vehicle, task)

    def takeoff(self, timeout, name):
        vehicle = self.vehicles[name]
        if math.hypot(*vehicle.velocity) > 0.05:
            raise RuntimeError("the vehicle is already moving")
        x, y, z = vehicle.position
        return self.moveToPosition(x, y, z - 2, 0.5, timeout, 0, ZERO_YAW_RATE, -1, 1, name)

    def cancelLastTask(self, name):
        self.vehicles[name].cancel_task()

    def simGetCollisionInfo(self, name):
        vehicle = self.vehicles[name]
        object_name, vehicle.collision_object = vehicle.collision_object, ""
        return {"has_collided": bool(object_name), "object_name": object_name}

    def simGetGroundTruthKinematics(self, name):
        vehicle = self.vehicles[name]
        return {
            "position": encode_vector(vehicle.position),
            "orientation": encode_vector(vehicle.compute_quaternion(), "xyzw"),
            "linear_velocity": encode_vector(vehicle.velocity),
        }

    def getMultirotorState(self, name):
        return {
            "kinematics_estimated": self.simGetGroundTruthKinematics(name),
            "timestamp": 1_700_000_000 * 10**9 + round(self.seconds * 1e9),
        }


class Server(socketserver.ThreadingTCPServer):
    """After `fails_after` simulated seconds, it "drops" the connection or goes "silent"."""

    daemon_threads = True

    def __init__(self, simulator, fails_after=np.inf, failure="drops"):
        super().__init__(("127.0.0.1", 0), Handler)
        self.simulator, self.fails_after, self.failure = simulator, fails_after, failure
        self.address = "{}:{}".format(*self.server_address)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        server, messages = self.server, msgpack.Unpacker()
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            while data := self.request.recv(65536):
                messages.feed(data)
                for _, request_id, method, arguments in messages:
                    if server.simulator.seconds < server.fails_after:
                        self.dispatch_request(request_id, method, arguments)
                    elif server.failure == "drops":
                        return server.__exit__()

    def dispatch_request(self, request_id, method, arguments):
        def send_response(result, error=None):
            with contextlib.suppress(OSError):  # a task can outlive its connection
                self.request.sendall(msgpack.packb([1, request_id, error, result]))

        try:
            result = self.server.simulator.handle_request(method, arguments, send_response)
        except Exception as error:
            return send_response(None, f"rpclib: {method} failed: {error!r}")
        if result is not ...:
            send_response(result)
