"""A model that starts from another run's weights has seen what that run saw."""

from dataclasses import replace

import pytest
from helpers import read_rows, refusal, succeed, tiny, write_captures, write_rows

from padlab.models.registry import find_model
from padlab.runtime.folder import read_detector

FROM_RUN = (*tiny("--epochs", "1"), "--model-option")


@pytest.fixture(autouse=True)
def tiny_model_with_a_starting_run(monkeypatch):
    model = replace(find_model("timm:test_resnet"), options=("start",), starting_runs=("start",))
    monkeypatch.setattr("padlab.runs.run_setup.find_model", lambda _: model)


def test_a_run_that_saw_the_test_captures_is_refused(tiny_run, manifest, tmp_path):
    options = ("--out", tmp_path / "run", "--seed", 1, *FROM_RUN, f"start={tiny_run}")
    refusal("run", manifest, *options, code="leak")
    assert not (tmp_path / "run").exists()


def test_so_is_one_that_saw_other_captures_of_the_test_subjects(tiny_run, tmp_path):
    rows = read_rows(tiny_run / "samples.csv")
    other = write_captures(tmp_path / "other", seed=1)
    swap = {"train": "test", "test": "train", "dev": "dev"}
    for row in rows:
        row.update(path=other.parent / row["path"], split=swap[row["split"]])
    moved = write_rows(tmp_path / "moved.csv", rows)
    options = ("--out", tmp_path / "run", *FROM_RUN, f"start={tiny_run}")
    assert "subject" in refusal("run", moved, *options, code="leak")


def test_the_detector_remembers_what_both_runs_were_fitted_on(tiny_run, tmp_path):
    other = write_captures(tmp_path / "other", seed=1)  # the same subject names, other people
    succeed("run", other, "--out", tmp_path / "run", "--seed", 1, *FROM_RUN, f"start={tiny_run}")
    theirs, ours = (read_detector(run).fitted for run in (tiny_run, tmp_path / "run"))
    assert theirs.items() <= ours.items()
    assert len(ours) == 2 * len(theirs)


def test_an_unfinished_run_is_refused(manifest, tmp_path):
    options = ("--out", tmp_path / "run", *FROM_RUN, f"start={tmp_path}")
    refusal("run", manifest, *options, code="missing_file")
