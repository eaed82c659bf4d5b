"""Rounding a layer's weights to 8 bits, with one scale for each output channel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from padlab.graphs.graph import Floats
from padlab.graphs.quantisation.observation import InputStatistics

LARGEST_PAIR = 128
"""The largest sum that two neighbouring weights may have.

Without VNNI, an x86 processor adds each two neighbouring products of a byte and a weight in 16
bits, which can saturate. Within this limit it cannot, since 255 × 128 < 32,768.
"""
_DAMPING, _BLOCK = 0.01, 64


@dataclass(frozen=True)
class Rounded:
    weight: NDArray[np.int8]
    scale: Floats
    bias: Floats
    """The bias, corrected for the mean error that rounding the weights causes."""


def round_layer(
    weight: Floats, bias: Floats, statistics: InputStatistics | None, min_scale: Floats | float
) -> Rounded:
    """Round a layer's weights to 8 bits, with no scale smaller than `min_scale`.

    Without `statistics`, each weight is rounded to the nearest level and the bias is unchanged.
    """
    ordered = np.moveaxis(weight, 1, -1)  # The kernels read the weights channels last.
    rows = ordered.reshape(len(weight), -1)
    scale = np.maximum(np.abs(rows).max(axis=1) / 127, min_scale)
    if rows.shape[1] > 1:
        sums = rows[:, :-1:2] + rows[:, 1::2]
        scale = np.maximum(scale, np.abs(sums).max(axis=1) / LARGEST_PAIR)
    scale = np.where(scale > 1e-30, scale, 1e-30).astype(np.float32)
    covariance = statistics.covariance if statistics else None
    steps = _round(np.ascontiguousarray((rows / scale[:, None]).T), covariance).T
    if statistics:
        means = statistics.mean.repeat(len(rows) // len(statistics.mean), axis=0)
        bias = bias + ((rows - steps * scale[:, None]) * means).sum(axis=1)
    return Rounded(np.moveaxis(steps.reshape(ordered.shape), -1, 1).astype(np.int8), scale, bias)


def _round(columns: Floats, covariance: Floats | None) -> Floats:
    """Round one input's weights at a time, and let later inputs' weights make up for the error.

    This is GPTQ (Frantar et al., 2023). It overwrites `columns`.
    """
    spread = None if covariance is None else _error_spread(covariance)
    steps = np.empty_like(columns)
    for start in range(0, len(columns), _BLOCK):
        end = min(start + _BLOCK, len(columns))
        for i in range(start, end):
            if spread is not None:
                columns[i] -= spread[start:i, i] @ (columns[start:i] - steps[start:i])
            steps[i] = np.rint(columns[i]).clip(-127, 127)
            if i % 2:
                steps[i] = steps[i].clip(-LARGEST_PAIR - steps[i - 1], LARGEST_PAIR - steps[i - 1])
        if spread is not None:
            columns[end:] -= spread[start:end, end:].T @ (columns[start:end] - steps[start:end])
    return steps


def _error_spread(covariance: Floats) -> Floats:
    """Return the Cholesky factor of the inverse covariance, scaled to ones on its diagonal."""
    damping = _DAMPING * float(covariance.diagonal().mean()) + 1e-4 * float(
        covariance.diagonal().max()
    )
    damped = covariance + max(damping, 1e-20) * np.eye(len(covariance))
    lower, failed = linalg.lapack.spotrf(damped[::-1, ::-1], lower=True)
    if failed:  # The inputs hardly vary, so no weight can make up for another.
        return np.eye(len(covariance), dtype=np.float32)
    upper: Floats = linalg.lapack.strtri(lower, lower=True)[0][::-1, ::-1]
    return upper / upper.diagonal()[:, None]
