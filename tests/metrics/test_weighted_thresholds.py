import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from padlab.metrics.thresholds import OperatingPoint, choose_threshold
from padlab.metrics.weighted_thresholds import Weighted, weighted_threshold
from padlab.scoring.thresholds import threshold_from_scores
from padlab.tables.columns import with_optional_columns

weighted_scores = st.lists(
    st.tuples(st.integers(0, 20), st.integers(1, 4)), min_size=1, max_size=30
)


@pytest.mark.parametrize("point", ["eer", "apcer=0.1", "apcer=0.5"])
@given(live=weighted_scores, prints=weighted_scores, masks=weighted_scores)
def test_a_weight_acts_as_that_many_copies_of_the_score(point, live, prints, masks):
    columns = [np.array(pairs, float).T for pairs in (live, prints, masks)]
    weighted = [Weighted.of(scores, weights / 7) for scores, weights in columns]
    copied = [scores.repeat(weights.astype(int)) for scores, weights in columns]
    point = OperatingPoint.parse(point)
    assert weighted_threshold(weighted[0], dict(enumerate(weighted[1:])), point) == (
        choose_threshold(copied[0], dict(enumerate(copied[1:])), point)
    )


@pytest.mark.parametrize(("fold", "phones_rejected"), [("0", 4), (None, 11)])
def test_many_easy_portraits_do_not_set_the_threshold_for_phones(fold, phones_rejected):
    phones, portraits = np.linspace(0.1, 0.8, 50), np.linspace(0.9, 1, 200)
    scores = pl.DataFrame(
        {"score": [*phones, *portraits], "site": ["phones"] * 50 + ["studio"] * 200}
    ).with_columns(label=pl.lit("bona_fide"), dev_fold=pl.lit(fold, pl.String))
    point = OperatingPoint("bpcer", 0.05)
    threshold = threshold_from_scores(with_optional_columns(scores), point, "")
    assert (phones < threshold.value).sum() == phones_rejected
