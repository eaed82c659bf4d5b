"""A verdict rests on what was declared: every column, every word, every level and every part."""

import re
import shlex

import numpy as np
import polars as pl
import pytest
from auditing.test_no_accidental_pass import LIMIT, LIVE, STOPPED, people, rows
from helpers import padlab as command
from helpers import raises
from pypdf import PdfReader
from score_frames import saved

import padlab
from padlab.auditing.reading.questions import UndeclaredError
from padlab.support.files import file_digest


def question(table, **options):
    with pytest.raises(UndeclaredError) as caught:
        padlab.audit(table, **LIMIT | options)
    return caught.value


def with_answers(table, **options):
    """The audit after at most one round of questions, answered as the message suggests."""
    options = LIMIT | options
    try:
        return padlab.audit(table, **options)
    except UndeclaredError as error:
        for keyword, value in error.answers:
            if isinstance(value, tuple):
                options[keyword] = {**options.get(keyword, {}), value[0]: value[1]}
            else:
                options[keyword] = [*options.get(keyword, []), value]
    return padlab.audit(table, **options)


def failures(audit):
    failed = (own for own in audit.requirements if own.verdict != "met")
    return [(own.scope, own.level, own.rate.errors, own.rate.total, own.verdict) for own in failed]


def tries(count, each, accepted, **columns):
    """`count` people try `each` times, and the last try of the first `accepted` people gets in."""
    person, number = np.divmod(np.arange(count * each), each)
    scores = np.where((number == each - 1) & (person < accepted), 0.9, 0.1)
    table = pl.DataFrame({"subject": person, "number": number + 1, "score": scores})
    return table.with_columns(label=pl.lit("print"), **columns).drop("number")


def test_one_message_asks_about_everything_and_its_options_can_be_pasted(tmp_path):
    table = tries(300, 3, 24, session_id=pl.format("S{}", "subject"), when=pl.row_index() + 10**6)
    table = table.with_columns(
        pl.Series("Lab's room", ["a", "b"] * 450), status=pl.Series(["FINE"] * 899 + ["no luck"])
    )
    arguments = ["audit", saved(table, tmp_path / "s.csv"), "--threshold", 0.5]
    asked = command(*arguments, "--require", "apcer=0.05")
    assert asked.code == 2 and "'S0', 'S1'" in asked.err
    pasted = shlex.split(re.search("add: (.*)", asked.err)[1])
    assert pasted[1::2] == [
        *("FINE=answered", "no luck=answered", "transaction=session_id", "when", "Lab's room")
    ]
    outcome = command(*arguments, "--require", "apcer=0.05", *pasted)
    assert outcome.code == 3 and "(24 of 300)" in " ".join(outcome.out.split())
    assert command(*arguments).code == 0


@pytest.mark.parametrize(
    ("column", "fine", "failed"),
    [
        ("status", "OK", "FAILED"),
        ("Status", "SUCCEEDED", "EXPIRED"),
        ("error", None, "timeout"),
        ("reason", None, "not tested"),
        ("http", "200", "500"),
        ("errorCode", None, "E1001"),
        ("success", "true", "false"),
        ("status", "True", "False"),
        ("status", "200", "0"),
        ("status", "OK", "N/A"),
        ("error_code", "0", "200"),
    ],
)
@pytest.mark.parametrize("by", [[], ["auto"]])
def test_a_word_beside_a_filler_score_is_never_counted_as_a_rejection(column, fine, failed, by):
    answered = pl.concat([LIVE, STOPPED]).with_columns(pl.lit(fine, pl.String).alias(column))
    table = people(answered, rows("print", *["0"] * 140, **{column: failed}))
    assert failed in str(question(table, by=by))
    audit = with_answers(table, by=by)
    assert failures(audit)[0] == ("attack_type=print", "capture", 140, 220, "not_shown")
    assert audit.to_dict()["non_responses"] == [{"reason": failed, "bona_fide": 0, "attacks": 140}]
    assert padlab.audit(table, ignore_columns=column, **LIMIT).verdict == "met"


def test_a_blank_status_beside_a_filler_score_is_asked_about():
    table = people(STOPPED.with_columns(status=pl.lit("OK")), rows("print", *["0"] * 30))
    assert with_answers(table).overall.apnrr.errors == 30


