"""Cases in which a run once disagreed with another part of padlab."""

import json

import numpy as np
import polars as pl
import pytest
from helpers import read_rows, succeed, write_rows

import padlab

LBP = {"model": "lbp", "roi": "none", "size": 32}


@pytest.fixture
def frame(manifest):
    return padlab.load_samples(manifest).to_frame()


def test_a_bpcer_target_holds_for_new_captures_and_the_report_uses_that_threshold(frame, tmp_path):
    number = pl.col("subject").cast(int)
    side = pl.when(number < 3).then(pl.lit("train")).when(number < 8).then(pl.lit("dev"))
    frame = frame.with_columns(split=side.otherwise(pl.lit("test")))
    run = padlab.train(frame, out=tmp_path, operating_point="bpcer=0.05", **LBP)
    dev = run.scores("dev")
    live = np.sort(dev.filter(label="bona_fide")["score"])
    # A new capture falls below the lowest of 20 once in 21 times, and below the next twice.
    assert len(live) == 20
    assert run.detector.spec.threshold.value == live[0] == run.audit.threshold
    assert json.loads((tmp_path / "audit.json").read_text())["threshold_source"] == "dev"
    assert padlab.audit(run.scores(), dev=dev, operating_point="bpcer=0.05").threshold == live[1]


@pytest.mark.parametrize(("mark", "flagged"), [("true", True), ("Yes", True), ("real", False)])
def test_a_detector_and_an_audit_agree_on_what_is_synthetic(frame, tmp_path, mark, flagged):
    run = padlab.train(frame.with_columns(synthetic=pl.lit(mark)), out=tmp_path, **LBP)
    assert run.detector.spec.synthetic == run.audit.synthetic == flagged


def test_a_run_below_chance_does_not_advise_an_option_that_it_lacks(manifest, tmp_path):
    other = {"attack": "bona_fide", "bona_fide": "attack"}
    rows = [
        {
            "path": manifest.parent / row["path"],
            "label": other[row["label"]] if row["device"] == "b" else row["label"],
            "subject": row["subject"],
            "device": row["device"],
        }
        for row in read_rows(manifest)
    ]
    data, options = write_rows(tmp_path / "rows.csv", rows), ("--model", "lbp", "--roi", "none")
    said = succeed("run", data, "--out", tmp_path / "run", "--hold-out", "device=b", *options).out
    assert "worse than chance" in said
    assert "higher-is" not in said + (tmp_path / "run/report.html").read_text()
