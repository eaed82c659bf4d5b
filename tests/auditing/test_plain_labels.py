"""A message or a label names what was really counted or read."""

import json

import polars as pl
import pytest
from auditing.test_no_accidental_pass import LIVE, STOPPED, people, rows
from helpers import raises, succeed
from score_frames import saved

import padlab
from padlab.report.findings import audit_findings

TABLE = people(LIVE, STOPPED)


def test_an_interval_is_named_for_the_units_of_its_own_rate(tmp_path):
    table = TABLE.with_columns(subject=pl.when(pl.row_index() >= 10).then("subject"))
    said = succeed("audit", saved(table, tmp_path / "s.csv"), "--threshold", "0.5").out
    said = " ".join(said.split())
    assert "live captures (0%; 95% interval over subjects and unnamed captures 0% to" in said
    assert "attacks (0%; 95% interval 0% to" in said


def test_an_unknown_column_is_answered_with_the_tables_own():
    with pytest.raises(padlab.PadlabError, match="but the columns are") as caught:
        padlab.audit(TABLE, by="nope")
    assert "subject" in str(caught.value) and "fitted" not in str(caught.value)


def test_a_share_of_an_attack_type_is_a_share_of_attacks():
    live = LIVE.with_columns(tone=pl.lit("dark"))
    prints, replays = (rows(kind, *["0.1"] * 20) for kind in ("print", "replay"))
    attacks = prints.with_columns(tone=pl.lit("dark")), replays.with_columns(tone=pl.lit("light"))
    audit = padlab.audit(people(live, *attacks), threshold=0.5, by="tone")
    assert "100% of the attacks with the tone “dark” are attacks" in " ".join(audit_findings(audit))


def test_a_json_object_around_one_list_of_records_is_that_list(tmp_path):
    path, records = tmp_path / "scores.json", TABLE.to_dicts()

    def figures(content):
        path.write_text(json.dumps(content))
        return padlab.audit(path, threshold=0.5).overall.to_dict()

    expected = figures(records)
    assert figures({"results": records}) == expected
    assert figures({"tags": ["a"], "errors": [], "data": {"items": records}}) == expected
    assert figures({**records[0], "faces": [{"x": 1}, {"x": 2}]}) == figures(records[:1])
    with raises("ambiguous_column", "passed, failed"):
        figures({"passed": records[:9], "failed": records[9:]})
    with raises("bad_file", "one JSON object for each row"):
        figures({"results": [*records, None]})
