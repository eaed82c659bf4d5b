import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest, fisher_exact, ttest_ind
from statsmodels.stats.contingency_tables import mcnemar as reference_mcnemar
from statsmodels.stats.multitest import multipletests

from padlab.metrics import fairness
from padlab.metrics.differences import difference, mcnemar
from padlab.metrics.intervals import ErrorCounts, average
from padlab.metrics.verdicts import Hypothesis, holm, judge

subjects = st.lists(
    st.integers(1, 40).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))),
    min_size=1,
    max_size=25,
)


def tally(errors, totals, first=0):
    errors = np.array(errors, float)
    return ErrorCounts(
        first + np.arange(errors.size), errors, np.broadcast_to(totals, errors.shape) * 1.0
    )


def verdict(a, b, margin=0.01):
    return judge([Hypothesis("bpcer", "a", "b", difference(a, b))], margin)[0]


@pytest.mark.parametrize(("errors", "total"), [(0, 1), (0, 10), (1, 10), (26, 87), (50, 50)])
@pytest.mark.parametrize("copies", [1, 30])
def test_copies_of_a_capture_add_nothing_to_the_clopper_pearson_interval(errors, total, copies):
    rate = tally([copies] * errors + [0] * (total - errors), copies).rate()
    assert (rate.low, rate.high) == pytest.approx(binomtest(errors, total).proportion_ci())


def test_the_bounds_are_those_of_a_sampled_bootstrap_with_one_more_subject():
    rng = np.random.default_rng(0)
    errors = rng.binomial(30, rng.beta(0.4, 5, 25))
    weights = rng.dirichlet(np.ones(26), 40_000)
    low, high = (weights @ np.append(errors / 30, added) for added in (0, 1))
    rate = tally(errors, 30).rate()
    assert rate.low == pytest.approx(np.quantile(low, 0.025), abs=0.004)
    assert rate.high == pytest.approx(np.quantile(high, 0.975), abs=0.012)


def test_one_subject_with_most_of_the_captures_is_still_few_subjects():
    rate = tally([0] * 51, [5000] + [1] * 50).rate()
    assert rate.rests_on_few
    assert rate.high > 0.9


@given(subjects, subjects, st.integers(0, 25))
def test_a_difference_is_symmetric_and_its_interval_agrees_with_p(first, second, offset):
    a, b = tally(*zip(*first, strict=True)), tally(*zip(*second, strict=True), first=offset)
    found, turned = difference(a, b), difference(b, a)
    assert -1 <= found.low <= found.value <= found.high <= 1
    assert (found.p < 0.05) == (found.low > 0 or found.high < 0)
    assert (turned.low, turned.high, turned.p) == pytest.approx((-found.high, -found.low, found.p))
    assert 0 <= a.rate().low <= a.rate().rate <= a.rate().high <= 1


def test_with_many_subjects_p_is_that_of_welchs_test_on_their_rates():
    rng = np.random.default_rng(1)
    a, b = rng.binomial(30, rng.beta(2, 10, 400)), rng.binomial(30, rng.beta(2, 9.9, 400))
    expected = ttest_ind(a, b, equal_var=False).pvalue
    assert 0.001 < expected < 0.5
    assert difference(tally(a, 30), tally(b, 30, 400)).p == pytest.approx(expected, rel=0.15)


def wrong_people(wrong, people, first=0, captures=1):
    return tally([captures] * wrong + [0] * (people - wrong), captures, first)


@pytest.mark.parametrize("captures", [1, 30])
@pytest.mark.parametrize(("few", "many"), [(10, 0), (10, 1), (10, 5), (4, 1)])
def test_a_glaring_gap_has_the_p_of_fishers_exact_test(few, many, captures):
    found = verdict(wrong_people(few, 10, 0, captures), wrong_people(many, 150, 10, captures))
    one_sided = fisher_exact([[few, 10 - few], [many, 150 - many]], alternative="greater").pvalue
    assert found.p == pytest.approx(2 * one_sided, rel=1e-6, abs=0)
    assert found.verdict == "differs"


@pytest.mark.parametrize("seed", range(10))
def test_a_wider_gap_never_has_a_larger_p(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 30), rng.integers(2, 200)
    ours, theirs = n // 2 + 1, m // 2
    found = []
    for is_ours in rng.permutation([True] * (n - ours) + [False] * theirs):
        ours, theirs = ours + int(is_ours), theirs - int(not is_ours)
        found.append(difference(wrong_people(ours, n), wrong_people(theirs, m, n)).p)
    assert found == sorted(found, reverse=True)


