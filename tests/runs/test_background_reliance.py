"""A set whose only sign of an attack lies outside the face box."""

import json

import numpy as np
import pytest
from helpers import TINY, picture, read_rows, succeed, write_rows
from PIL import Image

from padlab import Detector

BOX = {"box_x": 19, "box_y": 19, "box_width": 10, "box_height": 10}
OPTIONS = ("--model", "dino", "--random-weights", "--size", 28, "--roi", "none")


@pytest.fixture(scope="module")
def bezels(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("bezels"), np.random.default_rng(0), []
    for number in range(80):
        attack = number % 2 == 1
        pixels = picture(rng, attack)
        pixels[12:36, 12:36] = picture(rng, False, 24)
        Image.fromarray(pixels).save(folder / f"{number}.png")
        label = "attack" if attack else "bona_fide"
        rows.append({"path": f"{number}.png", "label": label, "subject": number // 8, **BOX})
    return write_rows(folder / "manifest.csv", rows)


def audit_of(run):
    return json.loads((run / "audit.json").read_text())


def test_the_report_shows_a_detector_that_leans_on_the_surroundings(bezels, tmp_path):
    succeed("run", bezels, "--out", tmp_path, *TINY)
    audit, detector = audit_of(tmp_path), Detector.load(tmp_path)
    attacks = [row for row in read_rows(tmp_path / "scores-test.csv") if row["label"] == "attack"]
    faces = [Image.open(bezels.parent / row["path"]).crop((18, 18, 30, 30)) for row in attacks]
    # The capture checks see the capture as it was, and would decline so small a cut.
    detector.spec = detector.spec.model_copy(update={"checks": ()})
    accepted = sum(detector.check(face).decision == "bona_fide" for face in faces)
    cut = audit["context_cut"]["overall"]["apcer_pooled"]
    assert audit["overall"]["apcer_pooled"]["errors"] == 0
    assert (cut["errors"], cut["total"]) == (accepted, len(attacks))
    assert accepted > len(attacks) / 2
    assert "Context cut away" in (tmp_path / "report.html").read_text()


def test_with_no_test_set_the_default_reports_both_on_dev(bezels, tmp_path):
    succeed("run", bezels, "--out", tmp_path, "--no-test", "--precision", "fp32", *OPTIONS)
    audit = audit_of(tmp_path)
    assert audit["on_dev"]
    assert audit["threshold"] == Detector.load(tmp_path).spec.threshold.value
    assert audit["overall"]["misclassified"]["errors"] == 0
    assert audit["context_cut"]["overall"]["apcer_pooled"]["total"] == 40
    assert audit["context_cut"]["overall"]["apcer_pooled"]["errors"] > 20


def test_with_no_boxes_the_report_says_that_it_is_not_measured(tiny_run):
    assert audit_of(tiny_run)["context_cut"] is None
    assert "no face boxes to crop to" in (tiny_run / "report.html").read_text()


def test_the_title_names_the_data_without_its_path(manifest, tiny_run):
    title = (tiny_run / "report.html").read_text().partition("<title>")[2].partition("</title>")[0]
    assert f"timm:test_resnet on {manifest.parent.name}" in title
