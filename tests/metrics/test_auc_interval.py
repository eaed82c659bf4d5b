import numpy as np
import polars as pl
import pytest

import padlab


@pytest.mark.parametrize("seed", range(5))
def test_two_subjects_who_err_in_opposite_ways_leave_room_above_the_auc(seed):
    live, subject = np.tile([True, False], 100), np.repeat([0, 1], 100)
    scores = np.random.default_rng(seed).normal(3 * live + 2 * subject, 0.7)
    table = {"label": np.where(live, "live", "spoof"), "subject": subject, "score": scores}
    overall = padlab.audit(pl.DataFrame(table), threshold=2.5).to_dict()["overall"]
    assert overall["auc"] < overall["intervals"]["auc"]["high"]
