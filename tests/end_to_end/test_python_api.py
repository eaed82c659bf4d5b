"""padlab as a researcher meets it in a notebook."""

import inspect
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import raises, read_rows
from matplotlib.figure import Figure
from PIL import Image

import padlab
from padlab.data.samples import DataSource
from padlab.graphs.heads import head_of
from padlab.runs.settings import RunSettings
from padlab.runtime.folder import read_detector

LBP = {"model": "lbp", "roi": "none", "size": 32}


@pytest.fixture(scope="module")
def run(manifest, tmp_path_factory):
    out = tmp_path_factory.mktemp("api") / "run"
    samples = padlab.load_samples(manifest)
    return padlab.train(samples, out=out, hold_out={"device": "b"}, by="tone", **LBP)


@pytest.mark.parametrize("library", [pl, pd])
def test_a_frame_gives_the_run_of_its_file(run, manifest, tmp_path, monkeypatch, library):
    monkeypatch.chdir(manifest.parent)
    frame = library.DataFrame(
        {k: [r[k] for r in read_rows(manifest)] for k in read_rows(manifest)[0]}
    )
    again = padlab.train(frame, out=tmp_path, hold_out=["device=b"], by=["tone"], **LBP)
    assert again.scores().equals(run.scores())
    assert again.audit == run.audit


def test_samples_have_every_optional_column_and_show_only_their_own(manifest):
    samples = padlab.load_samples(manifest, where={"device": "a", "subject": ["000", "001"]})
    assert len(samples) == 8
    assert samples.table["video", "split", "box_x"].null_count().row(0) == (8, 8, 8)
    assert set(samples.to_frame().columns) == {*read_rows(manifest)[0], "source_root"}
    assert padlab.load_samples(samples.to_frame()).to_frame().equals(samples.to_frame())


def test_a_run_loads_again_with_the_audit_that_it_wrote(run):
    loaded = padlab.Run.load(run.path)
    stored = json.loads((run.path / "audit.json").read_text())
    assert stored.pop("training_warning") in loaded.audit.caveats
    assert loaded.audit.to_dict() | {"context_cut": None} == stored
    assert loaded.detector.spec == run.detector.spec
    assert loaded.settings.hold_out == ("device=b",)


def test_scores_and_embeddings_agree_with_the_run(run):
    tested = run.samples.to_frame().filter(split="test")
    scores, embeddings = run.detector.score(tested), run.detector.embed(tested)
    assert scores["path", "score", "decision"].equals(run.scores()["path", "score", "decision"])
    logits = head_of(read_detector(run.path).classifier).logits(embeddings)
    np.testing.assert_allclose(1 / (1 + np.exp(-logits)), scores["score"], atol=1e-5)


def test_a_capture_with_no_decision_keeps_its_row_in_the_embeddings(run, manifest, tmp_path):
    (tmp_path / "empty.png").touch()
    embeddings = run.detector.embed([tmp_path / "empty.png", manifest.parent / "a/000/live/0.png"])
    assert np.isnan(embeddings).all(axis=1).tolist() == [True, False]


def test_an_audit_is_short_in_print_and_whole_as_a_frame(run, tmp_path):
    audit = run.audit
    assert len(repr(audit)) < 200
    assert str(audit.overall.not_accepted) in repr(audit)
    row = audit.to_frame().filter(pl.col("by").is_null(), set="test", measure="bpcer")
    assert row["errors", "total"].row(0) == (audit.overall.bpcer.errors, audit.overall.bpcer.total)
    assert audit.save(tmp_path / "audit").read_text().startswith("<!doctype html>")
    with raises("output_exists", "overwrite=True"):
        audit.save(tmp_path / "audit")


def test_users_text_stays_text_in_a_notebook(run):
    scores = run.scores().with_columns(tone=pl.lit("<script>x</script>"))
    html = padlab.audit(scores, threshold=0.5, by=["tone"])._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


