import numpy as np
import pytest

from heeler import pursuit


@pytest.fixture(scope="session")
def noisy_city():
    """Cells drawn one by one, so that every kind of corner turns up."""

    def make(shape, seed):
        cells = np.random.default_rng(seed).choice(5, shape, p=[0.6, 0.14, 0.08, 0.08, 0.1])
        return pursuit.City(cells)

    return make


@pytest.fixture(scope="session")
def random_moves():
    def draw(rng, worlds):
        sizes = {"scout": 13, "interceptor": 5, "evader": 5}
        return {role: rng.integers(size, size=worlds) for role, size in sizes.items()}

    return draw


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A whole ladder on a small map, trained for too short a time to learn much."""
    city = pursuit.generate_city((12, 14), seed=3)
    options = {"steps": 2048, "worlds": 32, "width": 32, "levels": 1, "checkpoint_every": 2}
    return pursuit.train(tmp_path_factory.mktemp("run"), map=city, **options).folder, city, options
