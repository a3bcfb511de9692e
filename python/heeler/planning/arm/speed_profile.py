"""The fastest rest-to-rest motion within velocity, acceleration and jerk limits."""

from typing import NamedTuple

import numpy as np

from heeler.planning.worlds import Doubles

MIN_WINDOW = 1e-100  # seconds; it stands for zero, and avoids a division by it


class SpeedProfile(NamedTuple):
    """Double-S profiles over a distance of 1. Without a jerk limit, a profile is a trapezoid.

    The velocity is a rectangular pulse, smoothed by two moving averages in turn. The three lengths
    are in seconds, and are arrays of one shape.
    """

    pulse: Doubles
    """The reciprocal of the peak velocity."""
    acceleration_window: Doubles
    """The peak velocity over the peak acceleration."""
    jerk_window: Doubles
    """The peak acceleration over the jerk."""

    @property
    def duration(self) -> Doubles:
        return self.pulse + self.acceleration_window + self.jerk_window

    def evaluate(self, times: Doubles) -> tuple[Doubles, Doubles]:
        """Returns each profile's distance and velocity at its time, from 0 to `duration`."""
        pulse, window, jerk_window = self
        remaining = self.duration - times
        elapsed = np.maximum(np.minimum(times, remaining), 0)  # the second half mirrors the first
        accelerating = np.minimum(elapsed, window + jerk_window)
        # The acceleration is a step up at time 0, less one at `window`. Each takes `jerk_window`.
        since_steps = np.maximum([accelerating, accelerating - window], 0)
        rising = np.minimum(since_steps, jerk_window)
        risen, gain = since_steps - rising, rising**2 / (2 * np.maximum(jerk_window, MIN_WINDOW))
        velocities, distances = gain + risen, gain * (rising / 3 + risen) + risen**2 / 2
        distance = ((distances[0] - distances[1]) / window + elapsed - accelerating) / pulse
        velocity = (velocities[0] - velocities[1]) / (window * pulse)
        return np.where(times > remaining, 1 - distance, distance), velocity


def compute_profile(
    velocity_time: Doubles, acceleration_time: Doubles, jerk_time: Doubles
) -> SpeedProfile:
    """Computes the time-optimal profile of each motion.

    Args:
        velocity_time: Each distance over its velocity limit, in seconds.
        acceleration_time: Each distance over its acceleration limit, in s^2, or 0 for no limit.
        jerk_time: Each distance over its jerk limit, in s^3, or 0 for no limit.

    Returns:
        The profiles.
    """
    # The pulse must outlast both windows, which bounds the peak velocity of a short motion.
    jerk_window = jerk_time / np.maximum(acceleration_time, MIN_WINDOW)
    pulse = np.where(
        acceleration_time > 2 * jerk_window**2,  # it reaches the acceleration limit
        (jerk_window + np.sqrt(jerk_window**2 + 4 * acceleration_time)) / 2,
        np.cbrt(4 * jerk_time),
    )
    pulse = np.maximum(pulse, np.maximum(velocity_time, MIN_WINDOW))
    window = np.maximum(acceleration_time / pulse, np.sqrt(jerk_time / pulse))
    window = np.maximum(window, MIN_WINDOW)
    return SpeedProfile(pulse, window, jerk_time / (pulse * window))
