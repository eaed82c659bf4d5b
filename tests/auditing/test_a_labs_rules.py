"""Transactions, the observed rule, and the details and words of a laboratory's report."""

import html
import json

import polars as pl
from auditing.test_no_accidental_pass import LIVE, STOPPED, people, rows
from helpers import raises

import padlab
from padlab.report.opening import answers


def transactions(label, count, *decisions):
    return [(label, decisions)] * count


def with_attempts(*kinds):
    listed = [
        (f"s{person}", label, "1", str(attempt), decision)
        for person, (label, decisions) in enumerate(kind for own in kinds for kind in own)
        for attempt, decision in enumerate(decisions, start=1)
    ]
    names = ["subject", "label", "transaction", "attempt", "decision"]
    return pl.DataFrame(listed, names, orient="row").sample(fraction=1, shuffle=True, seed=0)


RETRIES = with_attempts(
    transactions("live", 180, "pass"),
    transactions("live", 20, "fail", "pass"),
    transactions("print", 175, "fail", "fail", "fail"),
    transactions("print", 25, "fail", "timeout", "pass"),
)


def test_limits_apply_to_transactions():
    audit = padlab.audit(RETRIES, require="apcer=0.07", failure_code="timeout").to_dict()
    whole, first = audit["per_transaction"]["overall"], audit["per_transaction"]["first_attempt"]
    found = [
        whole["apcer"]["print"],
        whole["bpcer"],
        first["bpcer"],
        audit["overall"]["apcer"]["print"],
    ]
    assert [(r["errors"], r["total"]) for r in found] == [(25, 200), (0, 200), (20, 200), (25, 575)]
    assert audit["verdict"] == "not_met"


def test_an_attempt_that_is_missing_and_not_declined_may_have_got_in():
    stopped = transactions("print", 100, "fail", "fail")
    for second, verdict in (("timeout", "met"), (None, "not_shown")):
        table = with_attempts(stopped, transactions("print", 20, "fail", second))
        assert padlab.audit(table, require="apcer=0.05", declined="timeout").verdict == verdict


def test_attempts_need_their_transactions():
    with raises("undeclared", "transaction"):
        padlab.audit(RETRIES.drop("transaction"))
    by_person = padlab.audit(RETRIES.drop("transaction"), columns={"transaction": "subject"})
    assert str(by_person.transactions.overall.apcer_pooled) == "12.5% (25/200)"
    with raises("repeated_row", "transaction '1'"):
        padlab.audit(RETRIES.with_columns(subject=pl.lit("one")))


def test_the_frames_of_an_attempt_count_as_its_video():
    frames = rows("print", "0.9", "0.1", "0.1", "0.1", "0.1", "0.1", subject="s", transaction="t")
    frames = frames.with_columns(attempt=pl.row_index() // 3, video=pl.row_index() // 3)
    rate = padlab.audit(frames, threshold=0.5).transactions.overall.apcer_pooled
    assert (rate.errors, rate.total) == (0, 1)


def test_the_observed_rule_judges_counts():
    def verdict(table, limit):
        return padlab.audit(table, threshold=0.5, require=limit, rule="observed").verdict

    one_in = people(STOPPED[:19], rows("print", "0.9"))
    assert verdict(people(STOPPED[:5]).drop("subject"), "apcer=0") == "met"
    assert [verdict(one_in, f"apcer={own}") for own in ("0", "4.9%", "5%")] == [
        "not_met",
        "not_met",
        "met",
    ]
    assert verdict(people(STOPPED, rows("print", None)), "apcer=0") == "not_shown"
    with raises("bad_option", 'rule="observed"'):
        padlab.audit(one_in, threshold=0.5, require="apcer=0")


def said(audit):
    return " ".join(" ".join(line) for line in answers({"": audit})[-1].lines)


def test_a_verdict_leads_with_what_was_measured():
    table = people(
        rows("makeup", *["0.9"] * 17, *["0.1"] * 8), rows("replay", "0.9", *["0.1"] * 41)
    )
    options = {"threshold": 0.5, "attack_label": "makeup", "require": "apcer=0.2"}
    text = said(padlab.audit(table.drop("subject"), **options))
    assert text.endswith(
        "Makeup attacks got in 68.0% of the time (17 of 25), which is over the limit of 20%. "
        "None of the results for this limit is proven, because the table does not name the "
        "person in every "
        "capture. Next: Give every row a subject."
    )
    text = said(padlab.audit(table, rule="observed", **options))
    assert "observed rate" in text
    assert "(17 of 25; 95% interval 46.5% to 85.1%)" in text


def test_the_page_has_the_labs_details_and_no_advice_on_options(tmp_path):
    details = tmp_path / "details.toml"
    details.write_text(
        'report_number = "R-<17>"\n[product]\nversion = 2.10\n'
        '[[attack_instruments]]\nname = "print"\nmaterial = "matte paper"\n'
    )
    audit = padlab.audit(people(LIVE, STOPPED).drop("subject"))
    page = audit.save(tmp_path / "out", details=details).read_text()
    stored = json.loads((tmp_path / "out" / "audit.json").read_text())
    assert stored["details"] == {
        "Report number": "R-<17>",
        "Product version": "2.10",
        "Attack instruments": "name: print, material: matte paper",
    }
    assert all(html.escape(text) in page for text in stored["details"].values())
    for flag in ("--by", "--require", "--threshold", "--column"):
        assert flag not in page
    assert stored["warning_codes"][0] == "threshold_from_test"
    assert "--threshold" in stored["warnings"][0]


def test_a_name_on_the_first_attempt_alone_makes_no_more_transactions():
    named = pl.when(attempt="1").then("transaction")
    for names in (named, pl.row_index().cast(str)):
        with raises("bad_transaction"):
            padlab.audit(RETRIES.with_columns(transaction=names))


def test_a_respelt_type_splits_no_transaction():
    kind = pl.when(attempt="1").then(pl.lit("Wig")).otherwise(pl.lit("wig"))
    table = RETRIES.filter(label="print").with_columns(attack_type=kind)
    assert str(padlab.audit(table).transactions.overall.apcer_pooled) == "12.5% (25/200)"
