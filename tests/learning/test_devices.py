import pytest
import torch

from heeler.learning.devices import checked_device


def test_cpu_is_found_where_current_accelerator_raises(monkeypatch):
    """torch 2.6 raises if there is no accelerator, and later versions return None."""

    def raise_error():
        raise RuntimeError("Cannot access accelerator device when none is available.")

    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", raise_error)
    assert checked_device("cpu") == torch.device("cpu")
    with pytest.raises(ValueError, match="no device 'cuda'"):
        checked_device("cuda")
