import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import raises, read_rows, refusal, succeed
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torchvision.ops import box_convert, box_iou
from warmth import write_warmth

from padlab import export_portable
from padlab.data.captures import with_digests
from padlab.data.sources import load_samples
from padlab.data.splitting.splits import SplitRule, split_samples
from padlab.data.synthetic.cutouts import drawn_cutout
from padlab.runs.finder_notes import with_finder_notes
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.finders import StoredFinder
from padlab.tables.columns import BOX_COLUMNS
from padlab.training.fingertips.annotations import Annotation, read_annotations
from padlab.training.fingertips.cutouts import cutouts_for
from padlab.training.fingertips.export import require_agreement
from padlab.training.fingertips.fit import BoxedPhoto, fit, vary
from padlab.training.fingertips.network import build_network
from padlab.training.fingertips.survey import overlap
from padlab.training.fingertips.train import FinderSettings, _split

TINY_FINDER = ("--backbone", "test_efficientnet", "--random-weights", "--size", "64")


@pytest.fixture(scope="module")
def finder(finger_manifest, tmp_path_factory):
    out = tmp_path_factory.mktemp("finders") / "tiny"
    succeed("roi", "train", finger_manifest, "--out", out, "--epochs", 30, *TINY_FINDER)
    return out


def record_of(finder):
    return json.loads((finder / "finder.json").read_text())


def test_it_learns_to_find_the_fingertips_of_new_subjects(finder):
    held_out = record_of(finder)["held_out"]
    assert held_out["captures"] == 32 and held_out["matching"] >= 16


def test_a_run_stores_the_finder_and_scores_without_torch(finder, finger_manifest, tmp_path):
    out = tmp_path / "run"
    options = ("--modality", "finger", "--finder", finder, "--model", "lbp", "--precision", "fp32")
    succeed("run", finger_manifest, "--out", out, *options)
    tested = read_rows(out / "scores-test.csv")
    assert not {row["subject"] for row in tested} & set(record_of(finder)["subjects"])
    assert "saw no test subject or capture" in (out / "report.html").read_text()
    assert (out / "detector/finder.onnx").read_bytes() == (finder / "finder.onnx").read_bytes()

    # A bare photo has no given box, so an equal score shows that the run used the finder too.
    row = next(row for row in tested if row["score"])
    code = (
        "import sys; sys.modules['torch'] = None; import padlab;"
        "print(padlab.Detector.load(sys.argv[1]).check(sys.argv[2]).score)"
    )
    command = [sys.executable, "-c", code, out, finger_manifest.parent / row["path"]]
    assert float(subprocess.check_output(command)) == pytest.approx(float(row["score"]))


@pytest.mark.parametrize("dropped", [[], ["subject"]])
def test_testing_on_what_the_finder_saw_is_said(finder, finger_manifest, dropped):
    samples = with_digests(load_samples(finger_manifest))
    samples = split_samples(samples.changed(samples.table.drop(dropped)), SplitRule(seed=1)).samples
    assert with_finder_notes(samples, "auto", finder).notes[-1].code == "trained_on_test"


def test_cross_validated_captures_count_as_tested(finder, finger_manifest):
    split = split_samples(with_digests(load_samples(finger_manifest)), SplitRule(no_test=True))
    notes = with_finder_notes(split.out_of_group(), "auto", finder).notes
    assert notes[-1].code == "trained_on_test"


def test_the_export_check_catches_another_network(finder):
    torch.manual_seed(0)
    other = build_network("test_efficientnet", 64, pretrained=False)
    square = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    with raises("export_differs"):
        require_agreement(other, (finder / "finder.onnx").read_bytes(), [square])


def test_bare_photos_are_enough_and_their_boxes_are_saved(finger_manifest, tmp_path):
    rows, photos, boxes = read_rows(finger_manifest)[::8], tmp_path / "photos", tmp_path / "boxes"
    photos.mkdir()
    for number, row in enumerate(rows):
        shutil.copy(finger_manifest.parent / row["path"], photos / f"{number}.jpg")
    Image.new("RGB", (128, 128), "grey").save(photos / "wall.jpg")
    train = ("roi", "train", photos, "--out", tmp_path / "finder", "--epochs", 1, *TINY_FINDER)
    succeed(*train, "--save-boxes", boxes)
    assert record_of(tmp_path / "finder")["captures"]

    table = load_samples(photos, labelled=False).table
    names = [Path(path).name for path in table["path"]]
    saved = dict(zip(names, read_annotations(table.to_dicts(), boxes), strict=True))
    assert saved.pop("wall.jpg") is None  # An empty file would teach that it shows no finger.
    true = {f"{n}.jpg": Box(*(float(r[c]) for c in BOX_COLUMNS)) for n, r in enumerate(rows)}
    fits = [overlap(own.in_pixels(n, 128, 128)[0], true[n]) for n, own in saved.items() if own]
    assert len(fits) >= 8 and min(fits) > 0.6


def test_generated_fingers_never_contradict_the_users_boxes(finger_manifest):
    table = load_samples(finger_manifest).table[:32:8]
    joints = read_annotations(table.to_dicts(), None)
    halves = [
        Annotation((own.boxes[0]._replace(height=own.boxes[0].height / 3),)) for own in joints
    ]
    assert cutouts_for(table, joints, 0)
    assert not cutouts_for(table, halves, 0)


