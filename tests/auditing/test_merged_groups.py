"""Merged values, each group against all the rest, and the rows that dev and test share."""

import polars as pl
import pytest
from helpers import refusal, succeed
from score_frames import counted, random_scores, saved, stacked
from statsmodels.stats.multitest import multipletests

import padlab

AGES = stacked(
    *(
        counted(label, errors, 60, per_subject=1, age=age)
        for label in ("bona_fide", "attack")
        for age, errors in {"20s": 3, "40s": 4, "60s": 13, "70s": 16, "unknown": 50}.items()
    )
)


def by_age(table, **options):
    return padlab.audit(table, threshold=0.5, by=["age"], **options).to_dict()["groups"]["age"]


def test_merging_equals_editing_the_table():
    edited = AGES.with_columns(pl.col("age").replace(["60s", "70s"], "60s or 70s"))
    assert by_age(AGES, merge="Age=60S, 70s") == by_age(edited)


def test_merging_reaches_dev_crossings_and_videos():
    def tables(change):
        for seed in (0, 1):
            table = random_scores(seed, prefix="ab"[seed])
            site = (pl.col("subject").rank("dense") % 3).cast(str)
            yield table.with_columns(site=change(site), video=pl.col("path").str.head(-6))

    test, dev = tables(lambda site: site)
    merged = padlab.audit(test, dev=dev, by=["site+sex"], merge=["site=0,2"])
    test, dev = tables(lambda site: site.replace(["0", "2"], "0 or 2"))
    assert merged == padlab.audit(test, dev=dev, by=["site+sex"])
    assert len(merged.groups["site+sex"].what_if) == 4


@pytest.mark.parametrize(
    ("options", "code", "fact"),
    [
        ("--by age --merge age=60s", "bad_option", "'age=60s'"),
        ("--by age --merge age=60s,90s", "unknown_name", "90s"),
        ("--by age --merge age=60s,70s --merge age=40s,60s", "conflicting_options", "'60s'"),
        ("--merge age=60s,70s", "unused_option", "--by"),
    ],
)
def test_a_merge_that_makes_no_sense_is_refused(tmp_path, options, code, fact):
    assert fact in refusal("audit", saved(AGES, tmp_path / "s.csv"), *options.split(), code=code)


def test_the_rest_is_the_other_known_groups_and_the_adjustment_covers_it():
    found = by_age(AGES)
    two = pl.when(pl.col("age").is_in(["70s", "unknown"])).then("age").otherwise(pl.lit("rest"))
    pairs = by_age(AGES.with_columns(age=two))
    assert pairs["against_rest"] == []
    rest = {c["metric"]: c for c in found["against_rest"] if c["a"] == "70s"}
    for pair in pairs["comparisons"]:
        assert rest[pair["metric"]]["rate_b"] == pytest.approx(20 / 180)
        assert rest[pair["metric"]]["p"] == pytest.approx(pair["p"])
    tests = [c for c in found["comparisons"] + found["against_rest"] if c["metric"].endswith("er")]
    assert len(tests) == 2 * (6 + 4)
    expected = multipletests([c["p"] for c in tests], method="holm")[1]
    assert [c["p_adjusted"] for c in tests] == pytest.approx(expected)


@pytest.mark.parametrize("count", [2, 60])
def test_the_rows_that_dev_and_test_share_are_listed(tmp_path, count):
    test = random_scores()
    dev = saved(stacked(test[:count], random_scores(1, prefix="d")), tmp_path / "dev.csv")
    shared = padlab.audit(test, dev=dev).to_dict()["shared_rows"]
    assert [(r["capture"], r["dev_row"]) for r in shared] == [
        (path, line) for line, path in enumerate(test["path"][:count], start=2)
    ]
    succeed("audit", saved(test, tmp_path / "test.csv"), "--dev", dev, "--out", tmp_path / "out")
    listed = "2 and 3" if count == 2 else "2, 3, 4, 5, 6, 7, 8, 9, 10, 11 and 50 others"
    said = f"test rows too: {count}. Their numbers in the dev table: {listed}."
    assert said in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
