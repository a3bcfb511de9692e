"""Replays a pendulum's controls by Gragg's midpoint rule with extrapolation, not by Runge-Kutta."""

import math

import numpy as np


def replay(model, start, torques, durations):
    """The state after each control, and the greatest speed on the way."""
    inertia = model.mass * model.length**2

    def slope(state, torque):
        weight = model.mass * model.gravity * model.length * math.sin(state[0])
        return np.array([state[1], (torque - model.damping * state[1] - weight) / inertia])

    def midpoint(state, torque, span, parts):
        h = span / parts
        before, now = state, state + h * slope(state, torque)
        for _ in range(parts - 1):
            before, now = now, before + 2 * h * slope(now, torque)
        return (before + now + h * slope(now, torque)) / 2

    states, fastest = [np.array(start, float)], 0.0
    for torque, duration in zip(torques, durations, strict=True):
        state, count = states[-1], math.ceil(duration / 0.004)
        for _ in range(count):
            coarse, fine = (midpoint(state, torque, duration / count, parts) for parts in (2, 4))
            state = fine + (fine - coarse) / 3
            fastest = max(fastest, abs(state[1]))
        states.append(state)
    return np.array(states), fastest
