"""Checkpoint files: safetensors, with a JSON description. Loading one runs no code."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from heeler.files import check_bytes, check_version, decoding
from heeler.runs import whole

FORMAT_VERSION = 1
MAX_BYTES = 2**36
POLICY_FILE, CHECKPOINT_FILE = "policy.safetensors", "checkpoint.safetensors"

Arrays = dict[str, NDArray[Any]]


def save_arrays(path: Path, kind: str, arrays: Arrays, description: dict[str, Any]) -> None:
    """Replaces `path` in one move, so an interruption leaves the old file whole."""
    header = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, **description})
    in_order = {name: np.asarray(value, order="C") for name, value in arrays.items()}
    with whole(path) as partial, partial.open("wb") as file:
        file.write(safetensors.numpy.save(in_order, {"heeler": header}))
        file.flush()
        os.fsync(file.fileno())


def load_arrays(path: Path, kind: str) -> tuple[Arrays, dict[str, Any]]:
    if not path.is_file():
        raise ValueError(f"there is no checkpoint at {path}")
    check_bytes(path, path.stat().st_size, MAX_BYTES)
    with (
        decoding(f"{path} is truncated, damaged or not a checkpoint"),
        safetensors.safe_open(path, "np") as file,  # type: ignore[no-untyped-call,unused-ignore]
    ):
        description = json.loads((file.metadata() or {}).get("heeler", "{}"))
        ours = isinstance(description, dict) and description.get("kind") == kind
        arrays = {name: file.get_tensor(name) for name in file.keys() if ours}  # noqa: SIM118
        if any(map(np.iscomplexobj, arrays.values())):
            raise ValueError("it has complex numbers")
    if not ours:
        raise ValueError(f"{path} is not a heeler {kind} checkpoint")
    check_version(path, description.get("format_version"), FORMAT_VERSION)
    return arrays, description
