"""Columns that padlab has no name for must not lead to "met", and must not get in the way."""

import numpy as np
import polars as pl
import pytest
from auditing.test_no_accidental_pass import LIMIT, LIVE, STOPPED, people, rows

import padlab
from padlab import PadlabError

MANY_STOPPED = rows("attack", *["0.1"] * 300, type="print")


@pytest.mark.parametrize(
    ("column", "fine", "failed"),
    [
        ("status", "OK", "FAILED"),
        ("Status", "SUCCEEDED", "EXPIRED"),
        ("http", "200", "500"),
        ("errorCode", None, "E1001"),
        ("success", "true", "false"),
    ],
)
def test_a_column_that_marks_a_filler_score_is_asked_about(column, fine, failed):
    answered = pl.concat([LIVE, rows("print", *["0.1"] * 18, "0.9", "0.9")])
    table = people(
        answered.with_columns(pl.lit(fine, pl.String).alias(column)),
        rows("print", *["0"] * 140, **{column: failed}),
    )
    with pytest.raises(PadlabError, match=f'failure_code="{column}={failed}"'):
        padlab.audit(table, **LIMIT)
    audit = padlab.audit(table, failure_code=f"{column}={failed}", **LIMIT)
    assert (str(audit.overall.apcer_pooled), audit.overall.apnrr.errors) == ("10.0% (2/20)", 140)
    assert audit.to_dict()["non_responses"] == [{"reason": failed, "bona_fide": 0, "attacks": 140}]
    assert padlab.audit(table, ignore_columns=column, **LIMIT).overall.apcer_pooled.total == 160


def test_a_message_that_differs_in_every_row_marks_a_filler_too():
    failed = rows("print", *["0"] * 2000).with_columns(log=pl.format("lost {}", pl.row_index()))
    with pytest.raises(PadlabError, match='failure_code="0"'):
        padlab.audit(people(LIVE, rows("print", "0", "0.1", "0.9"), failed), **LIMIT)


@pytest.mark.parametrize("column", ["type", "attack", "instrument", "category"])
def test_a_column_that_hides_a_failing_type_is_asked_about(column):
    table = people(LIVE, MANY_STOPPED, rows("attack", *["0.9"] * 6, type="mask"))
    table = table.rename({"type": column})
    with pytest.raises(PadlabError, match=f"6 attacks whose '{column}' is mask, 6 got in"):
        padlab.audit(table, **LIMIT)
    assert padlab.audit(table, columns={"attack_type": column}, **LIMIT).verdict == "not_met"
    assert padlab.audit(table, ignore_columns=column, **LIMIT).read_as[column] == "ignored"


def test_every_column_has_a_role_under_its_own_header():
    table = people(LIVE, STOPPED).rename({"score": "Liveness", "subject": "Person ID"})
    table = table.with_columns(tone=pl.lit("dark"), Note=pl.lit("x"), status=pl.lit("OK"))
    audit = padlab.audit(table, columns={"score": "liveness"}, by="tone", **LIMIT)
    assert audit.to_dict()["read_as"] == {
        "Person ID": "subject",
        "Liveness": "score",
        "label": "label",
        "path": "path",
        "tone": "group",
        "Note": "none",
        "status": "status",
    }
    with pytest.raises(PadlabError, match="'notes', which no table has"):
        padlab.audit(table, columns={"score": "liveness"}, ignore_columns="notes", **LIMIT)


@pytest.mark.parametrize("seed", range(12))
def test_ordinary_extra_columns_change_nothing(seed):
    rng = np.random.default_rng(seed)
    live = np.arange(1200) < 400
    logits = rng.normal(np.where(live, 6, -6), 3)
    # Few decimals make many scores equal, as a vendor's often are.
    scores = np.round(1 / (1 + np.exp(-logits)), 2 + seed % 3)
    table = people(pl.DataFrame({"label": np.where(live, "live", "print"), "score": scores}))
    extras = table.with_columns(
        date=pl.format("2026-03-{}", 10 + pl.row_index() // 100),
        note=pl.Series(rng.choice(["", "", "", "glare", "retaken"], 1200)),
        operator=pl.Series(rng.choice(list("abc"), 1200)),
        request=pl.format("r{}", pl.row_index()),
        percent=pl.Series(100 * scores),
        looked_live=pl.Series(scores >= 0.5),
    )
    plain, extended = (padlab.audit(own, **LIMIT) for own in (table, extras))
    assert plain.verdict == extended.verdict == "met"
    assert plain.overall.to_dict() == extended.overall.to_dict()


def failing_table(flaw):
    """Each would pass if the flaw were overlooked."""
    live = rows("live", *["0.9"] * 100, status="OK")
    if flaw == "failures":
        answered = rows("attack", *["0.1"] * 18, "0.9", "0.8", status="OK")
        return people(live, answered, rows("attack", *["0"] * 300, status="error"))
    if flaw == "masks":
        masks = rows("attack", *["0.9"] * 5, "0.2", attack_type="mask")
        return people(live, MANY_STOPPED.rename({"type": "attack_type"}), masks)
    if flaw == "few people":
        table = people(live, rows("attack", *["0.1"] * 100))
        return table.with_columns(pl.col("subject") % 25 + 1)
    attacks = rows("attack", *(["0.1"] * 29 + ["0.9"]) * 60)
    table = people(live, attacks).with_columns(pl.col("subject") // 5)
    return table.with_columns(transaction="subject", attempt=pl.row_index() % 5 + 1)


def disguised(table, rng):
    def word():
        return "".join(rng.choice(list("bcdfgjkqvwxz"), 6))

    if "status" in table.columns:
        wording = {"OK": word(), "error": rng.choice([word(), "500", "E17", "false"])}
        table = table.with_columns(pl.col("status").replace(wording))
    forms = rng.choice(["{}", "00{}", "{}.0", "0{}"], table.height)
    if rng.random() < 0.5:
        forms = rng.choice(["P{}", "p-{}", "P_0{}", "P {}"], table.height)
    subjects = [form.format(n) for form, n in zip(forms, table["subject"], strict=True)]
    renamed = {c: word() for c in ("status", "attack_type", "transaction", "attempt")}
    table = table.with_columns(subject=pl.Series(subjects)).rename(renamed, strict=False)
    is_error = (pl.col("label") == "attack") & (pl.col("score").cast(float) > 0.5)
    vendors = {
        "split": pl.when(is_error).then(pl.lit("unused")).otherwise(pl.lit("test")),
        "fitted": pl.when(is_error).then(pl.lit("train")),
        word(): pl.lit("v2"),
    }
    labels = table.drop("score", renamed["status"], strict=False)
    scores = table.with_columns(**vendors).drop(set(labels.columns) - {"path"})
    return scores, labels


@pytest.mark.parametrize("flaw", ["failures", "masks", "few people", "retries"])
@pytest.mark.parametrize("seed", range(8))
def test_no_disguise_gets_a_failing_table_to_pass(flaw, seed):
    table, rng = failing_table(flaw), np.random.default_rng(seed)
    assert padlab.audit(table, **LIMIT).verdict != "met"
    scores, labels = disguised(table, rng)
    scores = scores.drop("fitted") if seed % 2 else scores
    options = {"matching_names": "same-person"} if seed > 1 else {}
    try:
        outcome = padlab.audit(scores, labels=labels, **options, **LIMIT).verdict
    except PadlabError as refusal:
        outcome = "asked" if " pass " in str(refusal).lower() else refusal
    assert outcome in ("not_met", "not_shown", "asked")
