"""Figures as text, the same way in every table and sentence."""

import math

from padlab.metrics.intervals import BoundedRate, Estimate
from padlab.metrics.rates import percent, percent_range
from padlab.metrics.verdicts import Comparison

NOTHING = "–"
METRICS = {
    "bpcer": "BPCER",
    "apcer": "APCER",
    "bpnrr": "BPNRR",
    "bona_fide_not_accepted": "Bona fide not accepted",
}
GAPS = {
    "accuracy": "Accuracy",
    "acer": "ACER, worst type",
    "acer_pooled": "ACER, pooled",
    "bona_fide_not_accepted": "Bona fide not accepted",
    "bpcer": "BPCER",
    "apcer": "APCER, common attack types",
}


def interval(figure: BoundedRate | Estimate) -> str:
    return percent_range(figure.low, figure.high)


def cell(figure: BoundedRate | Estimate | None) -> str:
    """The figure, with its interval on a second line."""
    if isinstance(figure, Estimate):
        return f"{percent(figure.value)}\n{interval(figure)}"
    return f"{figure}\n{interval(figure)}" if figure and figure.total else NOTHING


def area(auc: Estimate | None) -> str:
    return f"{auc.value:.4f}\n{auc.low:.4f} to {auc.high:.4f}" if auc else NOTHING


def interval_name(stand_in: str | None) -> str:
    """An interval is over subjects, unless it says otherwise."""
    return f"95% interval over {stand_in}s" if stand_in else "95% interval"


def in_words(rate: BoundedRate, stand_in: str | None = None) -> str:
    name = interval_name((stand_in or "capture") if rate.stand_ins else None)
    return f"{percent(rate.rate)} ({rate.errors}/{rate.total}; {name} {interval(rate)})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def sources(rate: BoundedRate, stand_in: str | None = None) -> str:
    """Whom a rate comes from."""
    if not rate.stand_ins:
        return counted(rate.subjects, "subject")
    unnamed = f"{counted(rate.stand_ins, stand_in or 'capture')} with no subject"
    return f"{counted(rate.subjects, 'subject')} and {unnamed}" if rate.subjects else unnamed


def points(share: float | None, *, signed: bool = False, digits: int | None = None) -> str:
    """In percentage points."""
    if share is None:
        return NOTHING
    digits = digits or _digits(share)
    return f"{100 * share:{'+' if signed else ''}z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def points_range(low: float, high: float, *, signed: bool = False) -> str:
    """Both ends to the same number of decimals."""
    digits = max(_digits(low), _digits(high))
    return " to ".join(points(end, signed=signed, digits=digits) for end in (low, high))


def _digits(share: float) -> int:
    return 1 if abs(share) >= 0.1 else 2


def margin_text(margin: float) -> str:
    return f"{100 * margin:g} point{'s' * (margin != 0.01)}"


def difference_interval(comparison: Comparison) -> str:
    found = comparison.difference
    return points_range(found.low, found.high, signed=True)


def p_text(p: float) -> str:
    if math.isnan(p):
        return NOTHING
    if p < 0.001:
        return "<0.001"
    return f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def verdict_text(comparison: Comparison) -> str:
    if comparison.verdict == "differs":
        return "differs"
    if comparison.verdict == "withheld":
        return "withheld\nno subjects"
    if comparison.verdict == "equivalent":
        return f"equivalent\nwithin {margin_text(comparison.margin)}"
    return f"inconclusive\n{what_would_settle(comparison)}"


def what_would_settle(comparison: Comparison) -> str:
    if comparison.more_subjects is None:
        return "one attack type differs by more than the margin"
    return f"needs about {comparison.more_subjects:,} more subjects"
