"""The torch device that a user names."""

import torch

from heeler import ranks


def checked_device(name: str) -> torch.device:
    """Under torchrun, a machine's ranks take its accelerators in turn."""
    choices = ["cpu"]
    # In torch 2.6, current_accelerator raises if there is no accelerator.
    if torch.accelerator.is_available() and (
        accelerator := torch.accelerator.current_accelerator()
    ):
        numbered = (f"{accelerator.type}:{i}" for i in range(torch.accelerator.device_count()))
        choices += [accelerator.type, *numbered]
    if name not in choices:
        raise ValueError(f"there is no device {name!r} here. The choices are {', '.join(choices)}")
    device = torch.device(name)
    if device.type != "cpu" and device.index is None and ranks.COUNT > 1:
        return torch.device(name, ranks.LOCAL_RANK % torch.accelerator.device_count())
    return device


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on a CPU with instructions for it. Emulating it is slower than float32."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
