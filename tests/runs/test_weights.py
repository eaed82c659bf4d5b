"""A manifest's weights, balanced groups, and a loss that asks for groups."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from helpers import TINY, raises, refusal, succeed

import padlab
from padlab.data.weights import BALANCED_BY, capture_weights

SMALL = {"roi": "none", "size": 32, "precision": "fp32", "hold_out": {"device": "b"}}
MODELS = {
    "lbp": {"model": "lbp"},
    "probe": {"model": "probe:test_vit", "random_weights": True},
    "finetune": {"model": "timm:test_resnet", "random_weights": True, "epochs": 1},
}


def test_balancing_gives_each_group_the_same_share_of_its_class():
    rows = pl.DataFrame(
        {
            "label": list("llllaa"),
            BALANCED_BY: [0, 0, 0, 1, 0, 0],
            "weight": ["2", "1", None, "4", "3", "1"],
        }
    )
    assert capture_weights(rows).tolist() == [2, 1, 1, 4, 3, 1]
    assert capture_weights(rows.drop("weight")) == pytest.approx([2 / 3] * 3 + [2, 1, 1])


@pytest.mark.parametrize("trainer", MODELS)
def test_every_trainer_honours_weights(manifest, tmp_path, trainer):
    frame = padlab.load_samples(manifest).to_frame()

    def scores(name, weight):
        options = SMALL | MODELS[trainer] | {"cache": tmp_path / "cache"}
        samples = frame if weight is None else frame.with_columns(weight=weight)
        return padlab.train(samples, out=tmp_path / name, **options).scores()["score"].to_numpy()

    plain, uneven = scores("plain", None), pl.when(tone="dark").then(50).otherwise(1)
    assert np.array_equal(plain, scores("even", pl.lit(1)))
    assert not np.array_equal(plain, scores("uneven", uneven))


def test_bad_weights_and_groups_are_refused_before_training(manifest, tmp_path):
    frame = padlab.load_samples(manifest).to_frame()
    for weight in ("-1", "heavy"):
        with raises("bad_value", f"weight '{weight}'"):
            padlab.train(
                frame.with_columns(weight=pl.lit(weight)), out=tmp_path, model="lbp", **SMALL
            )
    command = ("run", manifest, "--out", tmp_path, *TINY)
    assert "'age'" in refusal(*command, "--balance", "age", code="missing_column")


def test_a_loss_gets_the_keywords_that_it_names(manifest, tmp_path):
    given = []

    def loss(logits, classes, *, groups, embeddings):
        given.append((groups, embeddings))
        return torch.nn.functional.cross_entropy(logits, classes, reduction="none")

    options = SMALL | MODELS["finetune"] | {"loss": loss}
    with raises("missing_option", "group_column"):
        padlab.train(manifest, out=tmp_path, **options)
    run = padlab.train(manifest, out=tmp_path, balance="tone", **options)
    assert set(torch.cat([groups for groups, _ in given]).tolist()) == {0, 1}
    assert any(
        own.requires_grad and own.shape[1] == run.detector.classifier.width for _, own in given
    )
    assert run.detector.spec.groups is None


def test_the_group_dro_example_trains(manifest, tmp_path, monkeypatch):
    used, load = [], padlab.support.user_code.load_for_training
    monkeypatch.setattr(
        "padlab.training.finetune.loss.load_for_training",
        lambda name: used.append(load(name)) or used[-1],
    )
    example = Path(__file__).parents[2] / "examples" / "group_dro.py"
    model = ("--model", "timm:test_resnet", "--random-weights", "--epochs", "2", "--size", "32")
    loss = ("--loss", f"{example}:loss", "--group-column", "tone")
    succeed(
        "run", manifest, "--out", tmp_path, "--roi", "none", "--precision", "fp32", *model, *loss
    )
    shares = used[-1].log_shares
    assert shares[:4].abs().min() > 0 == shares[4:].abs().max()
