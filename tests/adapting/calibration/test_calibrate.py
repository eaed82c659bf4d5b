"""A detector that reads warmth, taken to a camera with a cold cast."""

import json
import subprocess
import sys

import numpy as np
import onnx.parser
import pytest
from helpers import picture, read_rows, refusal, succeed, write_rows
from PIL import Image
from warmth import write_warmth

from padlab import Detector
from padlab.graphs.heads import LinearHead, head_of, with_head
from padlab.runtime.folder import read_detector, write_detector
from padlab.runtime.imaging.crops import View
from padlab.runtime.spec import DetectorSpec, StoredDetector, Threshold

WARMTH = LinearHead(np.array([0.02, 0, -0.02], np.float32), 0.0)
MEAN_COLOUR = onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["" : 13]>
colour (uint8[1, 16, 16, 3] view0) => (float[1, 3] embedding) {
    pixels = Cast<to = 1>(view0)
    embedding = ReduceMean<axes = [1, 2], keepdims = 0>(pixels)
}
""").SerializeToString()


@pytest.fixture
def original(tmp_path):
    spec = DetectorSpec(
        views=(View(scale=1, size=16),),
        model="warmth",
        modality="face",
        finder=None,
        threshold=Threshold(value=0.5, operating_point="eer", chosen_on="nothing"),
    )
    folder = tmp_path / "original"
    write_detector(StoredDetector(spec, with_head(MEAN_COLOUR, WARMTH), None), folder)
    return folder


def cold_camera(folder, live, attacks=0, *, subjects=5, seed=0, attack_look=None):
    rng = np.random.default_rng(seed)
    folder.mkdir()
    rows = []
    for number, attack in enumerate([False] * live + [True] * attacks):
        pixels = picture(rng, attack and not attack_look, 16) + rng.normal((-60, 0, 60), 4)
        pixels += attack_look if attack and attack_look else 0
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.png")
        label = "attack" if attack else "bona_fide"
        rows.append({"path": f"{number}.png", "label": label, "subject": f"s{number % subjects}"})
    return write_rows(folder / "manifest.csv", rows)


def calibrated(original, data, out, *options):
    return json.loads(succeed("calibrate", original, data, "--out", out, "--json", *options).out)


def error_counts(detector, manifest):
    check = Detector.load(detector).check
    rows = read_rows(manifest)
    wrong = [r["label"] for r in rows if check(manifest.parent / r["path"]).decision != r["label"]]
    return wrong.count("bona_fide"), wrong.count("attack")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_bona_fide_alone_set_the_threshold_and_apcer_is_called_unmeasured(original, tmp_path):
    before, out = contents(original), tmp_path / "new"
    printed = succeed("calibrate", original, cold_camera(tmp_path / "a", 60), "--out", out).out
    assert "[missing_class]" in printed and "threshold fell" in printed
    assert "before    100% (60/60" in printed
    assert "unmeasured" in read_detector(out).spec.threshold.chosen_on
    assert contents(original) == before
    assert contents(out)["classifier.onnx"] == before["classifier.onnx"]
    rejected, accepted = error_counts(out, cold_camera(tmp_path / "b", 100, 20, seed=1))
    assert rejected <= 12
    assert accepted == 0


def test_the_expected_figures_come_from_captures_that_were_not_fitted(original, tmp_path):
    data = cold_camera(tmp_path / "a", 20)
    result = calibrated(original, data, tmp_path / "new")
    # The final threshold is the lowest score, so only a fit without that capture can reject it.
    assert error_counts(tmp_path / "new", data) == (0, 0)
    assert result["after"]["bpcer"]["errors"] == 0
    assert result["cross_validated"]["bpcer"]["errors"] >= 1
    assert result["after"]["apcer_pooled"]["rate"] is None


def test_attacks_place_the_threshold_between_the_classes(original, tmp_path):
    result = calibrated(original, cold_camera(tmp_path / "a", 15, 15), tmp_path / "new")
    assert result["operating_point"] == "eer"
    assert [result[when]["bpcer"]["errors"] for when in ("before", "after")] == [15, 0]
    assert result["warnings"] == []
    assert error_counts(tmp_path / "new", cold_camera(tmp_path / "b", 20, 20, seed=1)) == (0, 0)
    assert set(read_detector(tmp_path / "new").fitted.values()) == {"dev"}


def test_a_refitted_head_catches_attacks_that_no_threshold_can(original, tmp_path):
    green = (0, 50, 0)
    data = cold_camera(tmp_path / "a", 20, 20, attack_look=green)
    unseen = cold_camera(tmp_path / "b", 30, 30, attack_look=green, seed=1)
    calibrated(original, data, tmp_path / "threshold")
    result = calibrated(original, data, tmp_path / "head", "--refit-head")
    assert sum(error_counts(tmp_path / "threshold", unseen)) > 20
    assert error_counts(tmp_path / "head", unseen) == (0, 0)
    assert result["cross_validated"]["misclassified"]["errors"] == 0
    new = read_detector(tmp_path / "head")
    assert list(new.fitted.values()) == ["train"] * 40
    assert head_of(new.classifier).weight[0] > 0.01  # it keeps what it knew


@pytest.mark.parametrize(
    ("live", "attacks", "options", "message"),
    [
        (40, 0, ("--operating-point", "bpcer=0.01"), "100 bona fide captures, and there are 40"),
        (19, 0, (), "at least 20 bona fide"),
        (20, 0, ("--operating-point", "apcer=0.05"), "at least 20 attack"),
        (20, 0, ("--refit-head",), "--refit-head needs at least 10 attack"),
        (20, 3, (), "eer needs at least 10 attack"),
        (0, 20, (), "at least 10 bona fide"),
    ],
)
def test_too_small_a_sample_is_refused(original, tmp_path, live, attacks, options, message):
    data, out = cold_camera(tmp_path / "a", live, attacks), tmp_path / "new"
    assert message in refusal(
        "calibrate", original, data, "--out", out, *options, code="too_few_captures"
    )
    assert not out.exists()


def test_copies_and_unreadable_files_do_not_count_as_support(original, tmp_path):
    data = cold_camera(tmp_path / "a", 21)
    (data.parent / "0.png").write_bytes((data.parent / "1.png").read_bytes())
    (data.parent / "2.png").write_bytes(b"")
    message = refusal(
        "calibrate", original, data, "--out", tmp_path / "new", code="too_few_captures"
    )
    assert "there are 19" in message
    assert "copies of others: 1" in message
    assert "no decision: 1" in message
    assert ".." not in message


def test_captures_that_the_detector_was_fitted_on_are_left_out(tiny_run, manifest, tmp_path):
    result = calibrated(tiny_run, manifest, tmp_path / "new", "--operating-point", "bpcer=0.25")
    assert result["before"]["misclassified"]["total"] == len(
        read_rows(tiny_run / "scores-test.csv")
    )
    assert any(
        code == "rows_left_out" and "fitted on" in warning
        for code, warning in zip(result["warning_codes"], result["warnings"], strict=True)
    )


def test_one_person_is_warned_of(original, tmp_path):
    result = calibrated(original, cold_camera(tmp_path / "a", 20, subjects=1), tmp_path / "new")
    assert result["folds"] == 5
    assert "unnamed_subjects" in result["warning_codes"]


def test_the_original_is_never_overwritten(original, tiny_run, tmp_path):
    data, before = cold_camera(tmp_path / "a", 20), contents(original)
    (tmp_path / "link").symlink_to(original)
    for out in (original, original / "inner", tmp_path / "link", tmp_path, tiny_run / "detector"):
        assert "--out" in refusal(
            "calibrate", original, data, "--out", out, "--overwrite", code="bad_output"
        )
    assert contents(original) == before
    succeed("calibrate", original, data, "--out", tmp_path / "new")
    assert "--overwrite" in refusal(
        "calibrate", original, data, "--out", tmp_path / "new", code="output_exists"
    )


def test_a_graph_without_a_padlab_head_takes_only_a_threshold(tmp_path):
    data = cold_camera(tmp_path / "a", 10, 10)
    arguments = ("calibrate", write_warmth(tmp_path / "foreign"), data, "--out", tmp_path / "new")
    assert "--refit-head" in refusal(*arguments, "--refit-head", code="unsupported")
    succeed(*arguments)


def test_thresholds_by_group_are_not_dropped_silently(tmp_path):
    grouped = write_warmth(tmp_path / "grouped", by_group={"dark": 0.4})
    data = cold_camera(tmp_path / "a", 20)
    assert "each group" in refusal(
        "calibrate", grouped, data, "--out", tmp_path / "new", code="unsupported"
    )


def test_it_needs_no_torch(original, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from padlab.cli.app import main; main()"
    data, out = cold_camera(tmp_path / "a", 10, 10), tmp_path / "new"
    arguments = ["calibrate", original, data, "--out", out, "--refit-head"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)
    assert read_detector(out).classifier != read_detector(original).classifier


def test_a_given_splits_test_rows_choose_nothing(original, tmp_path):
    manifest = cold_camera(tmp_path / "cold", 30)
    splits = ["dev"] * 20 + ["test"] * 8 + ["unused"] * 2
    rows = [{**row, "split": split} for row, split in zip(read_rows(manifest), splits, strict=True)]
    result = calibrated(original, write_rows(manifest, rows), tmp_path / "new")
    assert result["warnings"][result["warning_codes"].index("rows_left_out")].endswith(
        "unused: 10."
    )
    alone = calibrated(original, manifest, tmp_path / "alone", "--where", "split=dev")
    assert result["threshold"] == alone["threshold"]
    assert len(read_detector(tmp_path / "new").fitted) == 20