def test_one_stray_error_does_not_hide_a_gap_that_every_subject_shows():
    worse = tally([3] * 10, 30)
    clean, stray = (difference(worse, tally([own] + [0] * 149, 30, 10)).p for own in (0, 3))
    assert clean < stray < 1.5 * clean < 0.05


@pytest.mark.parametrize(("n", "m"), [(2, 30), (5, 5), (10, 10), (10, 60)])
def test_summed_over_every_outcome_equal_rates_differ_at_most_5_percent_of_the_time(n, m):
    ours, theirs = range(n + 1), range(m + 1)
    p = [[difference(wrong_people(a, n), wrong_people(b, m, n)).p for b in theirs] for a in ours]
    for rate in np.linspace(0.02, 0.5, 13):
        chances = np.outer(binom.pmf(ours, n, rate), binom.pmf(theirs, m, rate))
        assert chances[np.array(p) < 0.05].sum() <= 0.05


def test_pairing_finds_a_small_difference_that_holds_for_every_subject():
    errors = np.random.default_rng(0).integers(0, 25, 30)
    assert verdict(tally(errors + 1, 30), tally(errors, 30)).verdict == "differs"
    assert verdict(tally(errors + 1, 30), tally(errors, 30, 30)).verdict == "inconclusive"


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(("people", "expected"), [(3, False), (300, False), (400, True)])
def test_no_errors_at_all_are_equivalent_only_with_enough_subjects(people, expected, paired):
    found = verdict(tally([0] * people, 1000), tally([0] * people, 1000, 0 if paired else people))
    assert found.verdict == ("equivalent" if expected else "inconclusive")


def test_identical_decisions_on_few_subjects_are_not_equivalent():
    same = tally([0, 10, 20, 30] * 10, 30)
    assert verdict(same, same).verdict == "inconclusive"


def test_one_subject_a_group_settles_nothing():
    assert verdict(tally([0], 1000), tally([1000], 1000, 1)).verdict == "inconclusive"


@pytest.mark.parametrize("errors", [([0] * 20, [0] * 20), ([0, 1, 0, 6] * 3, [0, 2, 3, 9] * 3)])
def test_the_subjects_asked_for_do_settle_the_verdict(errors):
    def with_copies(copies):
        return verdict(tally(errors[0] * copies, 30), tally(errors[1] * copies, 30, 10**6))

    growth = 1 + with_copies(1).more_subjects / (2 * len(errors[0]))
    assert with_copies(int(np.ceil(growth))).verdict != "inconclusive"
    assert with_copies(int(np.ceil(growth / 4))).verdict == "inconclusive"


@pytest.mark.parametrize("people", [1, 10, 100])
def test_acer_without_errors_is_as_uncertain_as_its_two_rates(people):
    none = tally([0] * people, 30)
    acer = average(none.estimate, none.estimate, none, none)
    assert acer.high == pytest.approx(binomtest(0, people).proportion_ci().high)


def test_holm_is_statsmodels():
    p_values = [0.04, 0.001, 0.6, 0.011, 0.011, 0.012, 0.0, 0.3, 0.7]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@given(st.integers(0, 300), st.integers(0, 300), st.integers(1, 30))
def test_mcnemar_is_statsmodels_however_often_a_capture_is_repeated(only_a, only_b, frames):
    expected = reference_mcnemar([[0, only_a], [only_b, 0]], exact=True).pvalue
    a_wrong = np.repeat([1.0, 0.0], [only_a, only_b])
    assert mcnemar(frames * a_wrong, frames * (1 - a_wrong)) == pytest.approx(expected)


def test_mcnemar_holds_its_level_where_a_subjects_frames_err_together():
    rng = np.random.default_rng(0)
    counts = rng.binomial(30, rng.beta(0.3, 2, (1000, 2, 20))).astype(float)
    assert 0.005 < np.mean([mcnemar(*own) < 0.05 for own in counts]) <= 0.05


def test_fairness_indices_on_figures_worked_out_from_their_definitions():
    apcers, bpcers = [0.01, 0.02, 0.09], [0.1, 0.1, 0.4]
    assert fairness.fairness_discrepancy_rate(apcers, bpcers) == pytest.approx(1 - 0.04 - 0.15)
    assert fairness.inequity_rate(apcers, bpcers) == pytest.approx(3 * 2)
    assert fairness.garbe(apcers, bpcers) == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert fairness.inequity_rate([0, 0.1], [0.1, 0.1]) is None
    assert fairness.garbe([0, 0], [0, 0]) == 0
