"""The plain words that a report opens with, and the order of what follows."""

import re

import polars as pl
import pytest
from helpers import refusal, succeed
from openings import opening_of
from score_frames import counted, random_scores, saved, stacked

import padlab
from padlab.report.audit_page import audit_page
from padlab.report.better import comparison_answers
from padlab.report.opening import answers
from padlab.report.page import TextTable
from padlab.report.results import Audit
from padlab.report.wording import attacks_in_words, change_text, group_in_words, rounded


def live(errors, total, tone):
    return counted("bona_fide", errors, total, per_subject=1, tone=tone)


def attacks(errors, total, kind):
    return counted("attack", errors, total, per_subject=1, attack_type=kind)


def audited(*frames):
    return padlab.audit(stacked(*frames), threshold=0.5, by=["tone"])


def said(*frames):
    found = answers({"": audited(*frames)})
    return [" ".join(text for _, text in answer.lines) for answer in found]


def test_the_three_answers():
    silent = counted("bona_fide", 1, 37, silent=13, per_subject=1, tone="light")
    assert said(live(8, 50, "dark"), silent, attacks(10, 100, "print")) == [
        "It did not accept 22 of 100 live captures (22.0%; 95% interval 14.3% to 31.4%). It called "
        "9 of them attacks, and gave no decision on 13. It let in 10 of 100 attacks (10.0%; 95% "
        "interval 4.9% to 17.6%). The live captures come from 100 people.",
        "It did worst on live captures with the tone “light”: it did not accept 14 of 50. Too few "
        "people were tested to be sure that the groups differ.",
        "Not judged, since no limits were set.",
    ]
    assert "too wide to be chance" in said(live(40, 99, "dark"), live(1, 99, "light"))[1]


def test_a_tie_is_a_tie():
    types = (attacks(2, 10, "mask"), attacks(4, 20, "print"), attacks(0, 20, "replay"))
    rates, groups, _ = said(live(1, 10, "a"), live(2, 20, "b"), *types)
    assert "The worst types, in a tie, are mask at 2 of 10 and print at 4 of 20." in rates
    assert "a tie" in groups
    groups = said(live(2, 18, "a"), live(1, 9, "b"), live(0, 9, "c"))[1]
    assert "tone “a” and with the tone “b”: it did not accept 2 of 18 and 1 of 9." in groups


def test_a_threshold_is_rounded_but_never_to_a_whole_number_that_it_is_not():
    typed = (0.5885652899742126, 0.9999731, -3.2e-7, 50.0, 12345.678, 0.0)
    assert list(map(rounded, typed)) == ["0.5886", "0.99997", "-3.2e-07", "50", "12345.7", "0"]


def test_a_gap_between_a_few_people_is_called_inconclusive():
    audit = audited(live(3, 3, "a"), live(2, 5, "b"), attacks(28, 41, "makeup"))
    gap = "100% with the tone “a”, against 40.0% with the tone “b”. That is inconclusive."
    finding = audit_page(audit, "").findings[0]
    assert gap in finding
    assert "start with 14 more people" in finding and "To settle it" not in finding


def test_a_group_with_a_verdicts_name_does_not_stand_out_as_one(tmp_path):
    page = audited(live(3, 30, "not met"), live(2, 30, "met"), attacks(0, 41, "print")).save(
        tmp_path
    )
    assert not re.search('<td[^>]* class="(bad|good)"', page.read_text("utf-8"))


def test_terms_are_explained_first_and_a_table_keeps_one_precision():
    page = audit_page(padlab.audit(random_scores(subjects=90), threshold=0, by=["tone"]), "")
    tables = [block for block in page.blocks if isinstance(block, TextTable)]
    text = " ".join(page.sections[0].blocks)
    for term in ("APCER", "BPCER", "EER", "AUC", "ACER", "BPNRR"):
        assert re.search(rf"\b{term} (is |are )?the ", text)
    for table in tables:
        cells = " ".join(cell for row in table.rows for cell in row[1:])
        assert len({len(digits) for digits in re.findall(r"\.(\d+)%", cells)}) <= 1, table.name


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("skin_tone", "dark_brown", "with the skin tone “dark brown”"),
        ("device", "cam-b", "on the device “cam-b”"),
        ("face_covering", "yes", "with a face covering"),
        ("glasses", "no", "without glasses"),
        ("indoor", "yes", "marked “yes” for indoor"),
        ("age", "60 and over", "with an age of 60 and over"),
        ("face_width", "under 120", "with a face width under 120"),
        ("tone+sex", "dark+male", "with the tone “dark” and the sex “male”"),
        ("tone+glasses", "dark+no", "with the tone “dark” and without glasses"),
        ("skin_tone+sex", "unknown", "with no recorded skin tone and sex"),
        ("age+sex", "65++male", "with the age and sex “65++male”"),
    ],
)
def test_a_group_is_named_as_a_reader_would_say_it(column, value, words):
    assert group_in_words(column, value) == words


def test_an_attack_type_is_called_an_attack_once():
    names = map(attacks_in_words, ("laptop_video", "print_attack", "attack"))
    assert list(names) == ["laptop video attacks", "print attacks", "attacks"]


