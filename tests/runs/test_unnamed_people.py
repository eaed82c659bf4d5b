"""A run on rows that name no subject."""

import json

import polars as pl
from helpers import succeed

import padlab


def test_the_splits_warning_and_units_reach_every_audit_of_the_run(manifest, tmp_path):
    rows = (
        pl.read_csv(manifest).drop("subject").with_columns(source_root=pl.lit(str(manifest.parent)))
    )
    rows.write_csv(tmp_path / "list.csv")
    out, quick = tmp_path / "run", ("--model", "lbp", "--roi", "none")
    said = succeed("run", tmp_path / "list.csv", "--out", out, "--by", "tone", *quick).out
    stored = json.loads((out / "audit.json").read_text())
    warning = stored["people_warning"]
    assert "no subject" in warning
    assert stored["warnings"][0] == warning
    assert " ".join(said.split()).startswith(f"Warning [unnamed_subjects]: {warning} ")
    page = (out / "report.html").read_text()
    assert page.index(warning[:25]) < page.index("Their intervals are over split units")
    assert padlab.Run.load(out).audit.people_warning == warning

    live = pl.read_csv(out / "scores-test.csv").filter(label="bona_fide")
    folders = {path.split("/live/")[0] for path in live["path"]}
    again = padlab.audit(out / "scores-test.csv").to_dict()
    for figures in (stored, again):
        assert figures["overall"]["intervals_over"] == "split units"
        assert figures["overall"]["bpcer"]["stand_ins"] == len(folders) < live.height
    assert stored["dev"]["intervals_over"] == "split units"
