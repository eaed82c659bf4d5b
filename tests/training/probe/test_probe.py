from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from helpers import job_for
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from padlab.models.cost import measure
from padlab.models.model import Backbone, BuildOptions
from padlab.models.registry import find_model
from padlab.tables.columns import FOLD
from padlab.training.probe import examples, simulation
from padlab.training.probe import trainer as probe
from padlab.training.probe.discriminant import ClassSums, fit_discriminant
from padlab.training.probe.embedder import Embedder


class MeanColour(Backbone):
    width = 3

    def __init__(self, gain=1.0):
        super().__init__()
        self.register_buffer("gain", torch.tensor(gain))
        self.passes = 0

    def forward(self, images):
        self.passes += 1
        return self.gain * images.mean(dim=(2, 3))


@pytest.fixture(scope="module")
def job(manifest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    settings = {"model": "dino-fast", "random_weights": True, "size": 28, "roi": "none"}
    return replace(job_for(manifest, folder, folder / "cache", **settings), backbone=MeanColour())


def two_classes():
    rng = np.random.default_rng(0)
    bona_fide = np.arange(600) < 200
    embeddings = rng.normal(size=(600, 5)) @ rng.normal(size=(5, 5)) + 0.4 * bona_fide[:, None] + 7
    return embeddings.astype(np.float32), bona_fide


def moments(embeddings):
    half = len(embeddings) // 2
    first, second = (ClassSums.of(p, np.ones(len(p))) for p in np.split(embeddings, [half]))
    return first + second


def test_the_head_points_where_scikit_learns_ridge_does():
    embeddings, bona_fide = two_classes()
    head = fit_discriminant(moments(embeddings[bona_fide]), moments(embeddings[~bona_fide]), 2.0)
    weights = compute_sample_weight("balanced", bona_fide) / 600
    scaled = StandardScaler().fit_transform(embeddings, sample_weight=weights)
    expected = Ridge(alpha=2.0).fit(scaled, 2 * bona_fide - 1, weights).predict(scaled)
    logits = head.logits(embeddings)
    np.testing.assert_allclose(logits / logits.std(), expected / expected.std(), atol=1e-3)


def test_without_shrinkage_the_head_gives_the_log_odds_of_a_linear_discriminant():
    embeddings, bona_fide = two_classes()
    head = fit_discriminant(moments(embeddings[bona_fide]), moments(embeddings[~bona_fide]), 0.0)
    peer = LinearDiscriminantAnalysis(solver="lsqr", priors=[0.5, 0.5])
    expected = peer.fit(embeddings.astype(float), bona_fide).decision_function(embeddings)
    np.testing.assert_allclose(head.logits(embeddings), expected, atol=1e-2)


def test_frames_that_name_nobody_do_not_pass_for_many_people():
    frames = pl.DataFrame({"path": [str(number) for number in range(800)], "subject": None})
    four_people = probe.shrinkage_for(frames.with_columns(subject=pl.row_index() % 4))
    assert probe.shrinkage_for(frames) == four_people == 5
    assert probe.shrinkage_for(frames.with_columns(subject="path")) == 0.3


def test_a_fold_head_knows_nothing_of_its_fold(job, monkeypatch):
    monkeypatch.setattr(probe, "export_graph", lambda *_: b"")
    other = pl.col("label").replace({"attack": "bona_fide", "bona_fide": "attack"})
    label = pl.when(pl.col(FOLD) == "0").then(other).otherwise("label")
    heads = probe.train(job).fold_heads
    mislabelled = probe.train(replace(job, train=job.train.with_columns(label=label))).fold_heads
    np.testing.assert_allclose(mislabelled[0].weight, heads[0].weight, rtol=1e-5)
    assert not np.allclose(mislabelled[1].weight, heads[1].weight, rtol=0.1)
    assert heads[0].weight[0] > 0 > heads[0].weight[2]  # bona fide captures are the warm ones


def test_embeddings_are_reused_only_for_the_same_weights_and_pixels(job):
    crops = list(np.random.default_rng(0).integers(0, 256, (3, 28, 28, 3), np.uint8))
    first, again, changed = MeanColour(), MeanColour(), MeanColour(2.0)
    embeddings = Embedder(first, job.cache).embed(crops[:2])
    np.testing.assert_array_equal(Embedder(again, job.cache).embed(crops[:2]), embeddings)
    assert (first.passes, again.passes) == (1, 0)
    np.testing.assert_allclose(Embedder(changed, job.cache).embed(crops[:2]), 2 * embeddings)
    expected = crops[2].mean(axis=(0, 1)) / 255
    np.testing.assert_allclose(Embedder(again, job.cache).embed(crops[2:])[0], expected, rtol=1e-4)


def test_a_large_set_varies_a_sample_of_its_captures_with_the_same_total_weight(job, monkeypatch):
    monkeypatch.setattr(examples, "_MOST_VARIED_CAPTURES", job.train.height // 2)
    made = [example for row in job.train.to_dicts() for example in examples.examples_of(job, row)]
    assert len(made) / job.train.height == pytest.approx(1.5, abs=0.15)
    assert sum(example.weight for example in made) / job.train.height == pytest.approx(2, abs=0.3)


def test_only_found_bona_fide_faces_are_recaptured(job):
    def labels(label, **settings):
        changed = replace(job, settings=job.settings.model_copy(update=settings))
        rows = job.train.filter(label=label).head(1)
        job.cache.fill(rows, examples.training_views(changed))
        return [e.bona_fide for e in examples.examples_of(changed, rows.row(0, named=True))]

    assert labels("bona_fide", roi="auto") == [True] * 4 + [False] * 2
    assert labels("attack", roi="auto") == [False] * 4
    assert labels("bona_fide", roi="auto", augment=False) == [True] * 2
    assert labels("bona_fide", roi="auto", modality="finger") == [True] * 2
    assert labels("bona_fide") == [True] * 2


@given(
    st.sampled_from(["through_another_camera", "narrowed", "recaptured", "as_held_print"]),
    st.integers(16, 64),
    st.integers(0, 2**32),
)
def test_a_simulated_variant_is_another_crop_of_the_same_form(name, side, seed):
    crop = np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)
    original = crop.copy()
    first, second = (getattr(simulation, name)(crop, np.random.default_rng(seed)) for _ in "12")
    assert (first.shape, first.dtype) == (crop.shape, crop.dtype)
    assert (first == second).all()
    assert (first != crop).any()
    assert (crop == original).all()


def test_two_views_embed_as_the_weighted_mean_of_each_alone():
    model = find_model("dino")
    own = model.preparation("face")
    views = tuple(view.model_copy(update={"size": 28}) for view in own.views)
    backbone = model.build(BuildOptions(own.model_copy(update={"views": views}), False)).eval()
    wide, tight = torch.rand(2, 3, 3, 28, 28, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        torch.testing.assert_close(
            backbone(wide, tight), (2 * backbone(wide) + backbone(tight)) / 3
        )


@pytest.mark.parametrize("modality", ["face", "finger"])
def test_the_views_keep_to_their_budgets(modality):
    assert measure("dino", modality).gmac <= 6
    assert measure("dino-fast", modality).gmac <= 1.6
