"""Flies the drones in MuJoCo, by the thrust of their rotors alone."""

import functools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from heeler.envs import Flags
from heeler.extras import needs_extra
from heeler.pursuit.city import City
from heeler.pursuit.flight import quadrotor
from heeler.pursuit.flight.blocks import blocks_of
from heeler.pursuit.flight.interface import Doubles, level
from heeler.pursuit.flight.weather import Conditions, Weather
from heeler.pursuit.layouts import ROLES
from heeler.pursuit.players import Keys

with needs_extra("sim3d", "flying in MuJoCo"):
    import mujoco  # type: ignore[import-untyped]

TIMESTEP, STEPS_OF_CONTROL, CONTROLS_OF_TICK = 0.01, 2, 5


def _words(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.9g}" for number in numbers)


@functools.lru_cache(maxsize=16)
def model_of(city: City) -> "mujoco.MjModel":
    """Drones collide with the city and the ground. Their heights keep them from each other."""
    fixed = 'contype="0" conaffinity="1"'
    blocks = [
        f'<geom type="box" pos="{_words(b.centre)}" size="{_words(b.size / 2)}" {fixed}/>'
        for b in blocks_of(city)
    ]
    bodies, rotors = [], []
    for role in ROLES:
        sites = []
        for index, (place, twist) in enumerate(
            zip(quadrotor.ROTORS, quadrotor.TWISTS, strict=True)
        ):
            sites.append(f'<site name="{role}{index}" pos="{_words(place)} 0"/>')
            rotors.append(
                f'<general site="{role}{index}" gear="0 0 1 0 0 {twist}" dyntype="filterexact" '
                f'dynprm="{quadrotor.ROTOR_LAG}" ctrlrange="0 {quadrotor.MOST_THRUST}"/>'
            )
        half = quadrotor.SPAN / 2
        bodies.append(
            f'<body name="{role}"><freejoint/>{"".join(sites)}'
            f'<inertial pos="0 0 0" mass="{quadrotor.MASS}" '
            f'diaginertia="{_words(quadrotor.INERTIA)}"/>'
            f'<geom type="box" size="{half} {half} 0.06" contype="1" conaffinity="0"/></body>'
        )
    return mujoco.MjModel.from_xml_string(
        f"""<mujoco>
          <size memory="{1024 + len(blocks)}K"/>
          <option timestep="{TIMESTEP}" gravity="0 0 {-quadrotor.GRAVITY}"
                  integrator="implicitfast">
            <flag autoreset="disable"/>
          </option>
          <worldbody>
            <geom type="plane" size="0 0 1" {fixed}/>{"".join(blocks)}{"".join(bodies)}
          </worldbody>
          <actuator>{"".join(rotors)}</actuator>
        </mujoco>"""
    )


class MujocoFlight:
    """A `Flight`. Each game has a simulation of its own, and one controller serves them all."""

    games = 64
    tick = TIMESTEP * STEPS_OF_CONTROL * CONTROLS_OF_TICK

    def __init__(self, conditions: Conditions) -> None:
        self._conditions = conditions

    def begin(self, cities: list[City], places: Doubles, headings: Doubles, keys: Keys) -> None:
        self._poses = np.concatenate([places, level(headings)], axis=-1)
        self._motions = np.zeros((len(cities), 3, 6))
        self._crashed = np.zeros((len(cities), 3), np.bool_)
        self._weather = Weather(self._conditions, keys, self.tick)
        self._controller = quadrotor.Controller(self._motions[..., :3], TIMESTEP * STEPS_OF_CONTROL)
        self._worlds = [(model, mujoco.MjData(model)) for model in map(model_of, cities)]
        for (_, data), poses in zip(self._worlds, self._poses, strict=True):
            data.qpos, data.act = poses.ravel(), quadrotor.MASS * quadrotor.GRAVITY / 4
        self.send(places, headings, 0)

    def send(self, waypoints: Doubles, headings: Doubles, seconds: float) -> None:
        self._waypoints, self._headings = waypoints, headings

    def advance(self, playing: NDArray[np.intp]) -> None:
        wind, error = self._weather.next()
        aims = self._waypoints - error  # a drone that errs flies as if its waypoint had moved
        for _ in range(CONTROLS_OF_TICK):
            thrusts = self._controller.thrusts(self._poses, self._motions, aims, self._headings)
            forces = quadrotor.drag(wind - self._motions[..., :3])
            for game in playing.tolist():
                model, data = self._worlds[game]
                data.ctrl, data.xfrc_applied[1:, :3] = thrusts[game].ravel(), forces[game]
                for _ in range(STEPS_OF_CONTROL):
                    mujoco.mj_step(model, data)
                    if data.ncon:  # body 0 is the city
                        self._crashed[
                            game, model.geom_bodyid[data.contact.geom].max(axis=1) - 1
                        ] = True
                self._poses[game].flat, self._motions[game].flat = data.qpos, data.qvel

    def poses(self) -> Doubles:
        return self._poses.copy()

    def crashed(self) -> Flags:
        return self._crashed.copy()
