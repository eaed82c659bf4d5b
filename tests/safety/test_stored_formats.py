"""What an earlier release stored must still open. Add fixtures; never regenerate these."""

import json
from pathlib import Path

import pytest
from helpers import read_rows, succeed

import padlab

STORED = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))
ONLY_IN_A_RUNS_FILE = {"context_cut": None, "training_warning": None}


@pytest.fixture(autouse=True, params=STORED, ids=lambda folder: folder.name)
def stored(request, monkeypatch):
    monkeypatch.chdir(request.param)


def assert_same_scores(detector, table):
    rows = read_rows(Path(table))
    assert rows
    for row in rows:
        result = detector.check(row["path"], group=row["tone"])
        assert result.score == pytest.approx(float(row["score"]), abs=1e-4)
        assert result.decision == row["decision"]


def assert_holds(new, old):
    """More keys may come. Intervals and sentences may improve, but counts and rates stay."""
    for key, value in old.items():
        assert key in new
        if isinstance(value, dict):
            assert_holds(new[key], value)
        elif key in ("errors", "total", "rate", "threshold", "eer", "auc", "acer", "accuracy"):
            assert new[key] == pytest.approx(value)


def test_a_network_detector_gives_its_stored_scores():
    assert_same_scores(padlab.Detector.load("detector"), "scores.csv")


def test_a_detector_with_groups_and_features_gives_its_stored_scores():
    assert_same_scores(padlab.Detector.load("run/detector"), "run/scores-test.csv")


def test_a_score_table_keeps_its_fitted_marks():
    audit = padlab.audit("scores.csv", threshold=0.5).to_dict()
    assert audit["overall"]["bpcer"]["total"] == 2


def test_the_stored_audit_follows_from_the_stored_scores():
    old = json.loads(Path("run/audit.json").read_text())
    new = padlab.audit(
        "run/scores-test.csv",
        dev="run/scores-dev.csv",
        by=["tone"],
        group_column="tone",
        group_thresholds=old["group_thresholds"]["values"],
    )
    assert_holds({**ONLY_IN_A_RUNS_FILE, **new.to_dict()}, old)


def test_a_run_folder_exports_again(tmp_path):
    succeed("export", "run", "--precision", "fp32", "--out", tmp_path / "detector")
    assert_same_scores(padlab.Detector.load(tmp_path / "detector"), "run/scores-test.csv")


def test_a_run_folder_loads_with_its_stored_audit():
    run = padlab.Run.load("run")
    old = json.loads(Path("run/audit.json").read_text())
    assert_holds({**ONLY_IN_A_RUNS_FILE, **run.audit.to_dict()}, old)
    assert_same_scores(run.detector, "run/scores-test.csv")
