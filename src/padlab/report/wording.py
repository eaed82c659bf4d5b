"""Figures as text, the same way in every table and sentence."""

import math
from collections.abc import Iterable, Mapping, Sequence

from padlab.auditing.summary import Summary
from padlab.metrics.intervals import BoundedRate, Estimate
from padlab.metrics.rates import Rate, percent, percent_range
from padlab.metrics.verdicts import TestedDifference
from padlab.report.page import Bad

NOTHING = "–"
_FEWEST_TO_SCALE = 20
"""One capture with no error would otherwise read as "0 in 100"."""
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


def interval(figure: BoundedRate | Estimate, digits: int | None = None) -> str:
    return percent_range(figure.low, figure.high, digits)


def cell(figure: BoundedRate | Estimate | None, digits: int | None = None, mark: str = "") -> str:
    """The figure and any footnote's mark, with its interval on a second line."""
    if isinstance(figure, Estimate):
        return f"{percent(figure.value, digits)}{mark}\n{interval(figure, digits)}"
    if figure is None or not figure.total:
        return NOTHING
    return f"{figure.text(digits)}{mark}\n{interval(figure, digits)}"


def decimals_for(shares: Iterable[float | None]) -> int:
    """For a whole table: one, or two where a figure is below half a percent."""
    return 2 if any(share and abs(share) < 0.005 for share in shares) else 1


def decimals(summaries: Iterable[Summary]) -> int:
    return decimals_for(r.rate for s in summaries for r in (s.bpcer, s.apcer_pooled))


def in_hundred(rate: Rate) -> str:
    """Such as "19 in 100". A finer scale keeps a few errors, or a few successes, in sight."""
    if rate.total < _FEWEST_TO_SCALE:
        return f"{rate.errors} of {rate.total}"
    share, scale = rate.errors / rate.total, 100
    while 0 < min(share, 1 - share) * scale < 0.95:
        scale *= 10
    return f"{math.floor(share * scale + 0.5):,} in {scale:,}"


def highest(rates: Mapping[str, Rate]) -> list[str]:
    """The names of all that tie for the highest rate."""
    top = max((rate.rate or 0.0 for rate in rates.values()), default=0.0)
    return [name for name, rate in rates.items() if rate.rate == top]


def joined(names: Sequence[str], most: int = 4) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def rounded(threshold: float) -> str:
    """To four figures, or more where it would pass for a whole number such as 1."""
    digits = 4
    while abs(threshold) < 1000 and (near := float(f"{threshold:.{digits}g}")) != threshold:
        if near != round(near):
            return f"{near:.{digits}g}"
        digits += 1
    return f"{threshold:.{max(digits, 6)}g}"


def area(auc: Estimate | None) -> str:
    return f"{auc.value:.4f}\n{auc.low:.4f} to {auc.high:.4f}" if auc else NOTHING


def interval_name(fallback_unit: str | None) -> str:
    """An interval is over subjects, unless it says otherwise."""
    return f"95% interval over {fallback_unit}s" if fallback_unit else "95% interval"


def in_words(rate: BoundedRate, fallback_unit: str | None = None) -> str:
    name = interval_name((fallback_unit or "capture") if rate.unnamed_units else None)
    return f"{percent(rate.rate)} ({rate.errors}/{rate.total}; {name} {interval(rate)})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def sources(rate: BoundedRate, fallback_unit: str | None = None) -> str:
    """Whom a rate comes from."""
    if not rate.unnamed_units:
        return counted(rate.subjects, "subject")
    unnamed = f"{counted(rate.unnamed_units, fallback_unit or 'capture')} with no subject"
    return f"{counted(rate.subjects, 'subject')} and {unnamed}" if rate.subjects else unnamed


def points(share: float | None, *, signed: bool = False, digits: int | None = None) -> str:
    """In percentage points."""
    if share is None:
        return NOTHING
    digits = digits or (1 if abs(share) >= 0.1 else 2)
    return f"{100 * share:{'+' if signed else ''}z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def change_text(reduction: float) -> str:
    if abs(reduction) < 0.005:
        return "the same"
    return f"{abs(reduction):.0%} {'less' if reduction > 0 else 'more'}"


def margin_text(margin: float) -> str:
    return f"{100 * margin:g} point{'s' * (margin != 0.01)}"


def difference_interval(comparison: TestedDifference, digits: int | None = None) -> str:
    found = comparison.difference
    digits = digits or (1 if min(abs(found.low), abs(found.high)) >= 0.1 else 2)
    return " to ".join(points(end, signed=True, digits=digits) for end in (found.low, found.high))


def p_text(p: float) -> str:
    if math.isnan(p):
        return NOTHING
    if p < 0.001:
        return "<0.001"
    return f"{p:.3f}"


def verdict_text(comparison: TestedDifference) -> str:
    if comparison.verdict == "differs":
        return Bad("differs")
    if comparison.verdict == "withheld":
        return "withheld\nno subjects"
    if comparison.verdict == "equivalent":
        return f"equivalent\nwithin {margin_text(comparison.margin)}"
    return f"inconclusive\n{what_would_settle(comparison)}"


def what_would_settle(comparison: TestedDifference) -> str:
    if comparison.more_subjects is None:
        return "one attack type differs by more than the margin"
    return f"needs about {comparison.more_subjects:,} more subjects"
