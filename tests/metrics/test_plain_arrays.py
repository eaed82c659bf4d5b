import numpy as np
import polars as pl
import pytest
from helpers import raises
from sklearn.metrics import roc_auc_score

import padlab
from padlab import metrics


def test_the_rates_of_a_hand_count():
    live, attacks = [0.9, 0.5, 0.4, None], pl.Series([0.1, 0.5, 0.2, 0.3, None])
    assert metrics.bpcer(live, 0.5) == pytest.approx(1 / 3)
    assert metrics.apcer(attacks, 0.5) == 1 / 4
    assert metrics.hter(live, attacks, 0.5) == pytest.approx(7 / 24)


def test_they_are_the_audits_and_scikit_learns():
    rng = np.random.default_rng(0)
    live, attacks = rng.normal(1, 1, 80).round(1), rng.normal(0, 1, 120).round(1)
    labels = ["live"] * 80 + ["attack"] * 120
    audit = padlab.audit(pl.DataFrame({"label": labels, "score": [*live, *attacks]}))
    assert metrics.eer(live, attacks) == audit.overall.eer.value
    assert metrics.threshold_at(live, attacks) == audit.threshold
    peer = roc_auc_score(np.array(labels) == "live", [*live, *attacks])
    assert metrics.auc(live, attacks) == pytest.approx(peer)


@pytest.mark.parametrize("scores", [[], [np.nan], [np.inf], np.zeros((3, 2))])
def test_what_is_not_a_list_of_scores_is_refused(scores):
    with raises("bad_input", "attack_scores"):
        metrics.eer([0.5], scores)
