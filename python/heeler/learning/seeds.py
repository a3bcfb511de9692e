"""Seeds for each step of a run, so that a checkpoint needs no generator's state."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch


def seed_for(seed: int, use: int, rank: int = 0) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(use,)).generate_state(rank + 1)[rank])


@contextlib.contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds torch's own generator, which a custom network's dropout draws from too."""
    with torch.random.fork_rng(devices=[]):
        (torch.default_generator.manual_seed if device.type == "cpu" else torch.manual_seed)(seed)
        yield