@pytest.mark.parametrize(
    ("column", "failed"), [("message", "Service unavailable"), ("http", "503")]
)
def test_a_column_that_reads_as_failures_is_not_offered_as_a_group(column, failed):
    table = people(rows("print", *["fail"] * 80), rows("print", *["fail"] * 30, **{column: failed}))
    audit = with_answers(table.rename({"score": "decision"}), threshold=None, by=["auto"])
    assert (audit.overall.apnrr.errors, audit.verdict) == (30, "not_shown")


@pytest.mark.parametrize("vendors", [{}, {"status": pl.lit("OK")}])
def test_a_status_in_the_labels_counts_too(vendors):
    table = people(STOPPED, rows("print", *["0.1"] * 30, status="not presented"))
    options = {"labels": table.drop("score")}
    scores = table["path", "score"].with_columns(**vendors)
    assert "not presented" in str(question(scores, **options))
    audit = padlab.audit(scores, failure_code="status=not presented", **options, **LIMIT)
    assert (audit.overall.apnrr.errors, audit.verdict) == (30, "not_shown")


def test_a_suggested_transaction_never_forgives_live_errors():
    attacks = tries(100, 3, 0, day=pl.format("2026-03-{}", 10 + pl.col("subject") % 9))
    live = attacks.with_columns(label=pl.lit("live"), score=pl.row_index() % 3 * 0.3 + 0.3)
    limits = {"require": ["apcer=0.05", "bpcer=0.05"]}
    asked = question(pl.concat([attacks, live]), **limits)
    assert asked.answers == [] and '{"transaction": "day"}' in str(asked)
    assert (
        with_answers(pl.concat([attacks, live.with_columns(score=0.9)]), **limits).verdict == "met"
    )


@pytest.mark.parametrize("source", ["dev", "operating_point"])
def test_a_chosen_threshold_forgives_no_attack_that_the_product_let_in(source):
    table = people(LIVE, STOPPED, rows("print", *["0.3"] * 30))
    table = table.with_columns(decision=pl.col("score") != "0.1")
    dev = table.with_columns(path="d" + pl.col("path"), subject=pl.col("subject") + 1000)
    with raises("decisions_disagree", "30 attacks"):
        padlab.audit(table, require="apcer=0.05", **{source: dev if source == "dev" else "eer"})


def test_decisions_under_another_name_are_not_searched_as_a_group():
    table = people(LIVE, STOPPED, rows("print", *["0.3"] * 30))
    table = table.with_columns(is_live=pl.col("score") != "0.1")
    assert question(table, by=["auto"]).answers == [("columns", ("decision", "is_live"))]


def test_declined_frames_do_not_outvote_the_accepted_frames_of_a_video():
    code = pl.when(pl.col("subject") < 15, pl.col("number") < 9).then(pl.lit("no_face"))
    table = tries(100, 9, 15, video="subject", code=code)
    table = table.with_columns(score=pl.when(pl.col("code").is_null()).then("score"))
    found = failures(padlab.audit(table, **LIMIT))
    assert found[-1] == ("attack_type=print", "video", 15, 100, "not_shown")


@pytest.mark.parametrize("nothing", ["n/a", "-", "NULL", "unknown"])
def test_a_placeholder_names_no_transaction(nothing):
    live = tries(100, 2, 100, transaction=pl.lit(nothing), attempt=pl.lit(None, pl.String))
    audit = padlab.audit(
        live.with_columns(label=pl.lit("live")), threshold=0.5, require="bpcer=0.1"
    )
    assert failures(audit) == [("overall", "capture", 100, 200, "not_met")]


@pytest.mark.parametrize("spellings", [("7", "7.0"), ("t7", "T7")])
def test_the_spellings_of_a_transaction_are_one(spellings):
    table = tries(100, 2, 15, transaction=pl.Series(spellings * 100), attempt=pl.col("number"))
    table = pl.concat([table.cast({"score": str, "subject": str}), LIVE], how="diagonal")
    assert (
        str(padlab.audit(table, threshold=0.5).transactions.overall.apcer_pooled)
        == "15.0% (15/100)"
    )


def test_an_error_is_hidden_neither_by_a_decision_nor_by_a_check_of_quality():
    stopped = STOPPED.with_columns(decision=pl.lit("fail"))
    for columns in ({"decision": "fail"}, {"code": "no_face"}):
        table = people(stopped, rows("print", *[None] * 30, error="timeout", **columns))
        assert with_answers(table, threshold=None).verdict == "not_shown"


