"""What a run does with a GPU, with the CPU in the GPU's place."""

import numpy as np
import pytest
import torch

import padlab

CPU = torch.device("cpu")
SMALL = {"random_weights": True, "size": 32, "roi": "none", "precision": "fp32"}


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr("padlab.training.probe.trainer.best_gpu", lambda: CPU)


@pytest.mark.parametrize(
    "model", [{"model": "probe:test_vit"}, {"model": "timm:test_resnet", "epochs": 1}], ids=str
)
def test_the_figures_are_those_of_the_exported_detector(manifest, tmp_path, gpu, model):
    run = padlab.train(manifest, out=tmp_path, **SMALL, **model)
    exported = run.detector.score(manifest).join(run.scores(), on="path")
    assert exported.height == 16
    np.testing.assert_allclose(exported["score"], exported["score_right"], atol=1e-4)
    assert exported["decision"].equals(exported["decision_right"])
