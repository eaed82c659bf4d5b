"""The statistics of requirements and plans, with a quick run of benchmarks/requirements.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from helpers import refusal, succeed
from scipy.stats import binom
from score_frames import as_json
from statsmodels.stats.proportion import proportion_confint

import padlab
from padlab.metrics.requirements import all_of, outcome_of, parse_requirements, subjects_to_settle

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "requirements.py"))
KINDS, People = SIMULATION["KINDS"], SIMULATION["People"]
counts_of, share_met = SIMULATION["counts_of"], SIMULATION["share_met"]


def one_each(errors, people):
    return counts_of((np.arange(people) < errors).astype(float), np.ones(people))


@pytest.mark.parametrize("kind", KINDS)
def test_a_rate_just_over_the_limit_is_seldom_met(kind):
    assert share_met(KINDS[kind], 300, 0.101, 0.1, trials=600) <= 0.05


@pytest.mark.parametrize(("captures", "alike"), [(1, None), (10, 0.3), (5, 0.0)])
def test_a_planned_size_reaches_its_power(captures, alike):
    plan = padlab.plan("bpcer=0.1", expect="bpcer=0.04", captures=captures, correlation=alike)
    people = People((captures, captures), "beta", alike or 0)
    assert 0.8 <= plan.power < 0.86
    reached = share_met(people, plan.sizes[0].subjects, 0.04, 0.1, trials=1500)
    assert reached == pytest.approx(plan.power, abs=0.04)


@pytest.mark.parametrize(("limit", "rate"), [(0.05, 0.02), (0.1, 0.07), (0.2, 0.01)])
def test_the_plan_is_the_smallest_exact_binomial_test(limit, rate):
    def power(people):
        errors = np.arange(people + 1)
        shown = proportion_confint(errors, people, method="beta")[1] <= limit
        return binom.pmf(errors, people, rate)[shown].sum()

    (size,) = padlab.plan([f"apcer={limit}"], expect=[f"apcer={rate}"]).sizes
    assert size.power == pytest.approx(power(size.subjects))
    assert max(map(power, range(max(1, size.subjects - 80), size.subjects))) < 0.8 <= size.power


def test_the_power_covers_every_type_and_group_together():
    required = ("--require", "apcer=5%", "--require", "bpcer=0.1")
    plan = as_json("plan", *required, "--attack-types", 3, "--groups", 2, "--power", 0.9)
    attacks, live = plan["requirements"]
    assert 0.9 <= plan["power"] == pytest.approx(attacks["power"] ** 3 * live["power"] ** 2)
    assert (attacks["captures"], attacks["subjects_if_no_errors"]) == (3 * attacks["subjects"], 72)
    assert "312 people" in succeed("plan", "--require", "bpcer=0.05", "--expect", "bpcer=0.02").out


@pytest.mark.parametrize(
    ("options", "code", "fact"),
    [
        ("--require bpcer=5", "bad_option", "above 0 and below 1"),
        ("--require eer", "bad_option", "'apcer=0.05'"),
        ("--require bpcer=0.1 --require BPCER=0.2", "conflicting_options", "bpcer"),
        ("--require bpcer=0.1 --expect bpcer=0.1", "infeasible_plan", "--expect"),
        ("--require bpcer=0.1 --expect apcer=0.01", "unused_option", "apcer"),
        ("--require bpcer=0.1 --attack-types 3", "unused_option", "apcer"),
        ("--require bpcer=0.1 --groups 0", "bad_option", "--groups"),
        ("--require bpcer=0.1 --power 80", "bad_option", "0.5 to 0.99"),
        ("--require bpcer=0.1 --captures 5", "missing_option", "--correlation"),
        ("--require bpcer=0.1 --captures 5 --correlation nan", "bad_option", "0 to 1"),
        ("--require bpcer=0.5 --expect bpcer=0.49999", "infeasible_plan", "1,000,000"),
    ],
)
def test_a_plan_that_makes_no_sense_is_refused(options, code, fact):
    assert fact in refusal("plan", *options.split(), code=code)


def test_the_usual_ways_to_type_a_limit_agree():
    typed = ("apcer=0.05", "APCER = 5%", "apcer<=.05")
    assert {str(*parse_requirements(text)) for text in typed} == {"APCER at most 5%"}


def test_the_verdict_follows_the_interval():
    cases = {(0, 72): "met", (0, 71): "not_shown", (8, 72): "not_shown", (9, 72): "not_met"}
    assert {case: outcome_of(one_each(*case).rate(), 0.05) for case in cases} == cases
    assert all_of(["met", "not_shown"]) == all_of([]) == "not_shown"
    assert all_of(["met", "not_shown", "not_met"]) == "not_met"


def test_further_subjects_settle_a_verdict():
    assert subjects_to_settle(one_each(0, 30), 0.05) == 72 - 30
    assert subjects_to_settle(one_each(5, 100), 0.05) is None
    assert (
        0.7 < SIMULATION["share_settled"](People((10, 10), "beta", 0.3), 60, 0.08, 0.1, 200) < 0.9
    )