def verdict(*frames):
    limits = ["apcer=0.1", "bpcer=0.1"]
    audit = padlab.audit(stacked(*frames), threshold=0.5, by="tone", require=limits)
    return dict(answers({"": audit})[-1].lines)


def test_an_unproven_limit_says_what_was_measured_and_what_to_collect():
    lines = verdict(live(0, 99, "dark"), live(0, 10, "olive"), attacks(0, 10, "laptop_video"))
    assert lines["Attacks let in (APCER):"] == (
        "Laptop video attacks got in 0% of the time (0 of 10), which is within the limit of 10%. "
        "That is not proven, because too few people were tested."
    )
    assert lines["Next:"] == (
        "To settle the result for laptop video attacks, test about 26 more people. To settle the "
        "result for live captures with the tone “olive”, test about 26 more people."
    )


def test_the_next_step_is_about_the_worst_group():
    others = (live(1, 25, tone) for tone in "abcd")
    step = verdict(live(1, 15, "worst"), *others, attacks(0, 50, "print"))["Next:"]
    assert step.startswith("To settle the result for live captures with the tone “worst”")


def test_no_more_people_are_asked_for_after_a_failure_or_for_a_group_of_one():
    step = verdict(live(0, 9, "a"), attacks(30, 50, "print"))["Next:"]
    assert step == "Change the detector or its threshold, and then test it on new people."
    step = verdict(live(0, 99, "a"), live(0, 1, "b"), attacks(0, 50, "print"))["Next:"]
    assert (
        step == "All the live captures with the tone “b” are one person's, so use broader groups."
    )


def test_the_judged_rate_has_its_own_name_and_no_other_rate_stands_beside_its_verdict():
    frames = counted("bona_fide", 0, 150, per_subject=3).with_columns(
        video="subject", score=pl.when(pl.row_index() % 3 > 0).then("score")
    )
    page = audit_page(padlab.audit(frames, threshold=0.5, require="bpcer=0.1"), "")
    assert "BPCER" not in opening_of(page)
    assert "did not accept 50 of 150 live captures" in opening_of(page)
    assert "Counted in videos, it did not accept 0 of 50." in opening_of(page)
    assert "50/150" not in str(page.opening[0].rows)
    assert page.opening[0].rows[-1] == (
        "Live videos not accepted, at most 10%",
        "met\nlive videos overall: 0% (0/50), 0% to 7.1%",
    )


def test_the_terminal_has_the_answers_and_says_where_the_rest_is(tmp_path):
    command = ("audit", saved(random_scores(), tmp_path / "s.csv"), "--threshold", "0")
    brief, whole = succeed(*command).out, succeed(*command, "--tables").out
    answered, _, where = brief.partition("To print")
    assert re.findall(r"^\S.*", answered, re.MULTILINE) == [
        "How good is it?",
        "For whom is it worst?",
        "Is it good enough?",
    ]
    assert "--tables" in where and "--out" in where
    assert whole.startswith(answered) and "\nEER" in whole
    assert "--tables" in refusal(*command, "--tables", "--json", code="conflicting_options")


def test_the_title_names_the_detector(tmp_path, monkeypatch):
    monkeypatch.setattr(Audit, "save", lambda _, out, title, **__: title)
    scores = saved(live(0, 9, "a"), tmp_path / "scores-test.csv")
    (tmp_path / "details.toml").write_text('product = "Door reader"')

    def title(*options):
        said = succeed("audit", scores, "--threshold", "0.5", "--out", tmp_path / "out", *options)
        return said.out.rpartition("Report: Audit of ")[2].strip()

    assert title() == "the detector behind scores-test.csv"
    (tmp_path / "detector").mkdir()
    assert title() == f"the detector of the run {tmp_path.name}"
    assert title("--details", tmp_path / "details.toml") == "Door reader"
    assert title("--details", tmp_path / "details.toml", "--name", "Gate 2") == "Gate 2"


@pytest.mark.parametrize(
    ("ours", "theirs", "headline"),
    [
        ((0, 0), (30, 30), "a is better than b: it accepts more live captures and lets in fewer"),
        ((30, 0), (0, 30), "Neither is better at both: b accepts more live captures, but a lets"),
        ((1, 30), (2, 0), "b lets in fewer attacks than a. No other difference is proven."),
        ((1, 1), (2, 2), "This test does not show which of a and b is better."),
    ],
)
def test_a_comparison_first_says_which_is_better(ours, theirs, headline):
    def candidate(name, refused, let_in):
        table = stacked(live(refused, 60, "x"), attacks(let_in, 60, "print"))
        return padlab.Candidate(name, table.with_columns(path="subject"), threshold=0.5)

    first = comparison_answers(padlab.compare([candidate("a", *ours), candidate("b", *theirs)]))[0]
    assert first.question == "Which is better?"
    assert first.lines[0][0].startswith(headline)


def test_a_gap_that_has_at_least_doubled_is_given_as_a_multiple():
    said = [change_text(reduction) for reduction in (0.25, -0.5, -1, -72)]
    assert said == ["25% less", "50% more", "2.0 times as wide", "73.0 times as wide"]
