import json
import shutil

import numpy as np
import polars as pl
import pytest
from helpers import TINY, read_rows, refusal, succeed, write_rows
from sklearn.metrics import roc_auc_score

import padlab

LBP = {"model": "lbp", "roi": "none", "size": 32}


@pytest.fixture
def frame(manifest):
    return padlab.load_samples(manifest).to_frame()


def test_the_audit_counts_the_exported_detectors_own_decisions(tiny_run, manifest):
    detector = padlab.Detector.load(tiny_run / "detector")
    rows = read_rows(tiny_run / "scores-test.csv")
    for row in rows:
        result = detector.check(manifest.parent / row["path"])
        assert (result.score, result.decision) == (float(row["score"]), row["decision"])
    audit = json.loads((tiny_run / "audit.json").read_text())
    live = [row["label"] == "bona_fide" for row in rows]
    rejected = [r for r in rows if (r["label"], r["decision"]) == ("bona_fide", "attack")]
    assert audit["threshold"] == detector.spec.threshold.value
    assert audit["overall"]["bpcer"]["errors"] == len(rejected)
    assert audit["overall"]["bpcer"]["total"] == sum(live)
    auc = roc_auc_score(live, [float(row["score"]) for row in rows])
    assert audit["overall"]["auc"] == pytest.approx(auc)
    assert auc > 0.9


@pytest.mark.parametrize(("mark", "flagged"), [("true", True), ("Yes", True), ("real", False)])
def test_a_detector_and_an_audit_agree_on_what_is_synthetic(frame, tmp_path, mark, flagged):
    run = padlab.train(frame.with_columns(synthetic=pl.lit(mark)), out=tmp_path, **LBP)
    assert run.detector.spec.synthetic == run.audit.synthetic == flagged


def test_the_same_seed_gives_the_same_split_and_scores(tiny_run, manifest, tmp_path):
    succeed("run", manifest, "--out", tmp_path, "--by", "tone", *TINY)
    for name in ("samples.csv", "scores-dev.csv", "scores-test.csv", "audit.json"):
        assert (tmp_path / name).read_text() == (tiny_run / name).read_text()


def test_scoring_a_manifest_keeps_its_columns_and_marks_fitted_rows(tiny_run, manifest, tmp_path):
    succeed("score", tiny_run / "detector", manifest, "--out", tmp_path / "scores.csv")
    splits = {row["path"]: row["split"] for row in read_rows(tiny_run / "samples.csv")}
    for given, scored in zip(read_rows(manifest), read_rows(tmp_path / "scores.csv"), strict=True):
        assert given.items() <= scored.items()
        assert (scored["fitted"] or "test") == splits[given["path"]]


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
    assert "[upside_down]" in said
    assert "higher-is" not in said + (tmp_path / "run/report.html").read_text()


def test_a_finished_run_is_kept(tiny_run, manifest):
    assert "--overwrite" in refusal("run", manifest, "--out", tiny_run, *TINY, code="output_exists")


def test_a_final_fit_inherits_no_test_scores(tiny_run, manifest, tmp_path):
    out = shutil.copytree(tiny_run, tmp_path / "run")
    outcome = succeed("run", manifest, "--out", out, "--no-test", "--overwrite", *TINY)
    assert not (out / "scores-test.csv").exists()
    assert "[no_test_set]" in outcome.out
    subjects = {row["subject"] for row in read_rows(out / "scores-dev.csv")}
    assert f"The live captures come from {len(subjects)} people" in outcome.out
    assert "no test set" in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("spoil", "code", "message"),
    [
        (lambda rows: rows[3].update(path="gone.png"), "missing_file", "row 5: path 'gone.png'"),
        (lambda rows: rows[0].update(label="alive"), "unknown_label", "row 2: label 'alive'"),
        (
            lambda rows: [row.update(label="live", attack_type="") for row in rows],
            "too_few_captures",
            "attack",
        ),
        (
            lambda rows: [r.update(label=i % 2) for i, r in enumerate(rows)],
            "unknown_label",
            "--bona-fide-label",
        ),
        (
            lambda rows: [r.update(split=("train", "test")[r["device"] == "a"]) for r in rows],
            "leak",
            "Subjects",
        ),
    ],
)
def test_a_bad_manifest_is_refused_before_anything_is_written(
    manifest, tmp_path, spoil, code, message
):
    rows = [{**row, "path": manifest.parent / row["path"]} for row in read_rows(manifest)]
    spoil(rows)
    spoiled = write_rows(tmp_path / "manifest.csv", rows)
    assert message in refusal("run", spoiled, "--out", tmp_path / "run", *TINY, code=code)
    assert not (tmp_path / "run").exists()


def test_a_class_with_no_usable_capture_is_not_blamed_on_too_few_subjects(manifest, tmp_path):
    rows = [{**row, "path": manifest.parent / row["path"]} for row in read_rows(manifest)]
    for number, row in enumerate(rows):
        if row["attack_type"]:
            row["path"] = tmp_path / f"{number}.png"
            row["path"].write_text(f"not picture {number}")
    message = refusal(
        "run",
        write_rows(tmp_path / "m.csv", rows),
        "--out",
        tmp_path / "a",
        *TINY,
        code="too_few_captures",
    )
    assert "attack captures in the train split" in message and "read or cropped, or" in message


def test_weights_that_cannot_be_downloaded_are_an_error(manifest, tmp_path, monkeypatch):
    def unreachable(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    message = refusal(
        "run", manifest, "--out", tmp_path / "run", "--roi", "none", code="download_failed"
    )
    assert "PADLAB_MODELS" in message
    assert not (tmp_path / "run").exists()


def test_an_operating_point_that_dev_cannot_support_names_the_number_needed(manifest, tmp_path):
    arguments = ("--out", tmp_path / "run", "--operating-point", "bpcer=0.01", *TINY)
    assert "at least 100 bona fide" in refusal("run", manifest, *arguments, code="too_few_captures")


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
