import json
import shutil

import numpy as np
import pytest
from helpers import raises, read_rows, refusal, succeed, write_rows

from padlab.export import precision
from padlab.graphs.heads import LinearHead, with_head
from padlab.graphs.quantisation.int8 import Form
from padlab.runs.reexport import export_run
from padlab.runtime.folder import read_detector
from padlab.scoring.detector import Detector


@pytest.fixture
def run(tiny_run, manifest, tmp_path):
    """A copy of the run, whose captures have moved."""
    captures = shutil.copytree(manifest.parent, tmp_path / "captures")
    run = shutil.copytree(tiny_run, tmp_path / "run")
    rows = [{**row, "source_root": captures} for row in read_rows(run / "samples.csv")]
    write_rows(run / "samples.csv", rows)
    return run


def capture_in(run, split):
    rows = read_rows(run / "samples.csv")
    return [run.parent / "captures" / row["path"] for row in rows if row["split"] == split]


@pytest.mark.parametrize(("asked", "got"), [("auto", "int8"), ("int8", "int8"), ("dq", "dq")])
def test_an_export_is_smaller_and_has_its_own_threshold(run, tmp_path, asked, got):
    for path in capture_in(run, "test"):
        path.unlink()
    outcome = succeed("export", run, "--precision", asked, "--out", tmp_path / "small")
    assert all(words in outcome.err for words in (" MB", "as well as fp32"))
    assert {path.suffix for path in (tmp_path / "small").iterdir()} == {".json", ".onnx", ".txt"}
    stored = read_detector(tmp_path / "small")
    assert stored.spec.precision == got
    assert len(stored.classifier) < 0.4 * (run / "model" / "fp32.onnx").stat().st_size
    assert stored.fitted == read_detector(run).fitted

    detector = Detector(stored)
    scores = np.sort([detector.check(path).score for path in capture_in(run, "dev")])
    assert stored.spec.threshold.value in (scores[1:] + scores[:-1]) / 2
    assert stored.spec.threshold.value != read_detector(run).spec.threshold.value


def test_an_export_with_fold_heads_repeats_the_runs_own_scores(manifest, tmp_path):
    run = tmp_path / "lbp"
    options = ("--roi", "none", "--size", "64", "--group-thresholds", "--group-column", "tone")
    succeed("run", manifest, "--out", run, "--model", "lbp", *options)
    packaged = export_run(run, "int8", tmp_path / "again")
    assert packaged.dev_scores["dev_fold"].n_unique() > 1
    own = [float(row["score"]) for row in read_rows(run / "scores-dev.csv")]
    assert packaged.dev_scores["score"].to_list() == own
    assert packaged.detector.spec.threshold == read_detector(run).spec.threshold
    assert set(packaged.detector.spec.threshold.by_group) == {"dark", "light"}
    assert packaged.detector.spec.precision == "fp32"
    assert "no layer to quantise" in packaged.notes[0]


def offer(monkeypatch, run, *descriptions):
    """Stand in for the quantiser with forms that are known to be useless, or exact."""
    exact = (run / "model" / "fp32.onnx").read_bytes()
    width = Detector.load(run).classify(np.zeros((32, 32, 3), np.uint8), (), None)[0].embedding.size
    graphs = {"exact": exact, "blind": with_head(exact, LinearHead(np.zeros(width, np.float32), 0))}
    forms = [Form(name, graphs[name]) for name in descriptions]
    monkeypatch.setattr(precision, "int8_forms", lambda *_: iter(forms))


def test_a_form_that_loses_the_signal_is_passed_over(run, tmp_path, monkeypatch):
    offer(monkeypatch, run, "blind", "exact")
    notes = " ".join(export_run(run, "auto", tmp_path / "out").notes)
    assert "int8 was kept" in notes
    assert "MB (exact)" in notes
    assert "dropped (blind)" in notes
    assert "is 100% of that in fp32" in notes


def test_where_no_form_will_do_auto_stays_fp32_and_int8_is_refused(run, tmp_path, monkeypatch):
    offer(monkeypatch, run, "blind")
    message = refusal(
        "export", run, "--precision", "int8", "--out", tmp_path / "out", code="export_differs"
    )
    assert "int8" in message
    assert not (tmp_path / "out").exists()
    assert export_run(run, "auto", tmp_path / "out").detector.spec.precision == "fp32"


@pytest.mark.parametrize("asked", ["auto", "int8"])
def test_a_fault_in_the_quantiser_is_reported_as_such(run, tmp_path, monkeypatch, asked):
    monkeypatch.setattr(precision, "int8_forms", lambda *_: iter([Form("broken", b"no graph")]))
    message = refusal(
        "export", run, "--precision", asked, "--out", tmp_path / "out", code="export_failed"
    )
    assert "--precision fp32" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("classes", [1, 2])
@pytest.mark.parametrize(("noise", "holds"), [(0.25, True), (0.4, False)])
def test_a_form_may_lose_a_twentieth_of_the_separation(classes, noise, holds):
    rng, is_live = np.random.default_rng(0), np.arange(40_000) % classes == 0
    before = rng.normal(4 * is_live)
    after = 3 * (before + rng.normal(0, noise, len(before))) - 7
    expected = pytest.approx((1 + noise**2) ** -0.5, abs=0.005)
    assert precision.kept_separation(before, after, is_live) == (expected, holds)


def test_a_form_that_gives_no_score_or_turns_the_scores_round_is_refused():
    before, is_live = np.array([-3.0, -2, 2, 3]), np.arange(4) > 1
    for after in (-before, np.where(before == 3, np.nan, before)):
        assert not precision.kept_separation(before, after, is_live)[1]


@pytest.mark.parametrize("split", ["train", "dev"])
def test_a_changed_or_missing_capture_is_refused(run, tmp_path, split):
    first, second, *_ = capture_in(run, split)
    shutil.copy(second, first)
    assert str(first) in refusal("export", run, "--out", tmp_path / "out", code="input_changed")
    first.unlink()
    assert first.name in refusal("export", run, "--out", tmp_path / "out", code="missing_file")


@pytest.mark.parametrize("change", [{"split": "dev"}, {"label": "attack"}])
def test_changed_labels_and_splits_are_refused(run, tmp_path, change):
    write_rows(run / "samples.csv", [{**row, **change} for row in read_rows(run / "samples.csv")])
    assert "samples.csv" in refusal("export", run, "--out", tmp_path / "out", code="input_changed")


@pytest.mark.parametrize(
    ("name", "code"), [("fp32.onnx", "input_changed"), ("export.json", "bad_file")]
)
def test_a_damaged_run_is_refused_by_name(run, tmp_path, name, code):
    (run / "model" / name).write_text(json.dumps([]))
    assert name in refusal("export", run, "--out", tmp_path / "out", code=code)


def test_nothing_is_overwritten_unasked(run, tmp_path):
    command = ("export", run, "--precision", "fp32", "--out")
    succeed(*command, tmp_path / "out")
    assert "--overwrite" in refusal(*command, tmp_path / "out", code="output_exists")
    succeed(*command, tmp_path / "out", "--overwrite")
    assert "run's scores" in refusal(*command, run / "detector", "--overwrite", code="bad_output")
    assert "a detector" in refusal(*command, run, "--overwrite", code="bad_output")
    assert "run.json" in refusal(
        "export", tmp_path / "out", "--out", tmp_path / "other", code="missing_file"
    )
    with raises("unknown_name", "int4"):
        export_run(run, "int4", tmp_path / "other")
