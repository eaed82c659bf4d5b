"""What the opening says of a search: the cause, one finding for one gap, and the remedy."""

import polars as pl
import pytest
from openings import opening_of, text_of

import padlab
from padlab.auditing import search
from padlab.report.audit_page import audit_page
from padlab.report.opening import answers
from padlab.report.page import Command
from padlab.report.search_text import search_section

PERSON = pl.col("subject")


def audited(reason, site_fails=False, **options):
    """Everyone with a face covering fails. Most are at one site, which has other people too."""
    covered, at_site = PERSON < 30, PERSON.is_between(10, 49 if site_fails else 35)
    fails = covered | (at_site & site_fails) | (PERSON == 199)
    table = pl.DataFrame({"subject": range(200), "label": "live"}).with_columns(
        face_covering=pl.when(covered).then(pl.lit("yes")).otherwise(pl.lit("no")),
        site=pl.when(at_site).then(pl.lit("north")).otherwise(pl.lit("south")),
        score=pl.when(~fails).then(0.9).when(~covered | (reason is None)).then(0.1),
        code=pl.when(covered).then(pl.lit(reason, pl.String)),
    )
    return padlab.audit(table, threshold=0.5, by="auto", **options)


def lines(audit):
    return answers({"": audit})[1].lines


def test_the_detectors_reason_is_the_cause_and_the_site_is_the_same_finding():
    audit = audited("face_covered")
    (name, finding), (_, remedy), (_, command) = lines(audit)
    assert name == "Live captures with a face covering."
    assert "gave the reason “face_covered” for 30 of the errors" in finding
    assert "site" not in finding
    assert "Uncover your mouth and nose." in remedy
    assert isinstance(command, Command) and command.endswith("--skip-check face_covered")
    assert audit.search.slices[1].repeats is audit.search.slices[0]
    labels = audit_page(audit, "").opening[1].plot.axes[0].get_yticklabels()
    assert [own.get_text() for own in labels] == ["everyone", "face covering: yes"]


def test_a_merged_slice_is_still_judged():
    scopes = {own.scope for own in audited("face_covered", require="bpcer=0.3").requirements}
    assert {"face_covering=yes", "site=north"} <= scopes


def test_a_slice_that_also_fails_outside_the_other_is_a_finding_of_its_own():
    names = [lead for lead, _ in lines(audited(None, site_fails=True)) if lead.startswith("Live")]
    assert len(names) == 2


@pytest.mark.parametrize(
    ("reason", "ending"),
    [("no_face", "another way in."), ("E_OCCLUDED", "another way in."), (None, "--out NEW_RUN")],
)
def test_only_a_capture_check_can_be_turned_off(reason, ending):
    assert lines(audited(reason))[-1][1].endswith(ending)


def test_a_reason_that_may_name_a_person_is_not_quoted():
    few = pl.DataFrame({"subject": [0, 1, 2, 3] * 5 + list(range(4, 200)), "label": "live"})
    few = few.with_columns(
        glasses=pl.when(PERSON < 4).then(pl.lit("yes")).otherwise(pl.lit("no")),
        score=pl.when(PERSON >= 4).then(PERSON / 10),
        code=pl.when(PERSON < 4).then(pl.lit("ask Ann")),
    )
    audit = padlab.audit(few, threshold=0.5, by="auto")
    page = audit_page(audit, "")
    assert audit.search.slices[0].found
    assert "Ann" not in opening_of(page) + text_of(page.blocks)


def test_a_search_says_what_it_left_out(monkeypatch):
    whole = audited(None).search
    assert (whole.tried, whole.untried, whole.sampled) == (8, 0, False)
    assert "tried 8 slices. |" in text_of(search_section(whole).blocks)
    monkeypatch.setattr(search, "_MOST_PAIRS", 1)
    monkeypatch.setattr(search, "_MOST_SCANNED", 150)
    said = text_of(search_section(audited(None).search).blocks)
    assert "tried 5 slices, on a random sample of the captures. It left out the 3 rarest" in said
