"""What the vector environments do besides stepping, for few and many worlds."""

import functools

import gymnasium as gym
import pytest

import heeler  # noqa: F401


@pytest.mark.parametrize("worlds", [1, 100_000])
@pytest.mark.parametrize("work", ["make", "reset", "get_state", "set_state"])
@pytest.mark.parametrize("name", ["Herding", "Pursuit"])
def test_vector_env(timed, name, work, worlds):
    make = functools.partial(gym.make_vec, f"heeler/{name}-v0", worlds)
    (envs := make()).reset(seed=2027)
    calls = {
        "make": make,
        "reset": envs.reset,
        "get_state": envs.get_state,
        "set_state": functools.partial(envs.set_state, envs.get_state()),
    }
    timed(calls[work])