@pytest.mark.parametrize(
    ("score", "declared"),
    [
        (None, {"failure_code": "code=too_dark"}),
        (None, {"failure_code": "too_dark"}),
        (None, {"failure_code": "code=*"}),
        (None, {"decision_values": {"too_dark": "no_decision"}}),
        (None, {"decision_values": {"too_dark": "answered"}}),
        ("-1000", {"failure_code": "-1000"}),
        ("lost", {"failure_code": "lost"}),
    ],
)
def test_what_the_user_declares_outranks_a_code_of_padlabs(score, declared):
    table = people(STOPPED, rows("print", *[score] * 45, code="too_dark"))
    audit = padlab.audit(table, **declared, **LIMIT)
    assert failures(audit) == [("attack_type=print", "capture", 45, 125, "not_shown")]
    assert "declined_by_default" not in audit.declared_words


@pytest.mark.parametrize("decision", ["no_decision", None])
def test_padlabs_codes_need_declaring_in_a_table_with_no_scores(decision):
    table = people(rows("print", *["fail"] * 80), rows("print", *[decision] * 45, code="too_dark"))
    table = table.rename({"score": "decision"})
    audit = with_answers(table, threshold=None)
    assert failures(audit) == [("attack_type=print", "capture", 45, 125, "not_shown")]
    assert with_answers(table, threshold=None, declined="too_dark").verdict == "met"


def test_a_verdict_records_the_codes_that_counted_as_declined(tmp_path):
    declined = (rows("print", None, code=code) for code in ("too_dark", "no_face"))
    table = people(STOPPED, *declined, rows("live", None, code="too_blurred"))
    audit = padlab.audit(table, declined="no_face", **LIMIT)
    words = {"declined": ["no_face"], "declined_by_default": ["too_dark"]}
    assert (audit.verdict, audit.to_dict()["declared_words"]) == ("met", words)
    first = PdfReader(audit.save_pdf(tmp_path / "signed.pdf")).pages[0].extract_text()
    assert "own codes for poor quality: too_dark." in " ".join(first.split())


@pytest.mark.parametrize(
    ("limit", "verdict"), [(0.05, "not_met"), (0.15, "not_met"), (0.3, "not_shown")]
)
def test_the_figure_of_a_requirement_does_not_depend_on_its_limit(limit, verdict):
    light = rows("print", *["0.9"] * 2, *["0.1"] * 10, *[None] * 4, tone="light")
    table = people(light, STOPPED.with_columns(tone=pl.lit("dark")))
    audit = padlab.audit(table, threshold=0.5, by="tone", require={"apcer": limit}, rule="observed")
    found = [(r.rate.errors, r.rate.total, r.unanswered) for r in audit.requirements]
    assert (found, audit.verdict) == ([(6, 96, 4), (6, 16, 4)], verdict)


def test_a_vendors_transactions_can_be_declared_beside_labels():
    table = tries(300, 3, 24, session=pl.format("S{}", "subject"), path=pl.row_index())
    audit = with_answers(
        table["path", "score", "session"], labels=table["path", "label", "subject"]
    )
    assert failures(audit) == [("attack_type=print", "transaction", 24, 300, "not_met")]


def test_merging_instruments_hides_none():
    kind = pl.when(pl.col("subject") < 10).then(pl.lit("a")).otherwise(pl.lit("b"))
    table = tries(300, 1, 4, instrument=kind)
    audit = padlab.audit(table, by=["instrument"], merge="instrument=a,b", **LIMIT)
    assert (audit.verdict, audit.declared_words) == ("not_met", {"merged": ["instrument=a,b"]})


def test_a_status_that_only_one_of_the_compared_tables_has_can_be_declared():
    failing = people(STOPPED, rows("print", "0", status="TIMEOUT"))
    tables = {"a": failing.drop("status"), "b": failing}
    candidates = [padlab.Candidate(name, own, threshold=0.5) for name, own in tables.items()]
    audits = padlab.compare(candidates, require="apcer=0.05", failure_code="status=TIMEOUT").audits
    assert [own.overall.apnrr.errors for own in audits.values()] == [0, 1]


