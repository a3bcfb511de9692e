"""A trained network, played by the core. It needs no torch, and rounds alike in any batch."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from heeler._core import learning as core
from heeler.envs import Floats, whole_number
from heeler.files import interpreting
from heeler.learning.stored import Arrays, load_arrays

KIND = "recurrent network"


class FrozenNetwork:
    def __init__(self, path: Path, threads: int = 1) -> None:
        self._load(path, threads, *load_arrays(path, KIND))

    def step(self, observations: Floats, memory: Floats, offset: int = 0) -> Floats:
        """The logits [worlds, sum(choices)].

        It updates `memory_size` columns of `memory` from `offset`. Zero them for a new episode.
        """
        return self._core.step(observations, memory, offset, self._threads)[:, : sum(self.choices)]

    def _load(self, path: Path, threads: int, arrays: Arrays, description: dict[str, Any]) -> None:
        self._saved, self._threads = (path, threads, arrays, description), threads
        with interpreting(f"{path} is damaged"):
            own = {name: values.astype(np.float32) for name, values in arrays.items()}
            # The LSTM's last input only ends episodes in training.
            gates = np.hstack([own["lstm.weight_ih_l0"][:, :-1], own["lstm.weight_hh_l0"]])
            own |= {
                "gates.weight": gates,
                "gates.bias": own["lstm.bias_ih_l0"] + own["lstm.bias_hh_l0"],
            }
            names = ("encoder", "gates", "mixer", "head")
            layers = [_panels(own[f"{name}.weight"], own[f"{name}.bias"]) for name in names]
            self._core = core.Recurrent(layers)
            self.observation_size: int = own["encoder.weight"].shape[1]
            self.memory_size: int = len(gates) // 2
            self.choices = choices_of(description)
            self.digest = hashlib.sha256(b"".join(map(bytes, layers))).hexdigest()[:16]
            self.task = dict(description["task"])
            if sum(self.choices) != len(own["head.bias"]):
                raise ValueError("its choices do not fit its last layer")
            if not all(np.isfinite(layer).all() for layer in layers):
                raise ValueError("a weight is NaN or infinite")

    def __getstate__(self) -> tuple[Any, ...]:
        return self._saved

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        self._load(*saved)


def choices_of(description: dict[str, Any]) -> list[int]:
    listed = description["architecture"]["choices"]
    return [whole_number("each of its choices", size, 1, 2**31) for size in listed]


def _panels(weight: Floats, bias: Floats) -> Floats:
    rows = np.pad(np.column_stack([weight, bias]), ((0, -len(bias) % core.PANEL), (0, 0)))
    return np.ascontiguousarray(rows.reshape(-1, core.PANEL, rows.shape[1]).transpose(0, 2, 1))
