import shutil
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from helpers import SHARED, needs_shared, raises
from PIL import Image

from padlab.data.sources import load_samples
from padlab.runtime import classifier, providers
from padlab.runtime.folder import read_detector
from padlab.runtime.modalities import FACE
from padlab.scoring.detector import Detector


def test_a_score_depends_on_neither_threads_nor_other_rows(tiny_run, manifest):
    rows = load_samples(manifest).to_frame()
    single = Detector.load(tiny_run, threads=1)
    alone = [single.check(manifest.parent / path).score for path in rows["path"]]
    detector = Detector.load(tiny_run, threads=3)
    assert len(set(alone)) == len(alone)
    assert detector.score(rows)["score"].to_list() == alone
    assert detector.score(rows.reverse())["score"].to_list() == alone[::-1]
    assert detector.score(rows[:2])["score"].to_list() == alone[:2]


def test_two_captures_are_in_the_classifier_at_the_same_time(tiny_run, manifest):
    detector, meeting = Detector.load(tiny_run, threads=2), threading.Barrier(2)
    run = detector.classifier.run

    def run_when_both_have_come(inputs):
        meeting.wait(timeout=20)
        return run(inputs)

    detector.classifier.run = run_when_both_have_come
    assert detector.score(load_samples(manifest).to_frame()[:4])["score"].null_count() == 0


@needs_shared
def test_tiny_and_broken_files_get_no_decision_and_the_batch_goes_on(tiny_run, tmp_path):
    frame = SHARED / "faces" / "cam-a" / "live" / "000.jpg"
    Image.fromarray(np.zeros((1, 1, 3), np.uint8)).save(tmp_path / "a-dot.png")
    (tmp_path / "b-empty.jpg").touch()
    (tmp_path / "c-cut.jpg").write_bytes(frame.read_bytes()[:3000])
    (tmp_path / "d-text.mp4").write_text("no video")
    shutil.copy(frame, tmp_path / "e-good.jpg")
    detector = Detector(replace(read_detector(tiny_run), finder=FACE.finder()), threads=2)
    scores = detector.score(tmp_path).sort("path")
    assert (scores["decision"] == "no_decision").to_list() == [True] * 4 + [False]
    assert scores["code"].to_list()[:4] == ["blank", *["unreadable"] * 3]
    assert all("unreadable" in reason for reason in scores["reason"][1:4])


@pytest.mark.parametrize(
    ("typed", "installed", "used"),
    [
        ("cpu", ["CUDA", "CPU"], ["CPU"]),
        ("auto", ["Tensorrt", "CUDA", "CPU"], ["CUDA", "CPU"]),
        ("auto", ["Azure", "CPU"], ["CPU"]),
        ("CoreMLExecutionProvider", ["CoreML", "CPU"], ["CoreML", "CPU"]),
    ],
)
def test_the_provider_that_is_asked_for(monkeypatch, typed, installed, used):
    asked = []

    def opened(graph, threads, listed=(providers.CPU,)):
        asked.extend(own if isinstance(own, str) else own[0] for own in listed)
        return SimpleNamespace(get_providers=lambda: asked)

    names = [f"{name}ExecutionProvider" for name in installed]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: names)
    monkeypatch.setattr(providers, "open_session", opened)
    providers.open_on(b"", typed, 1)
    assert asked == [f"{name}ExecutionProvider" for name in used]


def test_a_provider_that_is_not_installed_is_refused(tiny_run):
    with raises("device_failed", "'abacus'"):
        classifier.Classifier(read_detector(tiny_run).classifier, provider="abacus")
