"""A study's cell is a run, and both follow one splitter."""

import json

import pytest
from helpers import read_rows, refusal, succeed, write_captures, write_rows

import padlab

LBP = 'roi = "none"\nsize = 32\n'


@pytest.fixture(scope="module")
def cameras(tmp_path_factory):
    """Five cameras with one person each, so a dev set of its own would cost a whole camera."""
    manifest = write_captures(tmp_path_factory.mktemp("cameras"), subjects=5)
    rows = [{**row, "device": f"cam-{row['subject']}"} for row in read_rows(manifest)]
    return write_rows(manifest, rows)


def study(text, data, folder, *options, command=succeed):
    (folder / "study.toml").write_text(text)
    return command("study", folder / "study.toml", data, "--out", folder / "study", *options)


@pytest.fixture(scope="module")
def run(cameras, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    options = ("--model", "lbp", "--roi", "none", "--size", "32")
    succeed("run", cameras, "--out", out, "--hold-out", "device=cam-004", *options)
    return out


def test_a_cell_and_a_run_give_the_same_split_and_scores(cameras, run, tmp_path):
    study(f"[models.lbp]\n{LBP}", cameras, tmp_path, "--hold-out", "device=cam-004")
    cell = tmp_path / "study/cells/held-out/lbp/default/seed-0"
    for name in ("samples.csv", "scores-dev.csv", "scores-test.csv"):
        assert (cell / name).read_text() == (run / name).read_text()
    assert len({row["dev_fold"] for row in read_rows(cell / "scores-dev.csv")}) == 4
    assert padlab.Run.load(cell).settings.hold_out == padlab.Run.load(run).settings.hold_out
    assert "given with the data" not in (cell / "report.html").read_text()


def test_an_existing_detector_is_a_baseline_only_on_captures_new_to_it(cameras, run, tmp_path):
    text = f"[models.old]\ndetector = '{run}'\n[models.lbp]\n{LBP}"
    study(text, cameras, tmp_path, "--hold-out", "device=cam-004")
    cells = json.loads((tmp_path / "study/study.json").read_text())["cells"]
    theirs = json.loads((run / "audit.json").read_text())
    assert cells["held-out/old/default/seed-0"]["audit"]["overall"] == theirs["overall"]

    said = study(text, cameras, tmp_path, "--hold-out", "device=cam-000", command=refusal)
    assert "[leak]" in said and " 8 of " in said


def test_a_study_trains_the_users_network_and_notices_a_change_of_it(cameras, tmp_path):
    code = tmp_path / "nets.py"
    code.write_text(
        "from torch import nn\n"
        "def build(): return nn.Sequential(nn.AvgPool2d(8), nn.Flatten(), nn.Linear(48, 8))\n"
        "def loss(logits, classes): return nn.functional.cross_entropy(logits, classes)\n"
    )
    text = f"[models.mine]\nmodel = '{code}:build'\nloss = '{code}:loss'\nepochs = 1\n{LBP}"
    assert "mine: HTER" in study(text, cameras, tmp_path, "--set", "precision=fp32").out
    code.write_text(code.read_text().replace("48, 8", "48, 9"))
    said = study(text, cameras, tmp_path, "--set", "precision=fp32", command=refusal)
    assert "[input_changed]" in said and "code of nets.py:build" in said


def test_a_setting_that_no_model_takes_is_refused(cameras, tmp_path):
    said = study("[models.lbp]", cameras, tmp_path, "--set", "batch_size=8", command=refusal)
    assert "[unused_option]" in said and "'batch_size'" in said
    said = study("[models.lbp]\nbatch_size = 8", cameras, tmp_path, command=refusal)
    assert "[unused_option]" in said and "on lbp" in said


def test_a_study_trains_on_live_faces_alone_as_a_run_does(manifest, tmp_path):
    rows = [{**row, "path": manifest.parent / row["path"]} for row in read_rows(manifest)]
    kept = [row for row in rows if row["label"] == "bona_fide" or row["device"] == "b"]
    data = write_rows(tmp_path / "live.csv", kept)
    frozen = f'[models.live]\nmodel = "probe:test_vit"\nrandom_weights = true\n{LBP}'
    plenty = 'operating_point = "bpcer=0.2"\nprecision = "fp32"\n'
    study(frozen + plenty, data, tmp_path, "--hold-out", "device=b")
    cell = tmp_path / "study/cells/held-out/live/default/seed-0"
    assert {row["label"] for row in read_rows(cell / "scores-dev.csv")} == {"bona_fide"}
    assert {row["label"] for row in read_rows(cell / "scores-test.csv")} == {"bona_fide", "attack"}
