"""Error rates of ISO/IEC 30107-3. Higher scores mean bona fide, and NaN is a non-response."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Scores: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.signedinteger[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def percent(share: float | None, digits: int | None = None) -> str:
    """Format a share as a percentage with about three significant figures.

    Only exactly 0 and 1 print as 0% and 100%, so rounding never hides a rare error or success.
    """
    if share is None:
        return "–"
    digits = digits or _digits(share)
    step = 10.0**-digits
    if 0 < 100 * share < step / 2:
        return f"<{step:.{digits}f}%"
    if 100 - step / 2 <= 100 * share < 100:
        return f">{100 - step:.{digits}f}%"
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{share:.{digits}%}"


def percent_range(low: float, high: float, digits: int | None = None) -> str:
    """Format an interval as percentages, with the same number of decimals at both ends."""
    digits = digits or max(_digits(low), _digits(high))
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
        return self.text()

    def text(self, digits: int | None = None) -> str:
        return f"{percent(self.rate, digits)} ({self.errors}/{self.total})" if self.total else "–"


def answered(scores: Scores) -> Scores:
    return scores[~np.isnan(scores)]
