from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from helpers import job_for, raises
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from padlab.graphs.discriminant import ClassSums, fit_discriminant
from padlab.graphs.heads import LinearHead
from padlab.graphs.quantisation.int8 import Form
from padlab.models.backbone import Backbone
from padlab.models.cost import measure
from padlab.models.model import BuildOptions
from padlab.models.registry import find_model
from padlab.runtime.modalities import FACE
from padlab.tables.columns import FOLD
from padlab.training.networks import export_graph
from padlab.training.probe import examples, forms
from padlab.training.probe import trainer as probe
from padlab.training.probe.heads import shrinkage_for
from padlab.training.probe.on_device import DeviceEmbedder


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
    four_people = shrinkage_for(frames.with_columns(subject=pl.row_index() % 4))
    assert shrinkage_for(frames) == four_people == 5
    assert shrinkage_for(frames.with_columns(subject="path")) == 0.5


def test_two_views_embed_as_the_weighted_mean_of_each_alone():
    model = find_model("dino")
    own = model.preparation(FACE)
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


def mean_colours(part):
    return np.array([e.inputs()["view0"].mean(axis=(0, 1, 2)) / 255 for e in part], np.float32)


def all_examples(job):
    made = examples.Examples(job)
    return [(row, made.of(row)) for row in made.rows.to_dicts()]


def test_a_fold_head_knows_nothing_of_its_fold(job):
    def fold_heads(rows):
        made = examples.Examples(replace(job, train=rows))
        # The weights and the sample of attacks count rows, so they are held as they are.
        made.rows = made.rows.with_columns(_weight=1.0)
        return probe.fit_heads(made, mean_colours)[1:]

    other = pl.col("label").replace({"attack": "bona_fide", "bona_fide": "attack"})
    label = pl.when(pl.col(FOLD) == "0").then(other).otherwise("label")
    heads, mislabelled = fold_heads(job.train), fold_heads(job.train.with_columns(label=label))
    np.testing.assert_allclose(mislabelled[0].weight, heads[0].weight, rtol=1e-4)
    assert not np.allclose(mislabelled[1].weight, heads[1].weight, rtol=0.1)
    assert heads[0].weight[0] > 0 > heads[0].weight[2]  # bona fide captures are the warm ones


def test_embeddings_on_a_device_are_reused_only_for_the_same_weights(job):
    part = all_examples(job)[0][1]
    first, again, changed = MeanColour(), MeanColour(), MeanColour(2.0)
    embeddings = [
        DeviceEmbedder(backbone, torch.device("cpu"), job.cache.folder).embed(part)
        for backbone in (first, again, changed)
    ]
    assert (first.passes, again.passes) == (1, 0)
    np.testing.assert_allclose(embeddings[0], mean_colours(part), rtol=1e-4)
    np.testing.assert_array_equal(embeddings[1], embeddings[0])
    np.testing.assert_allclose(embeddings[2], 2 * embeddings[0])


def test_a_large_set_varies_a_sample_of_its_captures_at_a_weight_that_makes_up(job, monkeypatch):
    def weights():
        made = [(real, e) for _, (real, *others) in all_examples(job) for e in others]
        return {e.key: e.weight for real, e in made if e.bona_fide == real.bona_fide}

    every = weights()
    monkeypatch.setattr(examples, "_MOST_VARIED_CAPTURES", job.train.height / 2)
    sampled = weights()
    assert 0 < len(sampled) < len(every)
    assert list(sampled.values()) == pytest.approx([2 * every[key] for key in sampled])


def test_a_long_recording_weighs_by_the_root_of_its_length(job):
    site = pl.when(pl.col("subject") == job.train["subject"][0]).then(pl.lit("small"))
    rows = job.train.with_columns(site=site.otherwise(pl.lit("large")))
    live = examples.Examples(replace(job, train=rows)).rows.filter(label="bona_fide")
    for _, own in live.group_by("site"):
        assert own["_weight"].sum() == pytest.approx(own.height**0.5)


def test_a_form_that_loses_the_signal_is_passed_over(job, monkeypatch):
    blank = LinearHead(np.zeros(3, np.float32), 0.0)
    exact, blind = (export_graph(job, MeanColour(gain), blank) for gain in (1.0, 0.0))

    def choose(precision, *offered):
        graphs = {"exact": exact, "blind": blind}
        offer = [Form(name, graphs[name]) for name in offered]
        monkeypatch.setattr("padlab.export.precision.int8_forms", lambda *_: offer)
        return forms.frozen_form(exact, precision, examples.Examples(job), job.cache.folder)

    chosen = choose("auto", "blind", "exact")
    assert chosen.notes[0].startswith("int8 was kept: it separates live from attack as well as")
    assert "MB (exact)" in chosen.notes[0]
    assert "dropped (blind)" in chosen.notes[-1]
    assert choose("auto", "blind").precision == "fp32"
    with raises("export_differs", "int8"):
        choose("int8", "blind")


@pytest.mark.parametrize("name", ["probe:test_vit", "probe:test_vit2", "probe:test_resnet"])
def test_any_timm_network_can_be_probed(name):
    model = find_model(name)
    backbone = model.build(BuildOptions(model.prepared(FACE, 32), False)).eval()
    assert model.trainer == "probe"
    assert backbone(torch.rand(2, 3, 32, 32)).shape == (2, backbone.width)