@pytest.mark.parametrize("column", ["log", "error_message"])
def test_a_message_that_differs_in_every_row_is_declared_with_a_star(column):
    failed = rows("print", *["0"] * 200).with_columns(
        pl.format("lost {}", pl.row_index()).alias(column)
    )
    table = people(LIVE, STOPPED, failed)
    assert question(table).answers == [("failure_code", f"{column}=*")]
    assert with_answers(table).overall.apnrr.errors == 200


@pytest.mark.parametrize("word", ["skipped", "manual review", "failure", "failed"])
def test_a_decision_word_that_is_not_plain_is_asked_about(word):
    table = people(rows("mask", *["rejected"] * 2, *[word] * 58)).rename({"score": "decision"})
    options = {"threshold": None, "require": "apcer=0", "rule": "observed"}
    assert word in str(question(table, **options))
    assert with_answers(table, **options).verdict == "not_shown"
    meanings = {"decision_values": {word: "attack", "rejected": "attack"}}
    assert padlab.audit(table, **options, **meanings).verdict == "met"


def test_failure_beside_success_is_asked_about_without_limits_too():
    table = people(rows("print", *["success"] * 2, *["failure"] * 58)).rename({"score": "decision"})
    options = {"threshold": None, "require": None, "decision_values": {"success": "bona_fide"}}
    assert "'failure'" in str(question(table, **options))
    options["decision_values"]["failure"] = "attack"
    assert str(padlab.audit(table, **options).overall.apcer_pooled) == "3.33% (2/60)"


def test_a_header_with_several_meanings_is_confirmed():
    table = people(rows("print", *["fail"] * 80)).rename({"score": "Result"})
    assert question(table, threshold=None).answers == [("columns", ("decision", "Result"))]
    assert with_answers(table, threshold=None).verdict == "met"


def test_a_declined_word_does_not_stop_an_attack_that_the_product_accepted():
    accepted = rows("print", *["pass"] * 20, status="blurred")
    table = people(rows("print", *["fail"] * 80), accepted).rename({"score": "decision"})
    assert padlab.audit(table, require="apcer=0.05", declined="blurred").verdict != "met"


def test_auto_declares_traits_but_nothing_that_could_name_transactions():
    tone = pl.when(pl.col("subject") % 2 == 0).then(pl.lit("dark")).otherwise(pl.lit("light"))
    table = tries(90, 4, 0, tone=tone, visit=(pl.col("number") > 2).cast(int), n=pl.col("number"))
    asked = dict(value for _, value in question(table, by=["auto"]).answers)
    assert asked == {"transaction": "visit", "attempt": "n"}
    assert padlab.audit(table.drop("visit", "n"), by=["auto"], **LIMIT).verdict == "met"


def test_an_apcer_limit_holds_for_videos_that_end_early():
    short = tries(20, 1, 20, video=pl.format("v{}", "subject"))
    long = tries(130, 12, 0, video=pl.format("w{}", "subject")).with_columns(pl.col("subject") + 20)
    expected = [("attack_type=print", "video", 20, 150, "not_met")]
    table = pl.concat([short, long])
    assert failures(padlab.audit(table, **LIMIT)) == expected
    frames = table.rename({"video": "path"}).with_columns(frame=pl.row_index())
    assert failures(padlab.audit(frames, **LIMIT)) == expected
    assert failures(with_answers(frames.drop("path"))) == expected


def test_a_held_frame_counts_for_each_moment_that_it_is_shown():
    frames = rows("print", "0.1", "0.9", "0.1", video="v").with_columns(
        moments=pl.Series([3, 9, 3])
    )
    assert padlab.audit(frames, threshold=0.5).videos.overall.apcer_pooled.errors == 1


def test_an_apcer_limit_holds_for_rows_too_and_an_honest_retry_is_no_failure():
    frames = tries(100, 3, 100, video="subject")
    assert failures(padlab.audit(frames, **LIMIT))[0][1:] == ("capture", 100, 300, "not_met")
    retried = tries(100, 2, 100, transaction="subject").with_columns(label=pl.lit("live"))
    assert padlab.audit(retried, threshold=0.5, require="bpcer=0.05").verdict == "met"


def test_an_attack_with_no_transaction_beside_others_is_refused():
    table = tries(100, 3, 0, transaction=pl.when(pl.col("number") == 1).then("subject"))
    with raises("bad_transaction", "an empty transaction"):
        padlab.audit(table, **LIMIT)


