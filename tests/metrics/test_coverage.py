"""A quick run of benchmarks/audit_coverage.py."""

import runpy
from pathlib import Path

import pytest
from scipy.stats import binom

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "audit_coverage.py"))
Group, simulate = SIMULATION["Group"], SIMULATION["simulate"]
TRIALS = 400


@pytest.mark.parametrize(("subjects", "coverage"), [(10, 0.88), (30, 0.93), (100, 0.93)])
def test_a_fair_detector_is_seldom_called_biased(subjects, coverage):
    outcome = simulate([Group(subjects)] * 2, TRIALS)
    # So few trials cannot tell 5% from 6%, so this allows what a true 5% may give by chance.
    assert outcome.differs <= binom.ppf(0.99, TRIALS, 0.05) / TRIALS
    assert outcome.rate_covered >= coverage
    assert outcome.equivalent == 0


def test_a_biased_detector_is_caught():
    assert simulate([Group(100, 0.05), Group(100, 0.15)], 100).differs >= 0.9


def test_figures_from_the_curve_are_covered():
    assert min(SIMULATION["curve_coverage"](30, 100).values()) >= 0.93


@pytest.mark.parametrize(("subjects", "link"), [(1, 1), (3, -0.9), (5, 0)])
def test_averages_of_two_rates_are_covered_with_few_subjects(subjects, link):
    assert min(SIMULATION["average_coverage"](subjects, link, 150).values()) >= 0.95
