"""Scores, decisions and thresholds as vendors send them."""

import polars as pl
import pytest
from auditing.test_no_accidental_pass import LIMIT, LIVE, STOPPED, people, rows
from helpers import raises, warned

import padlab
from padlab.support.advice import code_of

LABELS = ["live", "live", "replay", "replay"]


def counts(audit):
    rates = audit.overall.bpcer, audit.overall.apcer_pooled
    return [(rate.errors, rate.total) for rate in rates]


def test_a_result_that_no_threshold_gives_is_refused():
    table = people(LIVE, STOPPED, rows("print", "0.9")).with_columns(result=pl.lit("PASS"))
    table[-1, "result"] = "FAIL"
    with raises("decisions_disagree", "'result'"):
        padlab.audit(table)
    assert counts(padlab.audit(table, ignore_columns="result", threshold=0.5)) == [(0, 80), (1, 81)]


def test_a_threshold_that_the_decisions_deny_gives_figures_but_no_verdict():
    table = people(LIVE.with_columns(decision=pl.lit("pass")), STOPPED, rows("print", "0.4"))
    table = table.with_columns(
        decision=pl.when(score="0.1").then(pl.lit("fail")).otherwise(pl.lit("pass"))
    )
    assert " in 1 " in warned(padlab.audit(table, threshold=0.5).notes, "decisions_disagree")
    with raises("decisions_disagree", "omit threshold"):
        padlab.audit(table, **LIMIT)


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_confidence_in_the_winning_class_gives_no_curve(threshold):
    answers = {"is_real": [True, True, False, False], "score": [0.99, 0.7, 0.95, 0.8]}
    table = pl.DataFrame({"label": LABELS, **answers})
    audit = padlab.audit(table, columns={"decision": "is_real"}, threshold=threshold)
    assert (counts(audit), audit.overall.curve) == ([(0, 2), (0, 2)], None)
    with raises("undeclared", "'is_real'"):
        padlab.audit(table, threshold=0.5)


@pytest.mark.parametrize(
    ("header", "accepts"),
    [("decision", True), ("isLive", True), ("is_spoof", False), ("notFake", True), ("FAKE", False)],
)
def test_true_answers_the_question_that_its_header_asks(header, accepts):
    table = pl.DataFrame({"label": LABELS, header: [accepts, *[not accepts] * 3]})
    assert counts(padlab.audit(table, columns={"decision": header})) == [(1, 2), (0, 2)]


def test_any_words_can_be_decisions():
    table = pl.DataFrame(
        {"label": [*LABELS, "live"], "decision": ["GRÜN", "rot", "grün", "rot", "?!"]}
    )
    words = {"grün": "bona_fide", "rot": "attack"}
    with raises("undeclared", "'?!'") as raised:
        padlab.audit(table, decision_values=words)
    assert "decision_values" in str(raised.value)
    audit = padlab.audit(table, decision_values=words | {"?!": "no_decision"})
    assert (counts(audit), audit.overall.bpnrr.errors) == ([(1, 2), (1, 2)], 1)


@pytest.mark.parametrize("threshold", [80.1, 0.801])
def test_percentages_take_a_threshold_on_either_scale(threshold):
    table = pl.DataFrame({"label": LABELS, "score": ["80.1%", "80.0 %", "99%", "0.5%"]})
    assert counts(padlab.audit(table, threshold=threshold)) == [(1, 2), (1, 2)]
    table[0, "score"] = "0.9"
    with raises("ambiguous_number", "'0.9'"):
        padlab.audit(table, threshold=threshold)


def test_two_lists_with_no_header_are_joined_on_the_names_that_they_share(tmp_path):
    (tmp_path / "scores.txt").write_text("1_1_1,0.9\n1_1_2,0.6\n1_1_4,0.1\n1_2_1,0.4\n")
    (tmp_path / "labels.txt").write_text("+1,1_1_1\n-1,1_1_2\n-2,1_1_4\n+1,1_2_1\n")
    audit = padlab.audit(
        tmp_path / "scores.txt", labels=tmp_path / "labels.txt", bona_fide_label=1, threshold=0.5
    )
    assert counts(audit)[0] == (1, 2)
    assert {kind: rate.errors for kind, rate in audit.overall.apcer.items()} == {"-1": 1, "-2": 0}


