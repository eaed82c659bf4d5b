import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from padlab.metrics import apcer, bpcer
from padlab.metrics.curves import error_curve
from padlab.metrics.rates import percent
from padlab.metrics.threshold_free import apcer_at_bpcer, bpcer_at_apcer
from padlab.metrics.thresholds import OperatingPoint, choose_threshold
from padlab.metrics.trials import Trials

tied_scores = st.lists(st.integers(-6, 6), min_size=1, max_size=25).map(lambda s: np.array(s) / 4)
targets = st.sampled_from([0.01, 0.05, 0.1, 0.25, 0.5])
EVERY_THRESHOLD = np.arange(-13, 14) / 8


def trials(scores):
    return Trials.of(np.sort(scores), np.arange(scores.size), np.zeros(scores.size, bool))


@given(tied_scores, tied_scores)
def test_the_binary_search_finds_the_closest_point_of_the_whole_curve(live, attacks):
    curve = error_curve(live, attacks)
    gaps = np.abs(curve.apcer - curve.bpcer)
    closest = np.flatnonzero(gaps <= gaps.min() + 1e-12)[-1]
    assert curve.equal_error_threshold == curve.thresholds[closest]
    at = curve.equal_error_threshold
    assert curve.eer == pytest.approx((apcer(attacks, at) + bpcer(live, at)) / 2)


@given(tied_scores, tied_scores)
def test_auc_is_scikit_learns(live, attacks):
    expected = roc_auc_score([1] * live.size + [0] * attacks.size, [*live, *attacks])
    assert error_curve(live, attacks).auc == pytest.approx(expected)


def test_adjacent_floats_are_separated():
    attack, live = np.array([1.0]), np.array([np.nextafter(1.0, 2)])
    assert error_curve(live, attack).eer == 0


@given(tied_scores, tied_scores, tied_scores, targets)
def test_rates_at_a_target_are_the_best_that_any_threshold_gives(live, prints, masks, target):
    def worst(threshold):
        return max(apcer(prints, threshold), apcer(masks, threshold))

    arguments = (trials(live), [trials(prints), trials(masks)], target)
    best = min(bpcer(live, t) for t in EVERY_THRESHOLD if worst(t) <= target)
    found = bpcer_at_apcer(*arguments).rate
    assert found.low <= found.rate == best <= found.high
    best = min(worst(t) for t in EVERY_THRESHOLD if bpcer(live, t) <= target)
    assert apcer_at_bpcer(*arguments).rate.rate == best


@given(tied_scores, tied_scores, tied_scores, targets)
def test_a_chosen_threshold_meets_its_target(live, prints, masks, target):
    attacks = {"print": prints, "mask": masks}
    threshold = choose_threshold(live, attacks, OperatingPoint("apcer", target))
    assert all(apcer(scores, threshold) <= target for scores in attacks.values())
    threshold = choose_threshold(live, attacks, OperatingPoint("bpcer", target))
    assert bpcer(live, threshold) <= target


@pytest.mark.parametrize(("attacks", "supported"), [(71, False), (72, True)])
def test_a_target_that_too_few_subjects_could_show_has_no_upper_bound(attacks, supported):
    found = bpcer_at_apcer(trials(np.ones(500)), [trials(np.zeros(attacks))], 0.05)
    assert (found.supported, found.rate.high < 0.01) == (supported, supported)


def test_rounding_never_hides_an_error():
    assert [percent(share) for share in (0, 1e-6, 1 - 1e-6, 1)] == [
        "0%",
        "<0.01%",
        ">99.99%",
        "100%",
    ]
