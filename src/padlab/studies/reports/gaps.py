"""Tests whether one detector's largest gap between groups is smaller than another's."""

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


def _equally_weighted(*tallies: ErrorCounts) -> ErrorCounts:
    """Merge error counts so that the merged rate is the plain mean of their rates."""
    return merged([ErrorCounts(t.units, t.errors / t.total, t.totals / t.total) for t in tallies])


def _misclassified(summary: Summary) -> ErrorCounts | None:
    shown = summary.presentations
    return merged([shown.bona_fide.errors, shown.attacks.errors]) if summary.accuracy else None


def _acer(summary: Summary) -> ErrorCounts | None:
    shown = summary.presentations
    return (
        _equally_weighted(shown.bona_fide.errors, shown.attacks.errors)
        if summary.acer_pooled
        else None
    )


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
    """Test, over subjects, whether the two detectors' gaps are equal.

    The result is None unless there are at least two groups and their subjects are named.

    A gap is the largest difference between two groups, so noise alone makes it positive, and a
    bootstrap of two gaps would find the noisier detector less fair. Instead, the difference between
    the wider gap's two groups must exceed every signed difference of the other detector, and p is
    multiplied by the number of pairs.
    """
    groups = [name for name in baseline if name in other]
    before, after = (gap([errors[name].mean for name in groups]) for errors in (baseline, other))
    if before is None or after is None:
        return None
    wide, narrow = (baseline, other) if before > after else (other, baseline)
    ranked = sorted(groups, key=lambda name: wide[name].mean)
    # Each test is of (worst - best) - (a - b), rearranged as a difference between two rates.
    tests = [
        difference(
            _equally_weighted(wide[ranked[-1]], narrow[b]),
            _equally_weighted(wide[ranked[0]], narrow[a]),
        )
        for a, b in itertools.permutations(groups, 2)
    ]
    if any(test.unnamed_units for test in tests):
        return None
    weakest = max(test.p for test in tests)
    return GapChange(before, after, min(1.0, weakest * len(groups) * (len(groups) - 1) / 2))
