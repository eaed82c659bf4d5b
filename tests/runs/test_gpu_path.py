"""What a run does with a GPU, with the CPU in the GPU's place."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import padlab
from padlab.detector.classifier import Classifier
from padlab.detector.heads import LinearHead
from padlab.detector.stand_in import StandIn
from padlab.models.backbone import Backbone
from padlab.training.batched import BatchedClassifier

CPU = torch.device("cpu")
SMALL = {"random_weights": True, "size": 32, "roi": "none", "precision": "fp32"}


@pytest.fixture
def gpu(monkeypatch):
    for module in ("padlab.training.networks", "padlab.training.probe.trainer"):
        monkeypatch.setattr(f"{module}.best_gpu", lambda: CPU)


@pytest.mark.parametrize(
    "model", [{"model": "probe:test_vit"}, {"model": "timm:test_resnet", "epochs": 1}], ids=str
)
def test_the_figures_are_those_of_the_exported_detector(
    manifest, tmp_path, gpu, monkeypatch, model
):
    monkeypatch.setattr("padlab.detector.stand_in._NEAREST", 2)
    monkeypatch.setattr("padlab.detector.stand_in._RANDOM", 1)
    run = padlab.train(manifest, out=tmp_path, **SMALL, **model)
    exported = run.detector.score(manifest).join(run.scores(), on="path")
    assert exported.height == 16
    np.testing.assert_allclose(exported["score"], exported["score_right"], atol=1e-4)
    assert exported["decision"].equals(exported["decision_right"])
    for name in ("report.html", "run.json"):
        assert "The exported graph gave 6 of them again" in (tmp_path / name).read_text()


class Flattering(Classifier):
    passes = 0

    def run(self, inputs):
        self.passes += 1
        outputs = super().run(inputs)
        return replace(outputs, logit=outputs.logit * 1.01)


@pytest.mark.parametrize(("precision", "is_tried"), [("fp32", True), ("int8", False)])
def test_a_stand_in_that_is_no_twin_gives_no_score(tiny_run, manifest, precision, is_tried):
    detector, rows = padlab.Detector.load(tiny_run), padlab.load_samples(manifest).table
    detector.spec = detector.spec.model_copy(update={"precision": precision})
    stand_in = StandIn(Flattering((tiny_run / "detector" / "classifier.onnx").read_bytes()))
    scores = stand_in.score(detector, rows, "Scoring")
    assert scores["score"].equals(detector.score(manifest)["score"])
    assert bool(stand_in.classifier.passes) == is_tried
    assert ["differed" in note for note in stand_in.notes] == [True] * is_tried


class Brightness(Backbone):
    width, batches = 1, 0

    def forward(self, images):
        self.batches += 1
        if images.max() == 1:
            raise RuntimeError("out of memory")
        return 255 * images.mean(dim=(1, 2, 3))[:, None]


def logits_of(backbone, greys):
    classifier = BatchedClassifier(backbone, LinearHead(np.ones(1, np.float32), 0.5), CPU)
    inputs = [{"view0": np.full((1, 96, 96, 3), grey, np.uint8)} for grey in greys]
    return [outputs.logit for outputs in classifier.map(classifier.run, inputs)]


def test_each_thread_gets_its_own_result_from_shared_batches():
    backbone = Brightness()
    assert logits_of(backbone, range(250)) == pytest.approx(np.arange(250) + 0.5, abs=0.01)
    assert backbone.batches < 250


def test_a_failed_batch_reaches_the_caller():
    with pytest.raises(RuntimeError, match="out of memory"):
        logits_of(Brightness(), [3, 255, 4] * 30)