def test_curves_go_on_the_callers_axes_in_new_colours(run):
    ax = Figure().add_subplot()
    assert run.audit.plot_det(ax=ax, label="first") is ax
    run.audit.plot_det(ax=ax, by="tone")
    lines, labels = ax.get_legend_handles_labels()
    assert labels == ["first", *run.audit.groups["tone"].values]
    assert len({line.get_color() for line in lines}) == len(lines)


def test_a_comparison_has_the_same_views(run, tmp_path):
    both = [padlab.Candidate(name, run.scores(), threshold=0.5) for name in ("one", "two")]
    result = padlab.compare(both)
    assert repr(result) == f"<Comparison of one, two on {run.scores().height} captures>"
    assert set(result.to_frame()["detector"]) == {"one", "two"}
    assert "<table>" in result._repr_html_()
    assert (result.save(tmp_path / "out").parent / "comparison.json").is_file()


def test_calibrating_from_python(run, manifest, tmp_path):
    captures = shutil.copytree(manifest.parent, tmp_path / "new")
    for path in captures.rglob("*.png"):
        Image.open(path).rotate(180).save(path)
    new = padlab.calibrate(run.path, captures, out=tmp_path / "out", where={"device": "b"})
    assert new.detector.spec.threshold == new.threshold
    assert new.threshold.chosen_on == "40 calibration captures"


@pytest.mark.parametrize(
    ("options", "code", "naming"),
    [
        ({"hold_out": {"device": "c"}}, "unknown_name", "hold_out device=c"),
        ({"hold_out": {"device": "b"}, "no_test": True}, "conflicting_options", "no_test=True"),
        ({"by": ["colour"]}, "missing_column", "by names the column 'colour'"),
        ({"epochs": 0}, "bad_option", "epochs 0: "),
        ({"epoch": 3}, "unknown_name", "option epoch"),
        ({"batch_size": 8}, "unused_option", "batch_size"),
        ({"group_column": "tone"}, "unused_option", 'enhance="by-group"'),
    ],
)
def test_an_error_names_the_keyword(manifest, tmp_path, options, code, naming):
    with raises(code, naming) as raised:
        padlab.train(manifest, out=tmp_path, **LBP | options)
    assert "--" not in str(raised.value)


def test_a_users_own_dashes_are_left_alone(manifest):
    with raises("missing_column", "'a --b'") as raised:
        padlab.load_samples(manifest, where={"a --b": "x"})
    assert str(raised.value).startswith("where ")


def test_the_signatures_show_every_setting():
    reading = set(DataSource.model_fields) - {"paths"}
    settings = set(RunSettings.model_fields) - {"data"}
    assert reading | settings <= set(inspect.signature(padlab.train).parameters)
    for function in (padlab.load_samples, padlab.calibrate, padlab.explain, padlab.Detector.score):
        assert reading <= set(inspect.signature(function).parameters)


def test_a_file_name_that_looks_like_an_option_is_reported_as_it_is():
    with raises("missing_file", "scores --old-run.csv"):
        padlab.audit("scores --old-run.csv")


@pytest.mark.parametrize("level", ["INFO", "WARNING"])
def test_a_caller_can_silence_the_library(tiny_run, manifest, level):
    program = (
        f"import logging, sys, padlab; logging.getLogger('padlab').setLevel('{level}')\n"
        "padlab.Detector.load(sys.argv[1]).score(sys.argv[2])"
    )
    words = [sys.executable, "-c", program, tiny_run, manifest]
    said = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert ("Scoring" in said, said == "") == (level == "INFO", level == "WARNING")


def test_limits_may_be_a_mapping(tiny_run):
    scores = tiny_run / "scores-test.csv"
    limits = {"bpcer": 0.1}, "bpcer=10%"
    mapped, typed = (padlab.audit(scores, by=["device", "tone"], require=own) for own in limits)
    assert mapped == typed
    assert padlab.plan({"apcer": 0.05}) == padlab.plan("apcer=0.05")
