"""The position controller that turns waypoints into velocity commands for AirSim's SimpleFlight.

SimpleFlight tilts in proportion to its velocity error, so it follows a constant command with a
time constant of about 1 s. This controller shortens that lag by feedback on the measured velocity.
Arrays may have any leading shape, and are in the frame that interface.py describes.
"""

import numpy as np

from heeler.pursuit.flight.interface import Doubles, axes_of

# Higher gains settle sooner, but overshoot into buildings when commands arrive 0.1 s late.
POSITION_GAIN, ALTITUDE_GAIN = 1.0, 2.0  # 1/s
VELOCITY_GAIN = 2.2  # commanded velocity error per measured velocity error
MAX_SPEED, MAX_CLIMB_RATE = 6.5, 3.0  # m/s
MAX_VELOCITY_ERROR = 6.0  # m/s; SimpleFlight reaches its tilt limit at 5 m/s on one body axis
# The fraction of the tilt coupling that is cancelled. The rest provides thrust to accelerate.
COUPLING_COMPENSATION = 0.6


def _clip_norm(vectors: Doubles, max_norm: float) -> Doubles:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors * (max_norm / np.maximum(norms, max_norm)))


def compute_velocity_commands(poses: Doubles, velocities: Doubles, waypoints: Doubles) -> Doubles:
    """Computes the velocity commands that bring each drone to rest at its waypoint.

    Args:
        poses: [..., 7] positions in metres, and quaternions as w, x, y, z.
        velocities: [..., 3] measured velocities in m/s.
        waypoints: [..., 3] target positions in metres.

    Returns:
        [..., 3] velocity commands in m/s, to be held for at most 0.1 s.
    """
    offsets = waypoints - poses[..., :3]
    desired = _clip_norm(POSITION_GAIN * offsets[..., :2], MAX_SPEED)
    errors = _clip_norm(VELOCITY_GAIN * (desired - velocities[..., :2]), MAX_VELOCITY_ERROR)

    # SimpleFlight's throttle acts on the velocity error along the drone's own vertical axis, so a
    # horizontal error makes a tilted drone climb at the rate `coupling`.
    up_axes = axes_of(poses[..., 3:])[..., 2, :]
    coupling = (errors * up_axes[..., :2]).sum(axis=-1) / np.maximum(up_axes[..., 2], 0.5)
    climb_rates = np.clip(ALTITUDE_GAIN * offsets[..., 2], -MAX_CLIMB_RATE, MAX_CLIMB_RATE)
    climb_rates -= COUPLING_COMPENSATION * coupling
    return np.concatenate([velocities[..., :2] + errors, climb_rates[..., None]], axis=-1)
