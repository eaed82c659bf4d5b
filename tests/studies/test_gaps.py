import numpy as np
import pytest
from scipy.special import ndtri

from padlab.metrics.intervals import ErrorCounts
from padlab.studies.reports.gaps import gap_change

FRAMES = 30


def two_detectors(rng, subjects, first_rates, second_rates):
    """Half of the score variance lies between subjects, and the detectors share half of that."""
    detectors = ({}, {})
    for group, rates in enumerate(zip(first_rates, second_rates, strict=True)):
        shared = rng.normal(0, 0.5, (subjects, 1))
        for errors, rate in zip(detectors, rates, strict=True):
            own = rng.normal(0, 0.5, (subjects, 1)) + rng.normal(0, 0.5**0.5, (subjects, FRAMES))
            wrong = (shared + own < ndtri(rate)).sum(axis=1).astype(float)
            units = np.arange(subjects) + group * subjects
            errors[str(group)] = ErrorCounts(units, wrong, np.full(subjects, float(FRAMES)))
    return detectors


def share_significant(subjects, first, second, trials=200):
    rng = np.random.default_rng(0)
    changes = (gap_change(*two_detectors(rng, subjects, first, second)) for _ in range(trials))
    return np.mean([change.p < 0.05 for change in changes])


@pytest.mark.parametrize(
    ("subjects", "first", "second"),
    [
        (30, (0.1, 0.1), (0.0, 0.0)),  # both are fair, and only one is noisy
        (10, (0.1, 0.1, 0.1), (0.01, 0.01, 0.01)),
        (100, (0.05, 0.15), (0.15, 0.05)),  # the same gap, the other way round
        (30, (0.05, 0.15), (0.05, 0.15)),
    ],
)
def test_equal_gaps_are_seldom_called_different(subjects, first, second):
    assert share_significant(subjects, first, second) <= 0.07


def test_a_real_reduction_is_found():
    assert share_significant(100, (0.05, 0.25), (0.05, 0.05), trials=50) >= 0.9


def test_one_subject_a_group_proves_nothing():
    baseline, other = two_detectors(np.random.default_rng(0), 1, (0.0, 1.0), (0.0, 0.0))
    change = gap_change(baseline, other)
    assert (change.baseline, change.other) == (1.0, 0.0)
    assert change.p > 0.05
