"""Ordinary tables that must not get the verdict "met"."""

import json

import openpyxl
import polars as pl
import pytest
from helpers import raises

import padlab

LIMIT = {"threshold": 0.5, "require": "apcer=0.05"}


def rows(label, *scores, **columns):
    table = pl.DataFrame({"score": pl.Series(scores, dtype=pl.String), "label": label})
    return table.with_columns(**{name: pl.lit(value) for name, value in columns.items()})


def people(*parts):
    table = pl.concat(parts, how="diagonal").with_row_index("subject")
    return table.with_columns(path=pl.format("{}.jpg", "subject"))


LIVE, STOPPED = rows("live", *["0.9"] * 80), rows("print", *["0.1"] * 80)


def from_a_vendor(table, **options):
    labels = table["path", "label", "subject"]
    return padlab.audit(table.drop("label", "subject"), labels=labels, **LIMIT, **options)


@pytest.mark.parametrize("claim", [{"split": "unused"}, {"split": "dev"}, {"fitted": "train"}])
def test_a_vendors_column_takes_no_error_out_of_the_test(claim):
    audit = from_a_vendor(people(LIVE, STOPPED, rows("print", *["0.9"] * 20, **claim)))
    assert (str(audit.overall.apcer_pooled), audit.verdict) == ("20.0% (20/100)", "not_met")


def test_captures_that_the_vendor_was_fitted_on_count_and_cannot_pass():
    assert from_a_vendor(people(LIVE, STOPPED)).verdict == "met"
    audit = from_a_vendor(people(LIVE, STOPPED, rows("print", "0.1", fitted="train")))
    assert (audit.overall.apcer_pooled.total, audit.requirements[0].reason) == (81, "seen_subjects")


@pytest.mark.parametrize(
    ("score", "columns", "declined", "verdict"),
    [
        (None, {}, (), "not_shown"),
        ("NaN", {}, (), "not_shown"),
        ("n/a", {"reason": "none"}, (), "not_shown"),
        (None, {"reason": "HTTP 503"}, "no face found", "not_shown"),
        (None, {"reason": "not tested"}, (), "not_shown"),
        (None, {"status": "TIMEOUT"}, (), "not_shown"),
        (None, {"reason": "No face found"}, "no face found", "met"),
        ("FACE_NOT_FOUND", {}, (), "not_shown"),
        ("FACE_NOT_FOUND", {}, "FACE_NOT_FOUND", "met"),
        ("0", {"error": "blurred"}, "blurred", "met"),
        ("-1000", {}, (), "not_shown"),
        ("-1000", {}, -1000, "met"),
        *((None, {"code": code}, (), "met") for code in ("too_dark", "no_face", "no_finger")),
        *(
            (None, {"code": code}, (), "not_shown")
            for code in ("unreadable", "over_limit", "bad_box", "no_score", "timeout")
        ),
    ],
)
def test_an_unanswered_attack_may_have_got_in_unless_it_was_declined(
    score, columns, declined, verdict
):
    table = people(LIVE, STOPPED, rows("print", *[score] * 20, **columns))
    audit = padlab.audit(table, failure_code=-1000, declined=declined, **LIMIT)
    assert (audit.overall.apnrr.errors, audit.verdict) == (20, verdict)
    assert str(audit.overall.apcer_pooled) == "0% (0/80)"
    assert str(audit.requirements[0].rate) == (
        "0% (0/80)" if verdict == "met" else "20.0% (20/100)"
    )


def test_an_error_code_of_zero_is_no_error_as_pandas_writes_it():
    table = people(LIVE, STOPPED).with_columns(error_code=pl.lit("0.0"))
    assert padlab.audit(table, **LIMIT).overall.apcer_pooled.total == 80


@pytest.mark.parametrize(("scale", "threshold"), [(1, 50), (100, 0.5)])
def test_a_threshold_on_another_scale_is_refused(scale, threshold):
    table = people(LIVE, STOPPED).with_columns(pl.col("score").cast(float) * scale)
    with raises("threshold_scale"):
        padlab.audit(table, threshold=threshold)


def test_people_of_no_stated_group_are_a_scope():
    table = people(rows("live", *["0.9"] * 900, tone="a"), rows("live", *["0.1"] * 20), STOPPED)
    audit = padlab.audit(table, threshold=0.5, by=["tone"], require="bpcer=0.05")
    verdicts = {judgement.scope: judgement.verdict for judgement in audit.requirements}
    assert verdicts == {"overall": "met", "tone=a": "met", "tone=unknown": "not_met"}


def test_a_range_of_skin_types_is_not_the_type_that_it_spells():
    table = people(
        *(rows("live", "0.9", skin=skin) for skin in ("I-II", "III", "i - ii", "V-I", "VI"))
    )
    groups = padlab.audit(table, threshold=0.5, by=["skin"]).groups["skin"].values
    assert [summary.bpcer.total for summary in groups.values()] == [2, 1, 1, 1]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (
        ["Results"],
        ["tone", "label", "score"],
        ["dark", "live", 0.9],
        [None, "live", 0.1],
    ):
        sheet.append(row)
    sheet.merge_cells("A1:C1")
    sheet.merge_cells("A3:A4")
    book.save(tmp_path / "scores.xlsx")
    groups = padlab.audit(tmp_path / "scores.xlsx", threshold=0.5, by=["tone"]).groups["tone"]
    assert {name: str(own.bpcer) for name, own in groups.values.items()} == {"dark": "50.0% (1/2)"}


@pytest.mark.parametrize("name", ["scores.json", "scores.jsonl"])
def test_json_is_read_with_its_nested_keys(tmp_path, name):
    scores = (("live", 96.5), ("live", 41), ("replay", 88.0), ("replay", None))
    records = [{"label": label, "Result": {"Confidence": score}} for label, score in scores]
    lines = "\n".join(map(json.dumps, records))
    (tmp_path / name).write_text(lines if name.endswith("l") else json.dumps(records, indent=2))
    audit = padlab.audit(tmp_path / name, columns={"score": "Result_Confidence"}, threshold=80)
    rates = audit.overall.bpcer, audit.overall.apcer_pooled, audit.overall.apnrr
    assert [(rate.errors, rate.total) for rate in rates] == [(1, 2), (1, 1), (1, 2)]
