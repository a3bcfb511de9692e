"""The processes that torchrun starts. Without it there is one, and all here is immediate.

Each rank must call these functions in the same order.
"""

import atexit
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from torch import Tensor, nn

Value = TypeVar("Value")

RANK, LOCAL_RANK, COUNT = (
    (int(os.environ[name]) for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE"))
    if "TORCHELASTIC_RUN_ID" in os.environ
    else (0, 0, 1)
)


def _group() -> Any:
    """A group that the caller has begun is used as it is."""
    from torch import distributed

    if not distributed.is_initialized():
        distributed.init_process_group("gloo")
        atexit.register(distributed.destroy_process_group)
    return distributed


def share_of(name: str, total: int) -> int:
    """This rank's part of `total`."""
    if total < COUNT:
        raise ValueError(f"{name} must be at least the {COUNT} ranks that share it, not {total}")
    return total // COUNT + (total % COUNT > RANK)


def gathered(own: Value) -> list[Value]:
    """Each rank's value, in their order."""
    values = [own] * COUNT
    if COUNT > 1:
        _group().all_gather_object(values, own)
    return values


def leading(work: Callable[..., Value], *arguments: Any, **keywords: Any) -> Value:
    """Rank 0 alone does this, once all are here. Each gets the result, or the mistake."""
    gathered(None)
    outcome: Any = None
    try:
        outcome = None if RANK else work(*arguments, **keywords)
    except (ValueError, OSError) as error:
        outcome = error
    if isinstance(outcome := gathered(outcome)[0], Exception):
        raise outcome
    result: Value = outcome
    return result


def summed(own: "Tensor") -> "Tensor":
    """In place, over the ranks."""
    if COUNT > 1:
        _group().all_reduce(own)
    return own


def data_parallel(module: "nn.Module", may_skip_weights: bool) -> "nn.Module":
    """Gives each rank the first one's weights, and averages their gradients from then on."""
    if COUNT == 1:
        return module
    from torch.nn.parallel import DistributedDataParallel

    _group()
    return DistributedDataParallel(module, find_unused_parameters=may_skip_weights)