@pytest.mark.parametrize(("column", "by"), [("instrument", []), ("device", ["device"])])
@pytest.mark.parametrize(("accepted", "verdict"), [(26, "not_met"), (9, "not_shown"), (7, "met")])
def test_no_part_may_be_over_a_limit_that_is_met(column, by, accepted, verdict):
    kind = pl.when(pl.col("number") == 8).then(pl.lit("glossy")).otherwise(pl.lit("matte"))
    audit = padlab.audit(tries(150, 8, accepted, **{column: kind}), by=by, **LIMIT)
    over = [(f"attack_type=print, {column}=glossy", "capture", accepted, 150, verdict)]
    assert (audit.verdict, failures(audit)) == (verdict, over * (verdict != "met"))
    assert audit.instruments == ({} if by else {"print": 2})


def test_a_found_slice_may_not_be_over_a_limit():
    covered = rows("live", *["0.1"] * 18, *["0.9"] * 27, headwear="yes")
    table = people(covered, rows("live", *["0.9"] * 855, headwear="no"))
    audit = padlab.audit(table, threshold=0.5, by=["auto"], require="bpcer=0.05")
    assert failures(audit) == [("headwear=yes", "capture", 18, 45, "not_met")]


@pytest.mark.parametrize(("by", "live_errors"), [(["auto"], 18), (["auto", "headwear"], 40)])
def test_a_slice_of_live_captures_hides_no_attacks_of_the_same_name(by, live_errors):
    table = people(
        rows("live", *["0.1"] * live_errors, *["0.9"] * 27, headwear="yes"),
        rows("live", *["0.9"] * 855, headwear="no"),
        rows("print", *["0.9"] * 15, *["0.1"] * 30, headwear="yes"),
        rows("print", *["0.1"] * 855, headwear="no"),
    )
    found = failures(padlab.audit(table, by=by, **LIMIT))
    assert found == [("attack_type=print, headwear=yes", "capture", 15, 45, "not_met")]


def test_a_group_is_not_judged_for_a_class_that_it_lacks():
    table = people(
        LIVE.with_columns(device=pl.lit("phone")), STOPPED.with_columns(device=pl.lit("rig"))
    )
    limits = ["apcer=0.05", "bpcer=0.05"]
    assert padlab.audit(table, threshold=0.5, by=["device"], require=limits).verdict == "met"


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("filler", [None, "0"])
def test_a_failed_call_and_its_resend_are_one_capture(joined, filler):
    table = people(LIVE, STOPPED).with_columns(status=pl.lit("OK"))
    failed = table[-30:].with_columns(score=pl.lit(filler, pl.String), status=pl.lit("TIMEOUT"))
    sent, labels = pl.concat([failed, table]), table["path", "label", "subject"]
    audit = with_answers(sent, labels=labels if joined else None)
    assert (audit.verdict, str(audit.overall.apnrr)) == ("met", "0% (0/80)")
    assert audit.left_out["resent"] == 30


def test_a_limit_for_one_type_replaces_the_general_one():
    table = people(STOPPED, rows("attack", *["0.9"] * 16, *["0.1"] * 184, attack_type="Paper mask"))

    def verdict(*limits):
        return padlab.audit(table, threshold=0.5, require=["apcer=0.05", *limits]).verdict

    assert verdict() == "not_shown"
    assert verdict("apcer.paper_mask=15%") == "met"
    assert verdict("apcer.paper_mask=0.02") == "not_met"
    assert verdict("apcer.paper_mask=15%", "apcer.wig=0.5") == "not_shown"


@pytest.mark.parametrize(("label", "metric"), [("print", "apnrr"), ("live", "bpnrr")])
def test_non_responses_can_be_limited(label, metric):
    table = people(LIVE, STOPPED, rows(label, *[None] * 20, code="too_dark"))

    def verdict(limit):
        return padlab.audit(table, threshold=0.5, require={metric: limit}).verdict

    assert [verdict(limit) for limit in (0.1, 0.2, 0.3)] == ["not_met", "not_shown", "met"]


def test_a_level_of_folders_needs_a_role_too():
    paths = [f"{site}/print/{number}.jpg" for number in range(80) for site in "ab"]
    table = pl.DataFrame({"path": paths, "score": 0.1, "subject": range(160)})
    assert question(table).answers == [("by", "folder_1")]
    for declared in ({"ignore_columns": "folder_1"}, {"columns": {"instrument": "folder_1"}}):
        assert padlab.audit(table, **declared, **LIMIT).verdict == "met"


