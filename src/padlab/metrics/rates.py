"""Error rates of ISO/IEC 30107-3. Higher scores mean bona fide, and NaN is a non-response."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Scores: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.signedinteger[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def percent(share: float | None, digits: int | None = None) -> str:
    """About three figures, and never a rounding that hides the last error or the last success."""
    if share is None:
        return "–"
    if 0 < share < 0.00005:
        return "<0.01%"
    if 0.99995 <= share < 1:
        return ">99.99%"
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{share:.{digits or _digits(share)}%}"


def percent_range(low: float, high: float) -> str:
    """Both ends to the same number of decimals."""
    digits = max(_digits(low), _digits(high))
    return f"{percent(low, digits)} to {percent(high, digits)}"


def _digits(share: float) -> int:
    return 1 if share in (0, 1) or 0.09995 <= share < 0.9 else 2


@dataclass(frozen=True)
class Rate:
    errors: int
    total: int

    @property
    def rate(self) -> float | None:
        return self.errors / self.total if self.total else None

    def __str__(self) -> str:
        return f"{percent(self.rate)} ({self.errors}/{self.total})" if self.total else "–"


def answered(scores: Scores) -> Scores:
    return scores[~np.isnan(scores)]
