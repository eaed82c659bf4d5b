import json
import shlex

from helpers import read_rows, succeed


def test_the_demo_trains_reports_and_suggests_a_command_that_works(
    tmp_path, tiny_transformers, monkeypatch
):
    monkeypatch.setattr("padlab.runs.demo._SUBJECTS", 12)
    out = tmp_path / "the demo"
    printed = succeed("demo", "--out", out).out

    assert "synthetic" in printed
    assert "These captures are synthetic" in (out / "report.html").read_text()
    tested = read_rows(out / "scores-test.csv")
    assert {row["device"] for row in tested} == {"camera-3"}
    audit = json.loads((out / "audit.json").read_text())
    assert set(audit["groups"]) == {"skin_tone", "lighting"}
    wrong = sum(row["decision"] != row["label"] for row in tested)
    assert audit["overall"]["misclassified"]["errors"] == wrong

    assert "  before  " in printed and "  after   " in printed
    calibrated = json.loads((out / "calibrated/detector.json").read_text())
    assert f"{len(tested)} synthetic calibration captures" in calibrated["threshold"]["chosen_on"]

    suggested = shlex.split(printed.rpartition("Next:")[2])
    scored = succeed(*suggested[1:])
    assert scored.out.split()[0] in ("bona_fide", "attack")
    assert "trained on synthetic captures" in scored.err
