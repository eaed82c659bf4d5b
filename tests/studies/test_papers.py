"""Both built-in studies, whole, with tiny networks standing in for the real ones."""

import json
import re

import pytest
from cefa_tree import write_cefa_tree
from helpers import read_rows, succeed

from padlab.data.synthetic import write_finger_set

TINY = ("--set", "size=32", "--epochs", "1")


def names(folder):
    return {path.stem for path in folder.iterdir()}


def recorded(run):
    return json.loads((run / "run.json").read_text())["settings"]


def test_the_face_study_runs_from_a_cefa_folder(stand_ins, tmp_path):
    tree, out = write_cefa_tree(tmp_path / "CeFA", frames=1), tmp_path / "out"
    said = succeed("study", "face-fairness", tree, "--out", out, "--seed", "0", *TINY).out
    assert said.count("RQ") == 2 * 3
    assert "labels appear to differ" in said
    for variant in ("plain", "by-group"):
        assert {f"table-{n}-{variant}" for n in range(1, 6)} <= names(out / "tables")
        assert {f"figure-{n}-{variant}" for n in range(1, 4)} <= names(out / "plots")
        assert {f"{n}-{variant}" for n in ("figure-4", "mcnemar")} <= names(out / "tables")
    rows = read_rows(out / "tables/table-3-plain.csv")
    published = {row["ethnicity or attack type"]: list(row.values())[-1] for row in rows}
    assert published["CA (unseen)"] == "0.00, 2.89, 1.45"
    assert published["silicone_mask (unseen)"] == "0.00, 2.89, 1.45"
    for row in rows:  # The paper gives each group's accuracy with a 95% interval.
        assert re.search(r"%.*\d.*\d", row["Accuracy"], re.DOTALL)
    assert recorded(out / "cells/zero-shot/deit-s/plain/seed-0")["shares"] == [0.8, 0.1, 0.1]
    lbp = json.loads(
        (out / "cells/zero-shot/lbp/by-group/seed-0/detector/detector.json").read_text()
    )
    assert lbp["finder"] is None
    assert set(lbp["threshold"]["by_group"]) == {"AF", "EA"}
    assert lbp["enhancement"]["by_group"] == {"AF": {"clip_limit": 2.5, "gamma": 1.3}}


@pytest.fixture(scope="module")
def fingers(stand_ins, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fingers")
    manifest = write_finger_set(folder / "data", subjects=4, cameras=2, size=96)
    indoor = ("--where", "lighting=indoor")
    said = succeed("study", "finger-devices", manifest, "--out", folder / "out", *indoor, *TINY).out
    return folder / "out", said


def test_the_finger_study_gives_the_three_experiments(fingers):
    out, said = fingers
    assert "synthetic" in said
    assert [len(read_rows(out / f"tables/table-{n}.csv")) for n in (1, 2)] == [8 * 2, 8 * 2]
    ticks = [
        "".join(v[0] for v in list(r.values())[:6]) for r in read_rows(out / "tables/table-3.csv")
    ]
    assert ticks == ["ynnyyn", "yynyyn", "ynyyyn", "yyyynn", "yyynyn", "yyyyyn", "yyyyyy"]
    assert names(out / "plots") == {"det-within-1", "det-within-2", "heat-map", "box-plot", "cost"}


def test_colfig_starts_from_the_swin_of_its_own_device(fingers, stand_ins):
    cells = fingers[0] / "cells"
    assert stand_ins and all(was_finished for _, was_finished in stand_ins)
    for device in ("camera-1", "camera-2"):
        swin = recorded(cells / device / "colfig-fp32/default/seed-0")["model_options"]["swin"]
        assert swin == str(cells / device / "swin-t/default/seed-0")


def test_every_finger_cell_records_the_papers_shares(fingers):
    runs = [record.parent for record in fingers[0].rglob("run.json")]
    assert [recorded(run)["shares"] for run in runs] == [[0.5, 0.3, 0.2]] * (9 * 2 + 5)


def test_the_dq_row_is_the_trained_colfig_made_smaller(fingers):
    dq, fp32 = (
        fingers[0] / f"cells/camera-1/{m}/default/seed-0" for m in ("colfig", "colfig-fp32")
    )
    sizes = [(run / "detector/classifier.onnx").stat().st_size for run in (dq, fp32)]
    assert sizes[0] < sizes[1] / 2
    assert not (dq / "model").exists()
    quantised, exact = (
        [float(r["score"]) for r in read_rows(run / "scores-test.csv")] for run in (dq, fp32)
    )
    assert quantised != exact
    assert quantised == pytest.approx(exact, abs=0.01)
