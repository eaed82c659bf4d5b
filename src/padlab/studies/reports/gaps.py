"""Whether one detector's largest gap between groups is smaller than another's."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from padlab.auditing.summary import Summary
from padlab.metrics.differences import difference
from padlab.metrics.fairness import gap
from padlab.metrics.intervals import ErrorCounts, merged

Errors: TypeAlias = Mapping[str, ErrorCounts]
"""One detector's errors in each group."""


def _evenly(*tallies: ErrorCounts) -> ErrorCounts:
    """One tally whose mean is the mean of the means."""
    return merged([ErrorCounts(t.units, t.errors / t.total, t.totals / t.total) for t in tallies])


def _misclassified(summary: Summary) -> ErrorCounts | None:
    shown = summary.presentations
    return merged([shown.bona_fide.errors, shown.attacks.errors]) if summary.accuracy else None


def _acer(summary: Summary) -> ErrorCounts | None:
    shown = summary.presentations
    return _evenly(shown.bona_fide.errors, shown.attacks.errors) if summary.acer_pooled else None


def _not_accepted(summary: Summary) -> ErrorCounts | None:
    return summary.presentations.bona_fide.failures if summary.not_accepted.total else None


MEASURES: dict[str, Callable[[Summary], ErrorCounts | None]] = {
    "accuracy": _misclassified,
    "ACER": _acer,
    "bona fide not accepted": _not_accepted,
}


def errors_by_group(groups: Mapping[str, Summary], measure: str) -> dict[str, ErrorCounts]:
    tallies = {name: MEASURES[measure](summary) for name, summary in groups.items()}
    return {name: tally for name, tally in tallies.items() if tally is not None}


@dataclass(frozen=True)
class GapChange:
    baseline: float
    other: float
    p: float


def gap_change(baseline: Errors, other: Errors) -> GapChange | None:
    """Tests, over subjects, that the two gaps are equal. None without two groups of named subjects.

    A gap is a largest difference, so noise alone makes it positive, and a bootstrap of two gaps
    finds the noisier detector less fair. Instead, the wider gap's pair of groups must beat every
    signed difference of the other detector, and p is multiplied by the number of pairs.
    """
    groups = [name for name in baseline if name in other]
    before, after = (gap([errors[name].mean for name in groups]) for errors in (baseline, other))
    if before is None or after is None:
        return None
    wide, narrow = (baseline, other) if before > after else (other, baseline)
    ranked = sorted(groups, key=lambda name: wide[name].mean)
    # (worst - best) - (a - b), rearranged as a difference between two rates.
    tests = [
        difference(_evenly(wide[ranked[-1]], narrow[b]), _evenly(wide[ranked[0]], narrow[a]))
        for a, b in itertools.permutations(groups, 2)
    ]
    if any(test.unnamed_units for test in tests):
        return None
    weakest = max(test.p for test in tests)
    return GapChange(before, after, min(1.0, weakest * len(groups) * (len(groups) - 1) / 2))
