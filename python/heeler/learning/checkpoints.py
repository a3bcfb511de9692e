"""Checkpoints of torch's tensors."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from heeler import ranks
from heeler.learning.stored import CHECKPOINT_FILE, load_arrays, save_arrays
from heeler.runs import INITIAL_STATE_FILE, PathLike, open_run_directory

Tensors = dict[str, torch.Tensor]


def save_checkpoint(path: Path, kind: str, tensors: Tensors, description: dict[str, Any]) -> None:
    arrays = {name: value.numpy(force=True) for name, value in tensors.items()}
    save_arrays(path, kind, arrays, description)


def load_checkpoint(path: Path, kind: str) -> tuple[Tensors, dict[str, Any]]:
    arrays, description = load_arrays(path, kind)
    return {name: torch.tensor(array) for name, array in arrays.items()}, description


def find_checkpoint(out: PathLike | None, resume: bool) -> Path | None:
    """Locks a trainer's output directory in rank 0, and finds the checkpoint to resume from.

    Args:
        out: The directory, or None for a numbered one that the trainer creates later.
        resume: Whether to continue a run in `out`, if there is one.

    Returns:
        The checkpoint or else the initial state, or None if the run starts from the beginning.

    Raises:
        ValueError: `out` is in use, has files but no run, or has a run and `resume` is false.
    """
    return ranks.leading(open_run_directory, out, [CHECKPOINT_FILE, INITIAL_STATE_FILE], resume)


@contextlib.contextmanager
def keep_initial_state(
    directory: Path, checkpoint: Path | None, save: Callable[[Path], None]
) -> Iterator[None]:
    """Makes the training loop in its block resumable before the loop's first checkpoint.

    The initial state has the format of a checkpoint but another name, so that nothing loads it as
    a trained policy. It is deleted once a checkpoint exists, or if the options prove invalid.

    Args:
        directory: The run's output directory.
        checkpoint: The result of `find_checkpoint`. A resumed run saves no initial state.
        save: Writes the trainer's present state to a path. Only rank 0 calls it.
    """
    path, is_invalid = directory / INITIAL_STATE_FILE, False
    if checkpoint is None:
        ranks.leading(save, path)
    try:
        yield
    except ValueError:
        is_invalid = True
        raise
    finally:
        if ranks.RANK == 0 and (is_invalid or (directory / CHECKPOINT_FILE).exists()):
            path.unlink(missing_ok=True)


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": value for name, value in tensors.items()}


def section(prefix: str, tensors: Tensors) -> Tensors:
    """Undoes `prefixed`."""
    start = f"{prefix}/"
    return {name[len(start) :]: value for name, value in tensors.items() if name.startswith(start)}


def moments_of(optimiser: torch.optim.Optimizer, prefix: str) -> Tensors:
    tensors: Tensors = {}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= prefixed(f"{prefix}/{index}", moments)
    return tensors


def restore_moments(optimiser: torch.optim.Optimizer, prefix: str, tensors: Tensors) -> None:
    """Undoes `moments_of`. The fused Adam trusts the shapes, and would crash on others."""
    weights = (weight for group in optimiser.param_groups for weight in group["params"])
    moments = {}
    for index, weight in enumerate(weights):
        if found := section(f"{prefix}/{index}", tensors):
            shapes = {name: value.shape for name, value in found.items()}
            if shapes != {"step": (), "exp_avg": weight.shape, "exp_avg_sq": weight.shape}:
                raise ValueError("the optimiser's moments do not fit the weights")
            moments[index] = found
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
