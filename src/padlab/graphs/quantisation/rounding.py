"""A layer's weights in 8 bits, with one scale for each output channel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from padlab.graphs.graph import Floats
from padlab.graphs.quantisation.observation import InputStatistics

LARGEST_PAIR = 128
"""Without VNNI, x86 adds each two neighbouring products of a byte and a weight in 16 bits, and
saturates. Weights whose neighbours sum to at most this cannot get there: 255 × 128 < 32,768."""
_DAMPING, _BLOCK = 0.01, 64


@dataclass(frozen=True)
class Rounded:
    weight: NDArray[np.int8]
    scale: Floats
    bias: Floats
    """Corrected for the mean error of the weights."""


def round_layer(
    weight: Floats, bias: Floats, statistics: InputStatistics | None, finest: Floats | float
) -> Rounded:
    """`finest` is the least scale that may be used.

    Without statistics, each weight goes to its nearest step and the bias stays as it is.
    """
    ordered = np.moveaxis(weight, 1, -1)  # as the kernels read them: channels last
    rows = ordered.reshape(len(weight), -1)
    scale = np.maximum(np.abs(rows).max(axis=1) / 127, finest)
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
    """Round one input's weights at a time, and let the later inputs make up for the error.

    This is GPTQ (Frantar et al., 2023). `columns` is overwritten.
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
    """The Cholesky factor of the inverse covariance, with ones on its diagonal."""
    damping = _DAMPING * float(covariance.diagonal().mean()) + 1e-4 * float(
        covariance.diagonal().max()
    )
    damped = covariance + max(damping, 1e-20) * np.eye(len(covariance))
    lower, failed = linalg.lapack.spotrf(damped[::-1, ::-1], lower=True)
    if failed:  # inputs that hardly vary: there is nothing to make up with
        return np.eye(len(covariance), dtype=np.float32)
    upper: Floats = linalg.lapack.strtri(lower, lower=True)[0][::-1, ::-1]
    return upper / upper.diagonal()[:, None]
