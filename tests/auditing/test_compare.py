import polars as pl
import pytest
from helpers import refusal, succeed
from score_frames import as_json, comparison, random_scores, saved, stacked

import padlab
from padlab.auditing.compare import Candidate, compare

GOOD, BIASED = random_scores(0, shift=0.8), random_scores(1, shift=2.5)
DEV = random_scores(2, prefix="d")


def test_each_detector_has_its_own_direction_and_threshold(tmp_path):
    def turned(table):
        return table.with_columns(-pl.col("score")).drop("tone").reverse()

    tables = {"old": BIASED, "new": turned(GOOD), "dev": turned(DEV)}
    old, new, dev = (saved(table, tmp_path / f"{name}.csv") for name, table in tables.items())
    found = as_json(
        *("compare", old, new, "--by", "tone", "--threshold", "-0.25", "--threshold", "-"),
        *("--dev", "-", "--dev", dev, "--higher-is", "bona_fide", "--higher-is", "attack"),
    )
    before = padlab.audit(BIASED, threshold=-0.25, by=["tone"]).to_dict()
    after = padlab.audit(GOOD, dev=DEV, by=["tone"]).to_dict()
    assert found["detectors"]["old"]["overall"] == before["overall"]
    assert found["detectors"]["new"]["overall"] == after["overall"]
    gaps = [audit["groups"]["tone"]["gaps"]["acer"] for audit in (before, after)]
    assert found["gap_reductions"]["tone"]["new"]["acer"] == pytest.approx(1 - gaps[1] / gaps[0])
    bpcers = [audit["overall"]["bpcer"]["rate"] for audit in (before, after)]
    assert comparison(found, "bpcer")["difference"] == pytest.approx(bpcers[0] - bpcers[1])
    assert comparison(found, "bpcer")["verdict"] == "differs"

    live = GOOD["label"] == "bona_fide"
    old_wrong = (BIASED["score"] >= -0.25) != live
    new_wrong = (GOOD["score"] >= after["threshold"]) != live
    (test,) = found["mcnemar"]
    assert test["only_a_wrong"] == (old_wrong & ~new_wrong).sum()
    assert test["only_b_wrong"] == (new_wrong & ~old_wrong).sum()


def test_abstaining_on_every_error_wins_nothing():
    right = (pl.col("score") >= 0) == (pl.col("label") == "bona_fide")
    shy = BIASED.with_columns(pl.when(right).then("score"))
    candidates = [Candidate("frank", BIASED, threshold=0), Candidate("shy", shy, threshold=0)]
    found = compare(candidates).to_dict()
    assert found["detectors"]["shy"]["overall"]["bpcer"]["errors"] == 0
    assert [c["difference"] for c in found["comparisons"]] == [0, 0, 0]
    assert found["mcnemar"][0]["p"] == 1


def test_no_sentence_or_row_hides_what_a_detector_left_unanswered(tmp_path):
    right = (pl.col("score") >= 0) == (pl.col("label") == "bona_fide")
    shy = saved(BIASED.with_columns(pl.when(right).then("score")), tmp_path / "shy.csv")
    frank = saved(BIASED, tmp_path / "frank.csv")
    options = ("--threshold", "0", "--by", "tone", "--tables")
    said = " ".join(succeed("compare", frank, shy, *options).out.split())
    assert "both decided on, frank let in 0%, and shy 0%" in said
    assert "APNRR 0% (0/240) 7.9% (19/240)" in said
    assert "improves them by declining hard captures" in said
    assert "Bona fide not accepted 46.7% (56/120) 46.7% (56/120)" in said
    lead = " ".join(succeed("audit", shy, "--tables").out.split("\n- ")[1].split())
    assert "The EER, the AUC and the shares of attacks let in leave out the captures" in lead


def test_only_captures_that_every_detector_may_be_tested_on_count():
    marks = pl.Series("fitted", ["train"] * 9 + [None] * (GOOD.height - 9))
    result = compare([GOOD[:-4], BIASED.with_columns(marks)])
    assert result.captures == GOOD.height - 9
    assert [audit.left_out["unmatched"] for audit in result.audits.values()] == [9, 0]
    assert [audit.overall.apnrr.errors for audit in result.audits.values()] == [4, 0]


def test_each_table_may_have_its_own_score_column(tmp_path):
    both = saved(
        GOOD.rename({"score": "old"}).with_columns(new=BIASED["score"]), tmp_path / "v.csv"
    )
    ours = saved(BIASED, tmp_path / "ours.csv")
    (expected,) = compare([GOOD, BIASED]).mcnemar
    for second, more in (
        (both, ("--column", "score=new")),
        (ours, ("--column", "score=-")),
        (ours, ()),
    ):
        (test,) = as_json("compare", both, second, "--column", "score=old", *more)["mcnemar"]
        assert (test["only_a_wrong"], test["only_b_wrong"]) == (
            expected.only_a_wrong,
            expected.only_b_wrong,
        )


def test_frames_of_one_file_are_matched_by_their_number():
    def as_frames(table):
        parts = pl.col("path").str.extract_groups(r"(?<path>.*)/(?<frame>\d+)")
        return table.with_columns(parts.struct.unnest())

    by_frame = compare([as_frames(GOOD), as_frames(BIASED).reverse()])
    assert by_frame.mcnemar == compare([GOOD, BIASED]).mcnemar


def test_tables_with_no_key_are_matched_by_position_and_it_is_said():
    result = compare([GOOD.drop("path"), BIASED.drop("path")])
    assert result.mcnemar == compare([GOOD, BIASED]).mcnemar
    assert result.warnings[0].code == result.to_dict()["warning_codes"][0] == "matched_by_position"


@pytest.mark.parametrize(
    ("second", "options", "code", "fact"),
    [
        (stacked(GOOD, BIASED[:1]), (), "repeated_row", "b.csv"),
        (
            GOOD.with_columns(pl.col("label", "attack_type").reverse()),
            (),
            "conflicting_labels",
            "row 2: label 'attack'",
        ),
        (DEV, (), "unmatched_rows", "first values of 'path'"),
        (GOOD.drop("path")[1:], (), "unmatched_rows", "--key"),
        (GOOD, ("--dev", "d.csv"), "bad_option", "2 score tables and 1 of --dev"),
        (GOOD, ("--column", "score=livenes"), "missing_column", "'livenes'"),
        (GOOD, ("--column", "score=x") * 3, "bad_option", "2 score tables and 3 of --column score"),
        (GOOD, ("--baseline", "c"), "unknown_name", "a, b"),
        (GOOD, ("--higher-is", "up"), "bad_option", "bona_fide or attack"),
        (GOOD, ("--name", "x", "--name", "x"), "repeated_name", "'x'"),
    ],
)
def test_mistakes_are_named(tmp_path, second, options, code, fact):
    paths = saved(GOOD, tmp_path / "a.csv"), saved(second, tmp_path / "b.csv")
    assert fact in refusal("compare", *paths, *options, code=code)


def test_a_fixed_threshold_is_not_credited_to_dev_when_another_detector_uses_an_operating_point():
    candidates = [Candidate("fixed", GOOD, DEV, threshold=0), Candidate("tuned", BIASED, DEV)]
    found = compare(candidates, operating_point="bpcer=0.1").to_dict()["detectors"]
    assert found["fixed"]["threshold_source"] == "given"
    assert found["fixed"]["operating_point"] is None
    assert found["tuned"]["threshold_source"] == "dev"
