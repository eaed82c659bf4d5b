"""Mistakes that must cost no training and no finished result."""

import pytest
from helpers import TINY, read_rows, refusal, write_rows
from warmth import write_warmth

from padlab.data.sources import load_samples
from padlab.runs.run_setup import set_up_run
from padlab.runs.settings import RunSettings


@pytest.mark.parametrize(
    ("by", "code", "message"),
    [("take", "too_many_groups", "100"), ("source_root", "missing_column", "--by")],
)
def test_groups_that_the_audit_would_refuse_stop_the_run_first(
    manifest, tmp_path, by, code, message
):
    rows = [
        {**row, "path": manifest.parent / row["path"], "take": f"{row['path']}-{copy}"}
        for row in read_rows(manifest)
        for copy in range(7)
    ]
    data = write_rows(tmp_path / "many.csv", rows)
    assert message in refusal("run", data, "--by", by, "--out", tmp_path / "run", *TINY, code=code)
    assert not (tmp_path / "run").exists()


def test_groups_need_no_test_rows(manifest):
    setup = set_up_run(
        RunSettings(roi="none", no_test=True, by=("tone+device",)), load_samples(manifest)
    )
    assert "test" not in setup.samples.table["split"]


def test_export_leaves_another_runs_detector_with_its_scores(tiny_run, tmp_path):
    theirs = write_warmth(tmp_path / "other" / "detector")
    (tmp_path / "other" / "run.json").write_text("{}")
    message = refusal("export", tiny_run, "--out", theirs, "--overwrite", code="bad_output")
    assert "a run's scores" in message