def test_the_signed_page_lists_the_declarations_and_the_appendix_the_times(tmp_path):
    table = people(LIVE, STOPPED, rows("print", None, status="BLURRY"))
    table = table.with_columns(operator=pl.lit("a"), seconds=pl.row_index() / 100)
    details = tmp_path / "details.toml"
    details.write_text('product = "Door reader"')
    audit = padlab.audit(table, declined="BLURRY", ignore_columns="operator", **LIMIT)
    pages = PdfReader(audit.save_pdf(tmp_path / "signed.pdf", details=details)).pages
    first, *rest = (" ".join(page.extract_text().split()) for page in pages)
    assert "Ignored columns: operator. Reasons that stop an attack: BLURRY." in first
    assert "Processing times" in " ".join(rest) and file_digest(details) in " ".join(rest)
    assert audit.seconds["attack"]["median"] == pytest.approx(1.2)


def word(rng):
    return "".join(rng.choice(list("bcdfgjkqvwxz"), 6))


def hidden_breach(rng):
    """A test in which a sixth of the attackers, or of one kind, get in or go unanswered."""
    flaw = rng.choice(["retries", "counted retries", "frames", "kind", "gaps", "filler", "words"])
    each, name = int(rng.integers(5, 9)), word(rng)
    table, is_in = tries(240, each, 40, n=pl.col("number")), pl.col("score") > 0.5
    ident = pl.format("s{}", "subject") if rng.random() < 0.5 else pl.col("subject") % 7
    status = rng.choice(["status", "error", "reason", "code", name])
    if flaw == "retries":
        table = table.with_columns(ident.alias(rng.choice([name, "transaction"])))
    elif flaw == "counted retries":
        table = table.with_columns(pl.col("n").alias(rng.choice([name, "attempt"])))
    elif flaw == "frames":
        table = table.filter(is_in | (pl.col("subject") >= 40))
        table = table.with_columns(pl.format("v{}", "subject").alias(rng.choice([name, "video"])))
    elif flaw == "kind":
        kinds = pl.when(n=each).then(pl.lit(word(rng))).otherwise(pl.lit(word(rng)))
        table = table.with_columns(kinds.alias(rng.choice([name, "instrument"])))
    else:
        failed, why = pl.col("subject") < 40, pl.lit(rng.choice([word(rng), "HTTP 503", "E17"]))
        if flaw == "words":
            table = table.with_columns(decision=pl.when(failed).then(why).otherwise(pl.lit("fail")))
            return table.drop("n", "score"), {"threshold": None}
        score = pl.when(failed).then(None if flaw == "gaps" else 0.0).otherwise("score")
        fine = pl.lit(rng.choice([None, "OK", word(rng)]), pl.String)
        table = table.with_columns(
            pl.when(failed).then(why).otherwise(fine).alias(status), score=score
        )
    return table.drop("n"), {}


def with_harmless_columns(table, rng):
    extras = {
        word(rng): pl.format("r{}", pl.row_index()),
        word(rng): pl.lit("v2"),
        word(rng): pl.Series(rng.choice(list("abc"), table.height)),
        word(rng): pl.Series(rng.normal(80, 9, table.height)),
        word(rng): pl.format("2026-03-{}", 10 + pl.col("subject") // 30),
    }
    kept = {name: own for name, own in extras.items() if rng.random() < 0.5}
    return table.with_columns(**kept).sample(fraction=1, shuffle=True, seed=int(rng.integers(99)))


@pytest.mark.parametrize("seed", range(70))
def test_a_hidden_breach_is_never_met_even_with_the_suggested_answers(seed):
    rng = np.random.default_rng(seed)
    table, options = hidden_breach(rng)
    options["by"] = ["auto"] * (seed % 3 == 0)
    assert with_answers(with_harmless_columns(table, rng), **options).verdict != "met"


@pytest.mark.parametrize("seed", range(15))
def test_a_sound_table_is_met_after_one_round_of_questions(seed):
    rng = np.random.default_rng(seed)
    table = tries(200, 1 + seed % 3, 0, status=pl.lit(rng.choice(["OK", word(rng)])))
    plain, extended = (with_answers(own) for own in (table, with_harmless_columns(table, rng)))
    assert plain.verdict == extended.verdict == "met"
    assert plain.overall.to_dict() == extended.overall.to_dict()
