"""The first table of a study, from score tables whose right values are known."""

import json
import shutil
import statistics
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import read_rows, succeed
from scipy.stats import mannwhitneyu
from study_folders import SPEC, captures, counted, facts, write_cells

from padlab.studies.reports.figures import figures_of
from padlab.studies.write_report import write_report

FIXED, TUNED = "HTER, threshold from dev", "HTER, threshold from test"


def site(name, rejected, accepted):
    return [counted(name, None, rejected, 100), counted(name, "print", accepted, 100)]


def report(out, scores, column="group"):
    """`scores` maps a held-out value, a model and a seed to its test rows, or to None."""
    splits = {f"without-{v}": facts(held_out=(f"{column}={v}",)) for v, _, _ in scores}
    write_cells(out, {(f"without-{v}", *key): rows for (v, *key), rows in scores.items()}, splits)
    return write_report(out)


def summary(out, name="summary"):
    return {(row["Figure"], row["Model"]): row for row in read_rows(out / f"tables/{name}.csv")}


def test_cells_spread_over_seeds_and_the_mean_over_held_out_values(tmp_path):
    scores = {
        ("a", "m", 0): site("a", 10, 10),
        ("a", "m", 1): site("a", 20, 20),
        ("b", "m", 0): site("b", 60, 0),
        ("b", "m", 1): site("b", 60, 20),
    }
    written = report(tmp_path, scores)
    row = summary(tmp_path)[FIXED, "m"]
    assert list(row.values())[2:] == ["15.00 ± 7.07", "35.00 ± 7.07", "25.00 ± 14.14"]
    assert list(row)[2:] == ["a", "b", "Mean"]
    assert written.page.sections[0].blocks[0] is written.headline
    assert "25.0% on average over 2 splits" in written.page.findings[0]
    assert "worst on b, at 35.0%" in written.page.findings[0]
    stored = json.loads((tmp_path / "study.json").read_text())["figures"]
    assert [one["hter"] for one in stored] == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert len(list(tmp_path.glob("tables/*.csv"))) == 6


def test_a_threshold_from_the_test_set_hides_a_shift_that_a_user_would_meet(tmp_path):
    shifted = [captures("a", None, [0.4] * 10), captures("a", "print", [0.2] * 10)]
    report(tmp_path, {("a", "m", 0): shifted})
    found = {figure: row["a"] for (figure, _), row in summary(tmp_path).items()}
    assert found == {FIXED: "50.00", TUNED: "0.00", "AUC": "100.00", "TPR at FPR 1%": "100.00"}


def test_a_value_of_one_class_shows_its_rate_and_stays_out_of_the_mean(tmp_path):
    scores = {
        ("a", "m", 0): site("a", 10, 10),
        ("b", "m", 0): site("b", 30, 30),
        ("portraits", "m", 0): [counted("portraits", None, 90, 100)],
        # The splitter tests attacks beside the bona fide of values that were trained on.
        ("masks", "m", 0): [counted("masks", "mask", 80, 100), counted("a", None, 0, 100)],
    }
    (finding,) = report(tmp_path, scores).page.findings
    rows = summary(tmp_path)
    assert list(rows[FIXED, "m"].values())[4:] == ["BPCER 90.00", "APCER 80.00", "20.00 ± 14.14"]
    assert list(rows["AUC", "m"].values())[4:] == ["–", "–", "80.00 ± 14.14"]
    assert "BPCER 90.00% on portraits" in finding


def test_a_held_out_attack_type_is_set_against_the_bona_fide(tmp_path):
    rows = [counted("x", None, 10, 100), counted("x", "mask", 50, 100), counted("x", "print", 0, 9)]
    report(tmp_path, {("mask", "m", 0): rows}, "attack_type")
    assert summary(tmp_path)[FIXED, "m"]["mask"] == "30.00"


def test_a_model_that_lacks_a_split_gets_no_mean(tmp_path):
    scores = {(v, m, seed): site(v, 10, 10) for v in "ab" for m in "mn" for seed in (0, 1)}
    scores |= dict.fromkeys([("b", "m", 0), ("b", "m", 1), ("b", "n", 1)])
    findings = report(tmp_path, scores).page.findings
    rows = summary(tmp_path)
    assert list(rows[FIXED, "m"].values())[3:] == ["unfinished", "–"]
    assert rows[FIXED, "n"]["b"] == "10.00 (1 of 2 seeds)"
    assert [finding[0] for finding in findings] == ["n"]


