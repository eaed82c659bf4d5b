import json
import shutil

import pytest
from helpers import read_rows, refusal, succeed, write_rows

from padlab.studies import runner
from padlab.support.files import locked_folder

STUDY = """
group = "tone"
[settings]
roi = "none"
precision = "fp32"
size = 32
[models.first]
model = "lbp"
[models.second]
model = "lbp"
enhance = "clahe"
[models.again]
export = "first"
precision = "fp32"
"""
CELLS = [f"default/{model}/default/seed-0" for model in ("first", "second", "again")]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "mine.toml"
    path.write_text(STUDY)
    return path


@pytest.fixture(scope="module")
def finished(study, manifest):
    succeed("study", study, manifest, "--out", study.with_name("out"))
    return study.with_name("out")


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


def started(outcome):
    return [line.split()[-1] for line in outcome.err.splitlines() if line.startswith("Cell ")]


def states(out):
    return [
        cell["state"] for cell in json.loads((out / "study.json").read_text())["cells"].values()
    ]


def scores(out, cell):
    return [row["score"] for row in read_rows(out / "cells" / cell / "scores-test.csv")]


def test_cells_are_ordinary_runs_and_leave_no_crops(finished, manifest):
    assert states(finished) == ["finished"] * 3
    assert scores(finished, CELLS[2]) == scores(finished, CELLS[0]) != scores(finished, CELLS[1])
    assert not list(finished.rglob("*.crops"))
    succeed("score", finished / "cells" / CELLS[1] / "detector", manifest.parent / "a/000/live")
    assert len(read_rows(finished / "tables/mcnemar.csv")) == 3


def test_a_restart_runs_only_what_is_unfinished(study, manifest, out, finished):
    (out / "cells" / CELLS[1] / "run.json").unlink()
    assert started(succeed("study", study, manifest, "--out", out)) == [CELLS[1]]
    assert (out / "study.json").read_text() == (finished / "study.json").read_text()


def test_a_changed_setting_is_refused_and_then_redone_with_what_needs_it(study, manifest, out):
    changed = out.with_name("changed.toml")
    changed.write_text(STUDY.replace("[models.first]", "[models.first]\nepochs = 2"))
    before = scores(out, CELLS[0])
    assert "epochs was the default and is 2" in refusal(
        "study", changed, manifest, "--out", out, code="input_changed"
    )
    assert scores(out, CELLS[0]) == before
    outcome = succeed("study", changed, manifest, "--out", out, "--overwrite")
    assert started(outcome) == [CELLS[0], CELLS[2]]
    assert (
        json.loads((out / "cells" / CELLS[2] / "run.json").read_text())["settings"]["epochs"] == 2
    )


def test_a_warning_is_given_once_and_kept_in_every_cell(study, manifest, tmp_path):
    said = succeed("study", study, manifest, "--out", tmp_path).err
    for warning in ("File size alone predicts the class", "Dev comes from"):
        assert said.count(warning) == 1
        for cell in CELLS[:2]:
            assert warning in (tmp_path / "cells" / cell / "run.json").read_text()
    assert said.count("Scoring test") == 3


def test_changed_data_is_refused(study, manifest, out):
    rows = [{**row, "source_root": str(manifest.parent)} for row in read_rows(manifest)]
    rows[0] |= {"label": "attack", "attack_type": "print"}
    relabelled = write_rows(out.with_name("relabelled.csv"), rows)
    assert "data or its split" in refusal(
        "study", study, relabelled, "--out", out, code="input_changed"
    )


def test_a_failed_cell_loses_only_those_that_need_it(study, manifest, tmp_path, monkeypatch):
    real = runner.train_from_settings

    def fail_first(settings, *arguments, **options):
        if settings.enhance == "none":
            raise Exception("no room")
        return real(settings, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(runner, "train_from_settings", fail_first)
        assert "2 of 3" in refusal("study", study, manifest, "--out", tmp_path, code="cell_failed")
    assert states(tmp_path) == ["failed", "finished", "failed"]
    report = (tmp_path / "report.html").read_text()
    assert "Exception: no room" in report
    assert f"It needs {CELLS[0]}, which failed" in report
    assert started(succeed("study", study, manifest, "--out", tmp_path)) == [CELLS[0], CELLS[2]]
    assert not list(tmp_path.rglob("failure.txt"))


def test_the_report_is_rebuilt_from_the_folder_alone_while_cells_run(out):
    (out / "cells" / CELLS[2] / "run.json").unlink()
    with locked_folder(out / "cells"):
        assert "1 of 3 cells" in succeed("study", "--report-only", "--out", out).out
    assert [row["Model"] for row in read_rows(out / "tables/rates.csv")] == ["first", "second"]


def test_a_command_for_some_cells_says_that_its_report_leaves_out_the_rest(study, manifest, out):
    assert "leaves out" not in succeed("study", "--report-only", "--out", out).out
    succeed("study", study, manifest, "--out", out, "--model", "second")
    assert "leaves out 2 that" in succeed("study", "--report-only", "--out", out).out
    again = succeed("study", study, manifest, "--out", out)
    assert not started(again) and states(out) == ["finished"] * 3


def test_a_model_that_trains_on_dev_too_is_named(study, manifest, finished, tmp_path):
    both = ("study", study, manifest, "--out", tmp_path, "--model", "resnet18", "--model", "first")
    assert "both trained on by first." in succeed(*both, "--dry-run").out
    assert "train on the same captures" not in (finished / "report.html").read_text()


def test_two_commands_cannot_run_one_study(study, manifest, out):
    with locked_folder(out / "cells"):
        refusal("study", study, manifest, "--out", out, code="output_busy")


def test_a_folder_of_other_files_is_left_alone(study, manifest, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    refusal("study", study, manifest, "--out", tmp_path, "--overwrite", code="bad_output")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_dry_run_lists_the_cells_and_writes_nothing(study, manifest, tmp_path):
    network = ("--set", "model=timm:test_resnet", "--model", "again")
    lines = succeed("study", study, manifest, "--out", tmp_path / "o", "--dry-run", *network).out
    assert [line.split()[0] for line in lines.splitlines() if "to do" in line] == CELLS[::2]
    assert "2 of 2 cells to run." in lines
    assert not (tmp_path / "o").exists()


def test_cells_share_their_crops(study, manifest, tmp_path, monkeypatch):
    monkeypatch.setattr("padlab.studies.runner.remove_with_leftovers", lambda _: None)
    succeed("study", study, manifest, "--out", tmp_path, "--model", "first", "--model", "second")
    [crops] = tmp_path.rglob("*.crops")
    assert crops.stat().st_size == 64 * 32 * 32 * 3  # The train and dev captures, once.