def test_most_of_a_batch_is_generated_scenes():
    network, batches = build_network("test_efficientnet", 64, pretrained=False), []
    network.register_forward_pre_hook(lambda _, inputs: batches.append(inputs[1]))
    empty = BoxedPhoto(np.zeros((48, 64, 3), np.uint8), np.zeros((0, 4), np.float32))
    fit(network, [empty] * 4, [drawn_cutout(np.random.default_rng(0))], size=64, epochs=1, seed=0)
    assert [len(targets) for targets in batches] == [8, 8]
    assert 6 < sum(len(own["boxes"]) > 0 for targets in batches for own in targets) <= 12


def test_a_full_training_on_scenes_makes_the_finder_stricter(monkeypatch):
    monkeypatch.setattr("padlab.training.fingertips.fit._STEPS", 1)
    network = build_network("test_efficientnet", 64, pretrained=False)
    bias = network.roi_heads.box_predictor.cls_score.bias
    before = (bias[0] - bias[1]).item()
    empty = BoxedPhoto(np.zeros((48, 64, 3), np.uint8), np.zeros((0, 4), np.float32))
    fit(network, [empty], [drawn_cutout(np.random.default_rng(0))], size=64, epochs=None, seed=0)
    assert np.exp((bias[0] - bias[1]).item() - before) == pytest.approx(9, rel=0.01)


def test_the_stored_weights_take_two_bytes_each(finder):
    network = build_network("test_efficientnet", 64, pretrained=False)
    weights = sum(parameter.numel() for parameter in network.parameters())
    assert (finder / "finder.onnx").stat().st_size < 2.5 * weights


def test_mistakes_are_refused(finder, finger_manifest, tmp_path):
    (walls := tmp_path / "walls").mkdir()
    for number in range(3):
        Image.new("RGB", (64, 64), (80 * number, 90, 90)).save(walls / f"{number}.png")
    assert "--boxes" in refusal(
        "roi", "train", walls, "--out", tmp_path / "a", code="too_few_captures"
    )
    saving = ("roi", "train", finger_manifest, "--out", tmp_path / "a", "--save-boxes")
    assert "--save-boxes" in refusal(*saving, tmp_path / "boxes", code="unused_option")
    assert "--save-boxes" in refusal(*saving, tmp_path / "a/boxes", code="bad_output")
    assert "--boxes" in refusal(*saving, walls, "--overwrite", code="output_exists")
    assert "--overwrite" in refusal(
        "roi", "train", finger_manifest, "--out", finder, code="output_exists"
    )
    onto_data = ("--out", finger_manifest.parent, "--overwrite")
    assert "a finder" in refusal("roi", "train", finger_manifest, *onto_data, code="bad_output")
    run = ("run", finger_manifest, "--out", tmp_path / "run", "--model", "lbp", "--finder")
    assert "--modality finger" in refusal(*run, finder, code="conflicting_options")
    assert "--roi none" in refusal(
        *run, finder, "--modality", "finger", "--roi", "none", code="conflicting_options"
    )
    damaged = shutil.copytree(finder, tmp_path / "damaged")
    (damaged / "finder.onnx").write_bytes(b"cut short")
    assert "finder.onnx" in refusal(*run, damaged, "--modality", "finger", code="bad_detector")


def test_unlabelled_photos_are_split_too(tmp_path):
    for number in range(10):
        Image.new("L", (8, 8), number).save(tmp_path / f"{number}.png")
    samples = load_samples(tmp_path, labelled=False)
    settings = FinderSettings(labelled=False, backbone="", size=64, epochs=1)
    assert sorted(_split(samples, settings).table["split"]) == ["test"] * 2 + ["train"] * 8


@given(st.integers(0, 10**6), st.integers(0, 30), st.integers(0, 20), st.integers(12, 28))
def test_augmented_boxes_stay_on_their_object(seed, x, y, height):
    photo = np.zeros((48, 64, 3), np.uint8)
    photo[y : y + height, x : x + 20, 0] = 255
    corners = np.float32([[x + 1, y + 1, x + 19, y + height - 1]])
    photo[[y, y + height - 1]] = photo[:, [x, x + 19]] = 0  # so that a repeated border is black
    varied = vary(BoxedPhoto(photo, corners), 64, np.random.default_rng(seed))
    red = Image.fromarray(varied.photo[..., 0] > varied.photo[..., 1].astype(int) + 127).getbbox()
    if len(varied.corners):
        assert red == pytest.approx(varied.corners[0].tolist(), abs=1.2)
    else:
        assert red is None


boxes = st.builds(Box, *[st.integers(0, 50)] * 2, *[st.integers(1, 50)] * 2)


@given(boxes, boxes)
def test_overlap_is_torchvisions(a, b):
    corners = box_convert(torch.tensor([a, b], dtype=torch.float64), "xywh", "xyxy")
    assert overlap(a, b) == pytest.approx(box_iou(corners, corners)[0, 1].item())


def test_a_portable_file_finds_the_same_fingertips(finder, finger_manifest, tmp_path):
    stored = StoredFinder("faster-rcnn", (finder / "finder.onnx").read_bytes())
    detector = write_warmth(tmp_path / "detector", finder=stored)
    compared = export_portable(detector, tmp_path / "portable.onnx", finger_manifest).compared
    found = [own for own in compared if own.detector.score is not None]
    assert len(found) > len(compared) / 2
    assert np.mean([own.agrees for own in compared]) > 0.95
    assert np.median([own.score_difference for own in found]) < 0.01
