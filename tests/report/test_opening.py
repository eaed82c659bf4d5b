"""The plain words that a report opens with, and the order of what follows."""

import re

import pytest
from score_frames import counted, random_scores, stacked

import padlab
from padlab.metrics.rates import Rate
from padlab.report.audit_page import audit_page
from padlab.report.opening import answers
from padlab.report.page import TextTable
from padlab.report.wording import attacks_in_words, change_text, group_in_words, in_hundred, rounded


def live(errors, total, tone):
    return counted("bona_fide", errors, total, per_subject=1, tone=tone)


def attacks(errors, total, kind):
    return counted("attack", errors, total, per_subject=1, attack_type=kind)


def audited(*frames):
    return padlab.audit(stacked(*frames), threshold=0.5, by=["tone"])


def said(*frames):
    return [answer.lines[0][1] for answer in answers({"": audited(*frames)})]


def test_the_three_answers():
    assert said(live(8, 50, "dark"), live(11, 50, "light"), attacks(10, 100, "print")) == [
        "It turns away 19 in 100 real people. It lets in 10 in 100 attacks.",
        "People with the tone “light” are turned away most often, at 11 of 50, though "
        "too few people were tested to be sure that the groups differ.",
        "Not judged, since no limits were set.",
    ]
    assert "too wide to be chance" in said(live(40, 99, "dark"), live(1, 99, "light"))[1]


def test_a_tie_is_a_tie():
    types = (attacks(2, 10, "mask"), attacks(4, 20, "print"), attacks(0, 20, "replay"))
    rates, groups, _ = said(live(1, 10, "a"), live(2, 20, "b"), *types)
    assert "The worst types, in a tie, are mask and print, at 2 of 10." in rates
    assert "a tie" in groups
    groups = said(live(1, 9, "a"), live(1, 9, "b"), live(0, 9, "c"))[1]
    assert "People with the tone “a” and people with the tone “b” are turned away most" in groups


@pytest.mark.parametrize(
    ("errors", "total", "words"),
    [
        (0, 40, "0 of 40"),
        (0, 400, "0 in 100"),
        (400, 400, "100 in 100"),
        (0, 1, "0 of 1"),
        (30, 240, "13 in 100"),
        (3, 1000, "3 in 1,000"),
        (1, 50_000, "2 in 100,000"),
        (999, 1000, "999 in 1,000"),
    ],
)
def test_plain_shares_never_hide_the_last_error(errors, total, words):
    assert in_hundred(Rate(errors, total)) == words


def test_a_threshold_is_rounded_but_never_to_a_whole_number_that_it_is_not():
    typed = (0.5885652899742126, 0.9999731, -3.2e-7, 50.0, 12345.678, 0.0)
    assert list(map(rounded, typed)) == ["0.5886", "0.99997", "-3.2e-07", "50", "12345.7", "0"]


def test_a_gap_between_a_few_people_is_called_inconclusive():
    audit = audited(live(3, 3, "a"), live(2, 5, "b"), attacks(28, 41, "makeup"))
    gap = "100% with the tone “a”, against 40.0% with the tone “b”. That is inconclusive."
    assert gap in audit_page(audit, "").findings[0]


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


def test_an_unproven_limit_says_what_was_measured_and_what_to_collect():
    table = stacked(live(0, 99, "dark"), live(0, 10, "olive"), attacks(0, 10, "laptop_video"))
    audit = padlab.audit(table, threshold=0.5, by="tone", require=["apcer=0.1", "bpcer=0.1"])
    _, (_, apcer), (_, bpcer), _ = answers({"": audit})[-1].lines
    assert apcer == (
        "Laptop video attacks got in 0% of the time (0 of 10), which is within the limit of 10%. "
        "That is not proven, because too few people were tested. To settle it, collect laptop "
        "video attacks on about 26 more people."
    )
    assert bpcer.endswith("collect live captures from about 26 more people with the tone “olive”.")


def test_a_gap_that_has_at_least_doubled_is_given_as_a_multiple():
    said = [change_text(reduction) for reduction in (0.25, -0.5, -1, -72)]
    assert said == ["25% less", "50% more", "2.0 times as wide", "73.0 times as wide"]
