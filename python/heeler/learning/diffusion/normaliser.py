"""Brings each column to a standard range. Its statistics are saved with the weights."""

from typing import Any

import torch
from torch import nn

# A column is nearly constant if its standard deviation is below this fraction of its magnitude.
NEARLY_CONSTANT_FRACTION = 1e-2
# Below this fraction, a slow variation may be noise too, such as a sensor's thermal drift.
SLOW_NOISE_FRACTION = 1e-3
# White noise has a lag-1 autocorrelation below this value.
MAX_NOISE_AUTOCORRELATION = 0.5
# A correlation with the actions is significant from this many standard errors.
MIN_Z_SCORE = 4.5
# Variation below this fraction of a column's magnitude is float32 rounding error.
ROUNDING_FRACTION = 1e-6
# The deviation, in training half-ranges, from which a column of noise is not amplified.
FADE_DISTANCE = 6


class Normaliser(nn.Module):
    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.outputs = size
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def fit_range(self, rows: torch.Tensor) -> None:
        """Makes the columns of `rows` span [-1, 1]. Constant ones are restored as that constant."""
        low, high = rows.aminmax(dim=0)
        self.centre, self.scale = (low + high) / 2, ((high - low) / 2).clamp(min=1e-12)

    def widen_range(self, rows: torch.Tensor) -> None:
        """Like `fit_range`, but what was in [-1, 1] stays in it."""
        self.fit_range(torch.vstack([rows, self.centre - self.scale, self.centre + self.scale]))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.centre) / self.scale

    def restore(self, values: torch.Tensor) -> torch.Tensor:
        return values * self.scale + self.centre


class ObservationNormalizer(Normaliser):
    """Standardizes columns, except those that are noise around a constant, which are damped.

    A damped column's training range maps to [-1, 1]. Far outside that range the amplification
    fades out, and a deviation is divided by `extrapolation_scale`, the column's magnitude. Every
    other column is linear, and its `extrapolation_scale` equals its `scale`.
    """

    extrapolation_scale: torch.Tensor

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.register_buffer("extrapolation_scale", torch.ones(size))
        self._is_linear = True  # cached, as comparing tensors would synchronize an accelerator

    def fit(self, rows: torch.Tensor, actions: torch.Tensor) -> None:
        """Fits the statistics to `rows` [N, size], in time order, and their `actions` [N, A].

        A column is noise if it is nearly constant, is uncorrelated with the actions, and is either
        white or below `SLOW_NOISE_FRACTION`. A constant column is divided by its magnitude.
        """
        std, self.centre = torch.std_mean(rows, dim=0, correction=0)
        low, high = rows.aminmax(dim=0)
        max_deviation = torch.maximum(high - self.centre, self.centre - low)
        magnitude = self.centre.abs().clamp(min=max(1, std.max().item() / 10))
        rounding = ROUNDING_FRACTION * self.centre.abs().clamp(min=min(1, std.max().item()))
        is_constant = (max_deviation <= rounding) | (std == 0)
        is_noise = ~is_constant & (std < NEARLY_CONSTANT_FRACTION * magnitude)
        if is_noise.any():
            candidates = _standardize_columns(rows[:, is_noise])
            is_white = _compute_autocorrelation(candidates) < MAX_NOISE_AUTOCORRELATION
            is_tiny = (std < SLOW_NOISE_FRACTION * magnitude)[is_noise]
            is_signal = _find_correlated_columns(candidates, _standardize_columns(actions))
            is_noise[is_noise.clone()] = (is_white | is_tiny) & ~is_signal
        self.scale = torch.where(is_noise, max_deviation, torch.where(is_constant, magnitude, std))
        self.extrapolation_scale = torch.where(is_noise, magnitude.maximum(self.scale), self.scale)
        self._is_linear = self.scale.equal(self.extrapolation_scale)

    def refit_damped_columns(self, rows: torch.Tensor, actions: torch.Tensor) -> None:
        """Like `fit`, but keeps the linear columns, on whose scale trained weights depend."""
        is_damped = self.scale != self.extrapolation_scale
        fitted = ObservationNormalizer(self.outputs)
        fitted.fit(rows, actions)
        for name, buffer in self.named_buffers():
            buffer[is_damped] = fitted.get_buffer(name)[is_damped]
        self._is_linear = self.scale.equal(self.extrapolation_scale)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if self._is_linear:
            return super().forward(values)
        deviations = values - self.centre
        amplified = deviations / self.scale
        # The limit is 1 up to half of FADE_DISTANCE, and then falls to 0.
        limit = (2 - amplified.abs() * (2 / FADE_DISTANCE)).clamp(0, 1)
        weight = 1 - self.scale / self.extrapolation_scale
        return deviations / self.extrapolation_scale + weight * amplified.clamp(-limit, limit)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        # A checkpoint without extrapolation_scale is linear in every column.
        state_dict.setdefault(prefix + "extrapolation_scale", state_dict[prefix + "scale"])
        super()._load_from_state_dict(state_dict, prefix, *args)
        self._is_linear = self.scale.equal(self.extrapolation_scale)


def _standardize_columns(rows: torch.Tensor) -> torch.Tensor:
    """Returns float64 columns with zero mean and unit variance, or zeros for a constant column."""
    std, mean = torch.std_mean(rows := rows.double(), dim=0, correction=0)
    return (rows - mean) / torch.where(std > 0, std, 1)


def _compute_autocorrelation(rows: torch.Tensor) -> torch.Tensor:
    """Returns the lag-1 autocorrelation of each standardized column."""
    return (rows[1:] * rows[:-1]).sum(dim=0) / len(rows)


def _find_correlated_columns(rows: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
    """Returns whether each standardized column, or its magnitude, correlates with an action's."""
    inputs, targets = (_standardize_columns(torch.hstack([x, x.abs()])) for x in (rows, actions))
    correlation = (inputs.T @ targets / len(rows)).abs().clamp(max=1 - 1e-12)
    # Bartlett's effective sample size: autocorrelated series also correlate by chance.
    overlap = torch.outer(*map(_compute_autocorrelation, (inputs, targets))).clamp(min=0)
    sample_size = len(rows) * (1 - overlap) / (1 + overlap)
    is_significant = correlation.atanh() * sample_size.sqrt() > MIN_Z_SCORE
    return is_significant.any(dim=1).view(2, -1).any(dim=0)
