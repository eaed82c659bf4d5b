import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from padlab.adapting.calibration.fitting import ScoredCaptures, fit, refitted_head
from padlab.adapting.labels import review_labels
from padlab.data.splitting.folds import best_folds
from padlab.graphs.heads import LinearHead
from padlab.metrics.thresholds import OperatingPoint
from padlab.metrics.weighted_thresholds import Weighted, weighted_threshold
from padlab.runtime.classifier import Outputs
from padlab.runtime.spec import Threshold
from padlab.tables.columns import DIGEST, with_optional_columns
from padlab.tables.labels import is_bona_fide


def captures_of(bona_fide, embeddings=None, **columns):
    names = [f"{number}.png" for number in range(len(bona_fide))]
    labels = ["bona_fide" if live else "attack" for live in bona_fide]
    table = pl.DataFrame({"path": names, DIGEST: names, "label": labels, **columns})
    embeddings = np.zeros((len(names), 1)) if embeddings is None else embeddings
    table = with_optional_columns(table)
    return ScoredCaptures(table, [[Outputs(0.0, embedding)] for embedding in embeddings])


@pytest.mark.parametrize(("count", "target"), [(20, 0.05), (39, 0.05), (50, 0.1), (100, 0.01)])
def test_the_bpcer_target_holds_on_new_captures(count, target):
    # With uniform scores, a threshold is its own true BPCER.
    samples = np.random.default_rng(0).uniform(size=(4000, count))
    point, weights = OperatingPoint("bpcer", target), np.ones(count)
    true_bpcer = np.mean([weighted_threshold(Weighted.of(s, weights), {}, point) for s in samples])
    assert target - 1 / (count + 1) < true_bpcer < target + 0.002


def test_from_a_blank_head_the_refit_is_logistic_regression():
    rng = np.random.default_rng(0)
    bona_fide = np.arange(40) < 25
    embeddings = (rng.normal(5, 3, (40, 6)) + bona_fide[:, None]).astype(np.float32)
    head = refitted_head(
        LinearHead(np.zeros(6, np.float32), 0.0),
        captures_of(bona_fide, embeddings),
        np.zeros(40, bool),
    )
    centred = embeddings - embeddings.mean(axis=0)
    inputs = np.column_stack([centred / np.sqrt(centred.var(axis=0).sum()), np.ones(40)])
    peer = LogisticRegression(C=4, class_weight="balanced", fit_intercept=False, tol=1e-8)
    expected = peer.fit(inputs, bona_fide).decision_function(inputs)
    np.testing.assert_allclose(head.logits(embeddings), expected, atol=1e-3)


@pytest.mark.parametrize("checked", [False, True])
def test_doubted_captures_do_not_make_a_refitted_head_raise_the_attacks(checked):
    logits = np.array([*[-3.0] * 3, *np.linspace(1, 12, 20), *np.linspace(-15, -9, 10)])
    captures = captures_of(np.arange(33) < 23, logits[:, None], score=1 / (1 + np.exp(-logits)))
    start = LinearHead(np.ones(1, np.float32), 0.0)
    threshold = Threshold(value=0.5, operating_point="eer", chosen_on="nothing")
    review = review_labels(captures.table, threshold, checked=checked)
    fitted = fit(captures, OperatingPoint(), start, review)
    hard_attack = captures_of([False], np.array([[-1.0]]), score=[0.27]).scores(fitted.head)[0]
    assert (hard_attack >= fitted.guarded.threshold.value) == checked


@given(*[st.lists(st.sampled_from("abcd"), min_size=2, max_size=12)] * 2)
def test_each_class_has_rows_outside_every_fold(live, attacks):
    captures = captures_of([True] * len(live) + [False] * len(attacks), subject=live + attacks)
    folds, subjects = best_folds(captures.table), np.array(live + attacks)
    for held_out in folds.held_out():
        assert set(is_bona_fide(captures.table)[~held_out]) == {True, False}
        if folds.by_subject:
            assert not set(subjects[held_out]) & set(subjects[~held_out])


def test_unnamed_frames_are_held_out_in_stretches():
    assert best_folds(captures_of([True] * 20).table).of_row.tolist() == [n // 4 for n in range(20)]


def test_one_persons_videos_stay_whole():
    folds = best_folds(captures_of([True] * 9, subject=["a"] * 9, video=list("xyz") * 3).table)
    assert not folds.by_subject
    assert [len(set(folds.of_row[start::3])) for start in range(3)] == [1, 1, 1]


def test_stretches_that_share_a_copy_are_one_fold():
    table = captures_of([True] * 20).table.with_columns(_copy=pl.Series([*range(19), 0]))
    folds = best_folds(table).of_row.reshape(5, 4)
    assert (folds == folds[:, :1]).all()
    assert folds[0, 0] == folds[4, 0]
    assert len(set(folds[:, 0])) == 4