def test_splits_of_different_kinds_are_not_averaged(tmp_path):
    splits = {"usual": facts(), **{v: facts(held_out=(f"Group={v.upper()}",)) for v in "ab"}}
    errors = {"usual": 0, "a": 10, "b": 30}
    write_cells(tmp_path, {(s, "m", 0): site(s, n, n) for s, n in errors.items()}, splits)
    write_report(tmp_path)
    row = summary(tmp_path)[FIXED, "m"]
    assert (row["usual"], row["Mean, held-out group"]) == ("0.00", "20.00 ± 14.14")


def test_a_design_of_format_1_gives_the_same_table(tmp_path):
    rows = [counted("a or b", "mask", 80, 100), counted("c", None, 0, 100)]
    write_cells(tmp_path, {("without-a-or-b-12", "m", 0): rows}, {"without-a-or-b-12": facts()})
    design = json.loads((tmp_path / "plan.json").read_text()) | {"format": 1}
    (split,) = design["splits"].values()
    del split["held_out"], split["fold_of"]
    split["seen_groups"] = ["c"]
    (tmp_path / "plan.json").write_text(json.dumps(design))
    write_report(tmp_path)
    assert summary(tmp_path)[FIXED, "m"]["a or b"] == "APCER 80.00"


def test_a_released_study_folder_is_reported_again(tmp_path):
    """The fixture holds those of the folder's files that a report reads."""
    out = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/study", tmp_path / "s")
    succeed("study", "--report-only", "--out", out)
    row = summary(out)["AUC", "lbp"]
    assert (row["a"], row["b"], row["Mean"]) == ("100.00", "100.00", "100.00 ± 0.00")


def videos(rng, count=150, frames=4):
    is_attack = np.arange(2 * count) >= count
    logits = rng.normal(1 - 2 * is_attack, 1)[:, None] + rng.normal(0, 1, (2 * count, frames))
    scores = 1 / (1 + np.exp(-logits))
    table = pl.DataFrame(
        {
            "label": np.repeat(np.where(is_attack, "attack", "bona_fide"), frames),
            "attack_type": np.repeat(np.where(is_attack, "print", ""), frames),
            "video": np.repeat(np.arange(2 * count), frames).astype(str),
            "score": scores.ravel(),
        }
    )
    return table, scores[:count], scores[count:]


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_of_videos_match_a_plain_count(seed):
    table, live, fake = videos(np.random.default_rng(seed))
    found = figures_of(SPEC, table)
    accepted = [[statistics.median_low(v) >= 0.5 for v in side] for side in (live, fake)]
    assert found.hter == pytest.approx((1 - np.mean(accepted[0]) + np.mean(accepted[1])) / 2)
    live, fake = live.mean(axis=1), fake.mean(axis=1)
    rates = [((fake >= cut).mean(), (live < cut).mean()) for cut in (*live, *fake)]
    closest = min(rates, key=lambda pair: abs(pair[0] - pair[1]))
    assert found.hter_at_test_eer == pytest.approx(sum(closest) / 2)
    assert found.auc == pytest.approx(mannwhitneyu(live, fake).statistic / 150**2)
    assert found.tpr_at_fpr == pytest.approx(max(1 - frr for fpr, frr in rates if fpr <= 0.01))


@pytest.mark.parametrize("in_videos", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_declining_captures_improves_no_figure(seed, in_videos):
    rng = np.random.default_rng(seed)
    table = videos(rng, 40)[0].drop([] if in_videos else "video")
    before = figures_of(SPEC, table)
    is_attack = pl.col("label") == "attack"
    wrong, some = (pl.col("score") >= 0.5) == is_attack, pl.Series(rng.random(len(table)) < 0.2)
    for declined in (wrong, wrong & is_attack, wrong & ~is_attack, some, is_attack, pl.lit(True)):
        after = figures_of(
            SPEC,
            table.with_columns(
                pl.when(~declined).then("score"),
                decision=pl.when(declined).then(pl.lit("no_decision")),
            ),
        )
        for error in ("hter", "apcer", "apcer_worst_type", "bpcer", "acer", "hter_at_test_eer"):
            assert getattr(after, error) >= getattr(before, error)
        assert after.auc <= before.auc and after.tpr_at_fpr <= before.tpr_at_fpr
    assert (after.hter, after.auc, after.no_decision) == (1, 0, 1)
