"""The drone that MuJoCo flies: its build, the air's force on it, and its controller.

Arrays may have any leading shape, and are in the frame that interface.py describes.
"""

import numpy as np

from heeler.pursuit.flight.interface import Doubles, axes_of, heading_of

MASS, GRAVITY = 1.2, 9.81
INERTIA = np.array([0.015, 0.015, 0.027])
SPAN = 0.6  # m across the rotors' tips, which is what collides
ROTORS = 0.16 * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
TWISTS = 0.02 * np.array([1, -1, 1, -1])  # N m of yaw for each newton of thrust
MOST_THRUST, ROTOR_LAG = 7.5, 0.03  # N and s, of each rotor
ROTOR_DRAG, BODY_DRAG = 0.25, 0.03  # N for each m/s, and for each (m/s)^2

TOP_SPEED, BRAKING, MOST_TILT = 6.5, 5.0, np.radians(42)
# From the thrust and the three torques to each rotor's thrust.
_MIXER = np.linalg.inv([np.ones(4), ROTORS[:, 1], -ROTORS[:, 0], TWISTS]).T


def _size(vectors: Doubles) -> Doubles:
    return np.asarray(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)) + 1e-9)


def drag(air: Doubles) -> Doubles:
    """The force of air that passes at this velocity."""
    return air * (ROTOR_DRAG + BODY_DRAG * _size(air))


class Controller:
    """A cascade, from position to velocity, tilt, torque and thrust. It does not know the wind."""

    def __init__(self, velocities: Doubles, period: float) -> None:
        self._period, self._before = period, velocities.copy()
        self._push = np.zeros_like(velocities)  # its estimate of the acceleration by the air
        self._thrust = np.full((*velocities.shape[:-1], 1), GRAVITY)  # over the mass

    def thrusts(
        self, poses: Doubles, motions: Doubles, waypoints: Doubles, headings: Doubles
    ) -> Doubles:
        """[..., 4] newtons. `motions` are the velocity, and the rates about its own axes."""
        axes, velocity, rates = axes_of(poses[..., 3:]), motions[..., :3], motions[..., 3:]
        top = axes[..., 2, :]
        felt = (velocity - self._before) / self._period - self._thrust * top + [0, 0, GRAVITY]
        self._push += (felt - self._push) * (self._period / 0.3)
        self._before = velocity.copy()

        # It flies as fast as it can still stop from.
        gap = waypoints - poses[..., :3]
        far = _size(gap)
        speed = np.minimum(np.minimum(1.8 * far, np.sqrt(2 * BRAKING * far)), TOP_SPEED)
        wanted = 4.5 * (gap * (speed / far) - velocity) - self._push
        up = wanted[..., 2:] = np.clip(wanted[..., 2:] + GRAVITY, 0.4 * GRAVITY, 1.6 * GRAVITY)
        wanted[..., :2] *= np.minimum(1, up * np.tan(MOST_TILT) / _size(wanted[..., :2]))

        lean = (axes * (wanted / _size(wanted))[..., None, :]).sum(axis=-1)
        turn = (headings - heading_of(axes) + np.pi) % (2 * np.pi) - np.pi
        aims = np.stack([-8 * lean[..., 1], 8 * lean[..., 0], np.clip(3 * turn, -2.5, 2.5)], -1)
        torques = np.clip(INERTIA * [22, 22, 10] * (aims - rates), [-9, -9, -0.1], [9, 9, 0.1])
        force = MASS * up / np.maximum(top[..., 2:], 0.5)
        demands = np.concatenate([force, torques], axis=-1)
        thrusts = np.clip((demands[..., None] * _MIXER).sum(axis=-2), 0, MOST_THRUST)
        self._thrust = thrusts.sum(axis=-1, keepdims=True) / MASS
        return np.asarray(thrusts)
