import polars as pl
import pytest
from helpers import raises
from score_frames import comparison, counted, counts, random_scores, stacked

import padlab
from padlab.report.findings import audit_findings


def by_group(*frames, **options):
    table = stacked(*frames)
    people = None if "subject" in table.columns else "row"
    found = padlab.audit(table, threshold=0.5, by=["group"], one_person_per=people, **options)
    return found.to_dict()["groups"]["group"]


def test_a_different_mix_of_attacks_is_not_called_bias():
    found = by_group(
        counted("attack", 450, 900, attack_type="mask", group="a"),
        counted("attack", 1, 100, attack_type="print", group="a"),
        counted("attack", 50, 100, attack_type="mask", group="b"),
        counted("attack", 9, 900, attack_type="print", group="b"),
        counted("attack", 200, 200, attack_type="makeup", group="b"),
    )
    apcer = comparison(found, "apcer")
    assert (apcer["difference"], found["gaps"]["apcer"]) == pytest.approx((0, 0))
    assert (apcer["attack_types"], apcer["verdict"]) == (["mask", "print"], "inconclusive")


def test_groups_with_no_attack_type_in_common_are_not_compared():
    masks = counted("attack", 90, 100, attack_type="mask", group="a")
    found = by_group(masks, counted("attack", 0, 100, attack_type="print", group="b"))
    assert (found["comparisons"], found["gaps"]["apcer"], found["fdr"]) == ([], None, None)


@pytest.mark.parametrize(
    ("second", "verdict"), [((0, 300), "equivalent"), ((300, 0), "inconclusive")]
)
def test_attack_types_that_cancel_are_not_equivalent(second, verdict):
    parts = [
        counted("attack", errors, 5000, attack_type=kind, group=group)
        for group, both in {"a": (0, 300), "b": second}.items()
        for kind, errors in zip(("mask", "print"), both, strict=True)
    ]
    assert comparison(by_group(*parts), "apcer")["verdict"] == verdict


def test_the_same_errors_differ_over_many_subjects_and_not_over_few():
    def verdict(per_subject):
        a = counted("bona_fide", 120, 600, group="a", per_subject=per_subject)
        b = counted("bona_fide", 0, 600, group="b", per_subject=per_subject)
        return comparison(by_group(a, b), "bpcer")["verdict"]

    assert (verdict(2), verdict(60)) == ("differs", "inconclusive")


def test_abstaining_for_one_group_is_a_difference():
    a = counted("bona_fide", 0, 1000, silent=300, group="a")
    found = by_group(a, counted("bona_fide", 0, 1300, group="b"))
    verdicts = {c["metric"]: c["verdict"] for c in found["comparisons"]}
    assert verdicts == {
        "bpcer": "equivalent",
        "bona_fide_not_accepted": "differs",
        "bpnrr": "differs",
    }


def test_the_margin_decides_equivalence():
    parts = [counted("bona_fide", 10, 200, group=group) for group in "ab"]
    assert comparison(by_group(*parts), "bpcer")["verdict"] == "inconclusive"
    wide = comparison(by_group(*parts, margin=0.1), "bpcer")
    assert (wide["verdict"], wide["margin"]) == ("equivalent", 0.1)


def test_rows_with_no_value_are_unknown_and_in_no_comparison():
    errors = {"a": 1, " A": 1, "NA": 3, None: 9, "Unknown": 9}
    parts = [counted("bona_fide", n, 10, group=group) for group, n in errors.items()]
    found = by_group(*parts)
    rates = {name.lower(): counts(s["bpcer"]) for name, s in found["values"].items()}
    assert rates == {"a": (2, 20), "na": (3, 10), "unknown": (18, 20)}
    assert comparison(found, "bpcer")["b"] == "NA"
    assert found["gaps"]["bpcer"] == pytest.approx(0.2)


def test_each_group_of_a_crossing_is_audited_as_it_would_be_alone():
    table = random_scores()
    found = padlab.audit(table, threshold=0, by=["Tone + sex"]).to_dict()["groups"]["tone+sex"]
    assert list(found["values"]) == ["dark+f", "dark+m", "light+f", "light+m"]
    for (tone, sex), rows in table.group_by("tone", "sex"):
        alone = padlab.audit(rows, threshold=0).to_dict()["overall"]
        assert found["values"][f"{tone}+{sex}"] == alone


def test_what_if_thresholds_come_from_each_groups_dev_rows():
    test, dev = (
        random_scores(seed, prefix="ab"[seed], shift=1.5).with_columns(-pl.col("score"))
        for seed in (0, 1)
    )
    found = padlab.audit(test, dev=dev, by=["tone"], higher_is="attack").to_dict()["groups"]["tone"]
    for tone in ("dark", "light"):
        rows, own = test.filter(tone=tone), found["what_if"][tone]
        alone = padlab.audit(rows, dev=dev.filter(tone=tone), higher_is="attack").to_dict()
        assert (own["threshold"], own["bpcer"]) == (alone["threshold"], alone["overall"]["bpcer"])


def test_an_attribute_that_follows_another_is_named():
    site = pl.when(pl.col("tone") == "dark").then(pl.lit("north")).otherwise(pl.lit("south"))
    result = padlab.audit(random_scores().with_columns(site=site), threshold=0, by=["tone"])
    assert [tie.column for tie in result.groups["tone"].confounders] == ["site"]
    assert (
        "tone is confounded with site: where both are recorded, 100%" in audit_findings(result)[-1]
    )


def test_the_worst_finding_comes_first():
    findings = audit_findings(padlab.audit(random_scores(shift=3), threshold=0, by=["tone"]))
    assert findings[0].startswith("The share of live captures not accepted is")
    assert "with the tone “dark”" in findings[0]
    assert findings[0].endswith("too wide to be chance.")


@pytest.mark.parametrize("by", ["path", "subject+third"])
def test_too_many_groups_are_refused(by):
    table = random_scores().with_columns(third=pl.int_range(pl.len()) % 3)
    with raises("too_many_groups", "100"):
        padlab.audit(table, by=[by])
