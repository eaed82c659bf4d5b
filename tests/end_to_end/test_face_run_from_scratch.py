"""A face run from scratch: the face finder, a frozen backbone, and int8."""

import json

import pytest
from helpers import SHARED, needs_shared, read_rows, succeed, write_rows

import padlab

pytestmark = needs_shared


@pytest.fixture
def faces(tmp_path):
    rows = read_rows(SHARED / "faces" / "manifest.csv")[::20]
    rooted = [{**row, "source_root": SHARED / "faces"} for row in rows]
    return write_rows(tmp_path / "faces.csv", rooted)


def test_a_run_from_scratch_gives_the_detector_that_it_reports_on(
    faces, tmp_path, tiny_transformers
):
    out = tmp_path / "run"
    succeed("run", faces, "--hold-out", "device=cam-e", "--from-scratch", "--out", out)

    detector = padlab.Detector.load(out / "detector")
    assert (detector.spec.finder, detector.spec.precision) == ("yunet", "int8")
    assert detector.spec.model == "clip"
    assert detector.spec.taught.simulated_attacks == ("mask", "print", "replay")
    assert "cross-validated" in detector.spec.threshold.chosen_on
    assert "cam-e" not in {row["device"] for row in read_rows(out / "scores-dev.csv")}

    tested = read_rows(out / "scores-test.csv")
    assert [row["device"] for row in tested] == ["cam-e"] * 10
    for row in tested:
        result = detector.check(SHARED / "faces" / row["path"])
        assert (result.decision, result.score) == (row["decision"], float(row["score"]))
        assert result.boxes

    audit = json.loads((out / "audit.json").read_text())
    assert audit["threshold"] == detector.spec.threshold.value
    assert audit["context_cut"]["overall"]["misclassified"]["total"] == 10
