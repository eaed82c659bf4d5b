"""Requirements on an audit or a comparison."""

import json

import polars as pl
import pytest
from helpers import padlab as command
from helpers import raises, refusal
from score_frames import counted, saved, stacked

import padlab

BOTH = ["apcer=0.05", "bpcer=0.10"]
OPTIONS = ("--threshold", "0.5", "--require", BOTH[0], "--require", BOTH[1])


def live(errors=0, total=100, tone="dark", **options):
    return counted("bona_fide", errors, total, per_subject=1, tone=tone, **options)


def attacks(errors=0, total=100, kind="print", **options):
    return counted("attack", errors, total, per_subject=1, attack_type=kind, **options)


def named(*frames):
    return stacked(*frames).with_columns(path=pl.format("{}.png", pl.int_range(pl.len())))


GOOD = named(live(), live(tone="light"), attacks(), attacks(kind="mask"))


def judged(table, **options):
    options = {"threshold": 0.5, "by": ["tone"], "require": BOTH} | options
    found = padlab.audit(table, **options).to_dict()["requirements"]
    return {r["scope"]: r["reason"] or r["verdict"] for r in found}


@pytest.mark.parametrize(
    ("table", "status", "words"),
    [
        (GOOD, 0, "Yes: met."),
        (stacked(GOOD, attacks(20, 50, "wig")), 3, "Wig attacks got in 40.0% of the time"),
        (stacked(GOOD, live(0, 10, "olive")), 4, "tone “olive”, test about 26 more people"),
    ],
)
def test_the_exit_status_is_the_verdict(tmp_path, table, status, words):
    arguments = ("audit", saved(table, tmp_path / "s.csv"), "--by", "tone", *OPTIONS)
    outcome = command(*arguments, "--out", tmp_path / "out")
    assert (outcome.code, outcome.err) == (status, "")
    assert outcome.out.startswith("How good is it?")
    assert words in " ".join(outcome.out.split())
    printed = command(*arguments, "--json")
    assert printed.code == status
    assert json.loads(printed.out) == json.loads((tmp_path / "out" / "audit.json").read_text())


def test_every_type_and_group_must_hold_though_the_pooled_rates_do():
    table = stacked(live(0, 2000), live(15, 40, "light"), attacks(0, 2000), attacks(9, 30, "mask"))
    assert judged(table) == {
        "attack_type=mask": "not_met",
        "attack_type=print": "met",
        "overall": "met",
        "tone=dark": "met",
        "tone=light": "not_met",
    }


def test_non_responses_count_against_bpcer_and_many_frames_are_not_many_people():
    assert judged(stacked(live(silent=40), attacks()))["overall"] == "not_met"
    frames = counted("bona_fide", 0, 3000, per_subject=300, tone="dark")
    assert judged(stacked(frames, attacks()))["overall"] == "few_subjects"


def test_what_was_not_tested_is_never_met():
    assert judged(live(), require="apcer=0.05") == {"overall": "no_captures"}
    assert set(judged(attacks(tone="dark"), require="bpcer=0.1").values()) == {"no_captures"}
    silent = stacked(GOOD, attacks(0, 0, "wig", silent=100))
    assert judged(silent)["attack_type=wig"] == "attacks_left_out"
    declined = silent.with_columns(code=pl.when(attack_type="wig").then(pl.lit("no_face")))
    assert judged(declined)["attack_type=wig"] == "no_answers"
    assert judged(GOOD.with_columns(tone=pl.lit("N/A")))["tone=unknown"] == "no_captures"


def test_optimistic_figures_can_fail_but_never_pass():
    on_test = {"threshold": None}
    assert set(judged(GOOD, **on_test).values()) == {"threshold_from_test"}
    assert set(judged(GOOD, dev=GOOD, **on_test).values()) == {"threshold_from_test"}
    assert set(judged(GOOD.with_columns(split=pl.lit("dev"))).values()) == {"no_test"}
    same_people = GOOD.with_columns(path="dev" + pl.col("path"))
    assert set(judged(GOOD, dev=same_people, **on_test).values()) == {"seen_subjects"}
    others = same_people.with_columns(subject="dev" + pl.col("subject"))
    assert set(judged(GOOD, dev=others, **on_test).values()) == {"met"}
    assert set(judged(GOOD, dev=stacked(others, GOOD[0]), **on_test).values()) == {
        "threshold_from_test"
    }
    mixed = padlab.audit(GOOD, threshold=0.5, by="tone", require=BOTH).with_people_warning("Mixed.")
    assert {j.reason for j in mixed.requirements} == {"people_not_apart"}
    assert mixed.warnings[0].code == "other"
    assert judged(stacked(live(40), attacks(40)), **on_test)["overall"] == "not_met"


def test_no_verdict_rests_on_rows_that_name_no_subject():
    assert set(judged(GOOD.drop("subject")).values()) == {"no_subjects"}
    assert set(judged(GOOD.drop("subject"), one_person_per="row").values()) == {"met"}
    unnamed = attacks(90).drop("subject")
    assert judged(stacked(GOOD, unnamed))["attack_type=print"] == "no_subjects"
    assert judged(stacked(live(), attacks(40), unnamed))["attack_type=print"] == "not_met"
    diluted = stacked(live(), attacks(40), attacks(0, 900).drop("subject"))
    assert judged(diluted)["attack_type=print"] == "no_subjects"


def test_leaving_out_the_attacks_that_got_in_meets_nothing():
    table = named(live(), attacks(30, 130))
    kept = table.filter((pl.col("label") == "bona_fide") | (pl.col("score") < 0.5))
    found = judged(kept["path", "score"], labels=table.drop("score"), key="path")
    assert found["attack_type=print"] == "attacks_left_out"
    reason = pl.when(pl.col("score").is_null()).then(pl.lit("no face found"))
    declined = stacked(live(), attacks(silent=30)).with_columns(reason=reason)
    assert judged(declined, declined="no face found")["attack_type=print"] == "met"


def test_a_comparison_judges_each_detector(tmp_path):
    lax = GOOD.with_columns(score=pl.when(attack_type="mask").then(0.9).otherwise("score"))
    paths = saved(GOOD, tmp_path / "good.csv"), saved(lax, tmp_path / "lax.csv")
    outcome = command("compare", *paths, *OPTIONS, "--by", "tone", "--json")
    figures = json.loads(outcome.out)
    assert (outcome.code, figures["verdict"]) == (3, "not_met")
    assert [d["verdict"] for d in figures["detectors"].values()] == ["met", "not_met"]
    failed = [r for r in figures["requirements"] if r["verdict"] != "met"]
    assert [(r["detector"], r["scope"]) for r in failed] == [("lax", "attack_type=mask")]
    assert "The worst type is mask" in " ".join(command("compare", *paths).out.split())


def test_a_malformed_requirement_is_a_mistake(tmp_path):
    assert "'apcer=0.05'" in refusal(
        "audit", tmp_path / "absent.csv", "--require", "acer=0.1", code="bad_option"
    )
    with raises("bad_option") as raised:
        padlab.audit(GOOD, require="apcer=5")
    assert str(raised.value).startswith("require ")
    assert padlab.audit(GOOD, threshold=0.5).verdict is None