@pytest.mark.parametrize(("first", "second"), [("001", "1"), ("7.0", "7"), ("P-01", "P01")])
def test_names_that_may_be_one_person_are_asked_about(first, second):
    table = pl.DataFrame({"label": "live", "score": [0.9, 0.8], "subject": [first, second]})
    for tables in ({"scores": table, "threshold": 0.5}, {"scores": table[:1], "dev": table[1:]}):
        with raises("ambiguous_subjects"):
            padlab.audit(**tables)
    same = padlab.audit(table, threshold=0.5, matching_names="same-person")
    other = padlab.audit(table, threshold=0.5, matching_names="different-people")
    assert (same.overall.bpcer.subjects, other.overall.bpcer.subjects) == (1, 2)
    assert "subject" in warned(same.warnings, "merged_spellings")


def test_each_merge_of_spellings_is_reported():
    names = {"subject": ["Ann", "ann", "ann"], "tone": ["Dark", "dark", "dark"]}
    table = pl.DataFrame({"path": list("abc"), "label": "live", "score": 0.9, **names})
    for notes in (
        padlab.audit(table, threshold=0.5, by="tone").notes,
        padlab.load_samples(table).notes,
    ):
        merges = " ".join(note for note in notes if code_of(note) == "merged_spellings")
        assert "'Ann' as 'ann'" in merges and "'Dark' as 'dark'" in merges


def test_tables_in_another_order_are_not_matched_by_position():
    table = people(LIVE, rows("live", *["0.1"] * 80)).drop("path")
    with raises("unmatched_rows"):
        padlab.compare(
            [
                padlab.Candidate(n, t, threshold=0.5)
                for n, t in (("a", table), ("b", table.reverse()))
            ]
        )


def test_an_encoding_that_cannot_be_told_is_asked_for(tmp_path):
    lines = [f"l{n}.jpg,live,s{n},0.9,{'男女'[n % 2]}性" for n in range(40)]
    path = tmp_path / "scores.csv"
    path.write_bytes("\n".join(["path,label,subject,score,sex", *lines]).encode("shift_jis"))
    with raises("bad_encoding", "encoding"):
        padlab.audit(path, threshold=0.5)
    audit = padlab.audit(path, threshold=0.5, by="sex", encoding="shift_jis")
    assert set(audit.groups["sex"].values) == {"男性", "女性"}


def test_a_reports_tables_stay_text_in_any_spreadsheet(tmp_path):
    table = people(rows("live", "0.9", g="a;=1+1"), rows("live", "0.9", g="\x1b[31mred"))
    padlab.audit(table, threshold=0.5, by="g").save(tmp_path / "out")
    files = [path.read_bytes() for path in (tmp_path / "out" / "tables").glob("*.csv")]
    assert any(b"a;'=1+1" in content for content in files)
    for content in files:
        assert content.startswith(b"\xef\xbb\xbf")
        assert b"\x1b" not in content
        assert b";=" not in content


@pytest.mark.parametrize("answer", [{"score": "0.83"}, {"score": "1", "decision": "pass"}])
def test_an_error_beside_a_real_answer_is_asked_about(answer):
    warned = rows("print", *["0"] * 20, error_code="W12").with_columns(
        **{k: pl.lit(v) for k, v in answer.items()}
    )
    table = people(STOPPED, warned)
    with raises("undeclared", "error_code=W12"):
        padlab.audit(table, **LIMIT)
    assert padlab.audit(table, ignore_columns="error_code", **LIMIT).verdict == "not_met"
    assert padlab.audit(table, failure_code="W12", **LIMIT).overall.apnrr.errors == 20


def test_a_fraction_as_the_threshold_of_percentages_gets_no_verdict():
    table = pl.DataFrame({"label": ["live"] * 3 + ["spoof"], "score": [20.0, 40.0, 99.0, 0.1]})
    options = {"require": "bpcer=0.05", "rule": "observed"}
    with raises("threshold_scale", "threshold 50"):
        padlab.audit(table, threshold=0.5, **options)
    assert padlab.audit(table, threshold=50, **options).verdict == "not_met"
