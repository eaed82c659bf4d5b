import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from clips import decision_of_clip
from helpers import raises, refusal, succeed
from hypothesis import given, settings
from hypothesis import strategies as st
from score_frames import as_json, counted, counts, leaves, random_scores, saved, stacked

import padlab
from padlab.runtime.results import Result
from padlab.support.errors import CaptureError

TEST, DEV = random_scores(0), random_scores(1, prefix="d")


def audit(scores, **options):
    return padlab.audit(scores, **options).to_dict()


def figures(scores, **options):
    found = audit(scores, by=["tone"], **options)
    for own in found["groups"]["tone"]["what_if"].values():
        del own["threshold"]
    return leaves([found["overall"], found["groups"], found["dev"]])


def warned(found, code, fact=""):
    coded = zip(found["warning_codes"], found["warnings"], strict=True)
    return any(own == code and fact in warning for own, warning in coded)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 9]), st.booleans())
def test_row_order_changes_nothing_even_with_ties(seed, decimals, has_subjects):
    table = random_scores(seed, 10).with_columns(pl.col("score").round(decimals))
    table = table if has_subjects else table.drop("subject")
    shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
    assert figures(shuffled, dev=DEV.reverse()) == pytest.approx(figures(table, dev=DEV))


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from(["eer", "apcer=0.1", "bpcer=0.1"]))
def test_monotone_rescaling_changes_nothing(seed, point):
    table = random_scores(seed, 10).with_columns(pl.col("score").round(1))
    expected = figures(table, operating_point=point)
    stretched = table.with_columns(pl.col("score").exp() * 1e6)
    turned = table.with_columns(-(pl.col("score") ** 3))
    assert figures(stretched, operating_point=point) == pytest.approx(expected)
    assert figures(turned, operating_point=point, higher_is="attack") == pytest.approx(expected)


@pytest.mark.parametrize("higher_is", ["bona_fide", "attack"])
def test_a_score_on_the_threshold_is_accepted(higher_is):
    table = pl.DataFrame({"label": ["live", "spoof"], "score": [0.3, 0.3]})
    found = audit(table, threshold=0.3, higher_is=higher_is)
    assert found["threshold"] == 0.3
    assert counts(found["overall"]["bpcer"]) == (0, 1)
    assert counts(found["overall"]["apcer_pooled"]) == (1, 1)


def test_each_rate_has_its_own_counts():
    table = stacked(
        counted("bona_fide", 3, 20, silent=5),
        counted("attack", 1, 50, attack_type="print"),
        counted("attack", 4, 10, silent=2, attack_type="Mask"),
    )
    found = audit(table, threshold=0.5)["overall"]
    assert {k: counts(r) for k, r in found["apcer"].items()} == {"Mask": (4, 10), "print": (1, 50)}
    names = ("apcer_pooled", "apnrr", "bpcer", "bpnrr", "bona_fide_not_accepted")
    assert [counts(found[n]) for n in names] == [(5, 60), (2, 62), (3, 20), (5, 25), (8, 25)]
    shares = [found[name] for name in ("apcer_max", "acer", "acer_pooled", "accuracy")]
    assert shares == pytest.approx([0.4, (0.4 + 0.15) / 2, (5 / 60 + 0.15) / 2, 72 / 80])


def test_a_tables_own_split_is_used_and_training_rows_never_test():
    train = random_scores(2, prefix="t")
    parts = {"Train": train, "val": DEV, "test": TEST, "unused": train}
    table = stacked(*(part.with_columns(split=pl.lit(name)) for name, part in parts.items()))
    assert figures(table) == pytest.approx(figures(TEST, dev=DEV))
    assert figures(table, dev=table) == pytest.approx(figures(TEST, dev=DEV))
    assert audit(table)["left_out"]["other_splits"] == 3 * TEST.height
    assert audit(table.filter(split="val"))["on_dev"]
    with raises("no_rows", "'split'"):
        audit(table.filter(split="Train"))


def test_fitted_rows_are_left_out_and_counted():
    marks = pl.Series("fitted", ["train"] * 13 + ["dev"] * 7 + [None] * (TEST.height - 20))
    test, dev = TEST.with_columns(marks), DEV.with_columns(marks)
    assert figures(test, dev=dev) == pytest.approx(figures(TEST[20:], dev=DEV[13:]))
    found = audit(test, dev=dev)
    assert (found["left_out"]["fitted"], found["left_out"]["dev_fitted"]) == (20, 13)
    on_dev = audit(dev, on_dev=True)
    assert on_dev["overall"] == found["dev"]
    assert warned(on_dev, "no_test_set")
    assert warned(
        audit(test.with_columns(subject=pl.lit("x")), dev=dev), "trained_on_test", "trained on: 1."
    )
    with raises("leak", "'fitted'"):
        audit(test[:20], dev=dev)


def test_a_clean_audit_has_no_warning_and_each_fault_has_its_own():
    assert audit(TEST, dev=DEV)["warnings"] == []
    assert warned(audit(TEST), "threshold_from_test")
    assert warned(audit(TEST, dev=TEST), "threshold_from_test")
    assert warned(audit(TEST, dev=stacked(DEV, TEST[:4])), "dev_overlaps_test", ": 1.")
    assert warned(audit(TEST, dev=stacked(DEV, TEST[:4])), "dev_overlaps_test", ": 4.")
    assert warned(audit(TEST.drop("subject"), dev=DEV), "unnamed_subjects", "over captures")
    assert warned(
        audit(TEST.rename({"subject": "video"}), dev=DEV), "unnamed_subjects", "over videos"
    )
    assert warned(audit(TEST.with_columns(synthetic=pl.lit("yes")), dev=DEV), "synthetic")
    assert warned(
        audit(TEST, dev=DEV, operating_point="bpcer=0.001"), "small_dev_set", "1,000 bona fide"
    )


def test_upside_down_scores_are_named_and_not_flipped():
    found = audit(TEST.with_columns(-pl.col("score")), threshold=0)
    assert found["overall"]["auc"] == pytest.approx(1 - audit(TEST)["overall"]["auc"])
    assert found["warning_codes"][0] == "upside_down"
    assert warned(found, "upside_down", "--higher-is attack")


def test_without_a_threshold_the_curves_figures_come_first(tmp_path):
    said = succeed("audit", saved(TEST, tmp_path / "s.csv"), "--tables").out
    assert said.startswith("Warning [threshold_from_test]: ")
    assert said.index("\nEER") < said.index("\nBPCER")


def test_bona_fide_alone_give_bpcer():
    live = counted("bona_fide", 2, 10)
    found = audit(live, threshold=0.5)["overall"]
    assert counts(found["bpcer"]) == (2, 10)
    assert [found[name] for name in ("eer", "auc", "acer", "apcer_max")] == [None] * 4
    decided = live.with_columns(decision=pl.Series(["attack"] * 3 + ["bona_fide"] * 7))
    assert counts(audit(decided)["overall"]["bpcer"]) == (3, 10)
    with raises("too_few_captures", "Give threshold"):
        audit(live)


def test_a_missing_class_is_explained_if_its_rows_were_left_out():
    live = counted("bona_fide", 2, 10).with_columns(fitted=pl.lit("dev"))
    rows = pl.concat([live, counted("attack", 2, 10)], how="diagonal")
    with raises("too_few_captures", "fitted on them: 10"):
        audit(rows)


@pytest.mark.parametrize(
    ("column", "yes", "no", "higher_is"),
    [
        ("decision", "Pass", "FAIL", "bona_fide"),
        ("score", "accept", "reject", "attack"),
        ("score", 1, 0, "bona_fide"),
        ("score", 0, 1, "attack"),
    ],
)
def test_pass_or_fail_gives_rates_and_no_curves(column, yes, no, higher_is):
    labels = ["live"] * 4 + ["spoof"] * 5
    table = pl.DataFrame({"label": labels, column: [yes, yes, no, None, yes, yes, no, no, no]})
    found = audit(table, higher_is=higher_is)
    rates = [counts(found["overall"][name]) for name in ("bpcer", "bpnrr", "apcer_pooled")]
    assert rates == [(1, 3), (1, 4), (2, 5)]
    assert (found["threshold"], found["overall"]["eer"]) == (None, None)


def test_a_video_can_be_the_mean_of_its_answered_frames():
    videos = {"a": [0.1, 0.2, 0.95], "b": [0.7, None], "c": [None, None], "d": [0.7] * 3}
    rows = [("live", name, score) for name, scores in videos.items() for score in scores]
    rows += [("spoof", "a", 0.9), ("spoof", None, 0.1), ("spoof", None, 0.2)]
    table = pl.DataFrame(rows, ["label", "video", "score"], orient="row")
    found = audit(table, threshold=0.7, video_score="mean")
    per_video = found["per_video"]["overall"]
    assert counts(found["overall"]["bpcer"]) == (2, 7)
    assert [counts(per_video[n]) for n in ("bpcer", "bpnrr", "apcer_pooled")] == [
        (1, 3),
        (1, 4),
        (1, 3),
    ]


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from([None, 0.1, 0.5, 0.6]), min_size=1), min_size=1))
def test_a_video_is_judged_as_a_detector_judges_a_clip(videos):
    def frame(score):
        return (
            Result.declined(CaptureError("no face", "no_face", "Try again."), 0.5)
            if score is None
            else Result.decided(score, 0.5)
        )

    clips = [decision_of_clip(map(frame, v)) for v in videos]
    rows = [("live", str(number), score) for number, v in enumerate(videos) for score in v]
    schema = {"label": pl.String, "video": pl.String, "score": pl.Float64}
    found = audit(pl.DataFrame(rows, schema, orient="row"), threshold=0.5)["per_video"]["overall"]
    assert found["bpcer"]["errors"] == clips.count("attack")
    assert found["bpnrr"]["errors"] == clips.count("no_decision")


def test_group_thresholds_give_the_detectors_real_decisions():
    drawn = pl.when(pl.col("subject") == "s1").then(pl.lit("dark"))
    table = TEST.with_columns(processed_as=drawn)
    found = audit(table, threshold=1.0, group_thresholds={"Dark": -0.5}, group_column="tone")
    dark = ((TEST["tone"] == "dark") | (TEST["subject"] == "s1")).to_numpy()
    accepted = TEST["score"].to_numpy() >= np.where(dark, -0.5, 1.0)
    live = (TEST["label"] == "bona_fide").to_numpy()
    assert found["overall"]["bpcer"]["errors"] == (live & ~accepted).sum()
    assert found["overall"]["apcer_pooled"]["errors"] == (~live & accepted).sum()


def test_group_thresholds_on_the_command_line(tmp_path):
    table = TEST.with_columns(pl.col("tone").replace({"dark": ">=5"}))
    shared = ("audit", saved(table, tmp_path / "s.csv"), "--threshold", "1")
    given = (*shared, "--group-column", "Tone", "--group-threshold")
    found = as_json(*given, ">=5=-0.5")
    live = table.filter(label="bona_fide")
    rejected = live["score"].to_numpy() < np.where(live["tone"] == ">=5", -0.5, 1)
    assert (found["overall"]["bpcer"]["errors"], found["warnings"]) == (rejected.sum(), [])
    assert warned(as_json(*given, "dusky=0"), "unused_threshold", "dusky")
    assert "VALUE=T" in refusal(*given, "0.4", code="bad_option")
    assert "VALUE=T" in refusal(*given, "light=low", code="bad_option")
    refusal(*given, "light=0", "--group-threshold", "Light=1", code="conflicting_options")
    assert "--group-column" in refusal(
        *shared, "--group-threshold", "light=0", code="missing_option"
    )
    assert "--by" in refusal(*shared, "--group-column", "tone", code="unused_option")
    options = {"threshold": 1, "group_thresholds": {">=5": -0.5}, "group_column": "tone"}
    assert audit(table.rename({"tone": "processed_as"}), **options)["overall"] == found["overall"]


def test_a_filler_score_beside_no_decision_is_a_non_response():
    rows = [("live", "0", "No decision"), ("live", "0.1", "pass"), ("live", "0.2", None)]
    rows += [("spoof", "n/a", "no_decision"), ("spoof", "0.9", "fail")]
    table = pl.DataFrame(rows, ["label", "score", "decision"], orient="row")
    found = audit(table, threshold=0.5, higher_is="attack")["overall"]
    names = ("bona_fide_not_accepted", "bpcer", "apnrr")
    assert [counts(found[name]) for name in names] == [(1, 3), (0, 2), (1, 2)]


def test_labels_with_no_attack_types_keep_those_of_the_scores():
    scores = TEST.drop("label").with_columns(pl.col("attack_type").fill_null("none"))
    found = audit(scores, labels=TEST.select("path", "label"), threshold=0)
    del found["read_as"]
    assert found.items() <= audit(TEST, threshold=0).items()


def test_a_subject_in_both_sets_is_found_in_any_letter_case():
    dev = random_scores(1).with_columns(pl.col("subject").str.to_uppercase())
    assert warned(audit(TEST, dev=dev), "dev_overlaps_test", "test: 40.")


def test_bobs_csv_is_read(tmp_path):
    theirs = TEST.select(
        "attack_type",
        "score",
        claimed_id="subject",
        test_label="path",
        is_bonafide=pl.col("label").replace({"bona_fide": "True", "attack": "False"}),
    )
    found = as_json("audit", saved(theirs, tmp_path / "bob.csv"), "--threshold", "0")
    assert found.pop("read_as")["is_bonafide"] == "label"
    assert found.items() <= audit(TEST, threshold=0).items()


def test_other_column_names_and_numbered_labels(tmp_path):
    theirs = TEST.with_columns(pl.col("label") == "attack").cast({"label": pl.Int8})
    path = saved(theirs.rename({"label": "Class", "score": "liveness"}), tmp_path / "s.csv")
    arguments = ("audit", path, "--column", "label=class", "--column", "score=liveness")
    assert "--bona-fide-label" in refusal(*arguments, code="unknown_label")
    found = as_json(*arguments, "--bona-fide-label", "0")
    assert found.pop("read_as")["Class"] == "label"
    assert found.items() <= audit(TEST).items()


def test_a_vendors_scores_are_joined_to_a_manifest(tmp_path):
    manifest = saved(TEST.drop("score")[3:], tmp_path / "manifest.csv")
    vendor = TEST[:-5].select("score", file=pl.col("path").str.replace_all("/", "\\")).reverse()
    options = ("--labels", manifest, "--key", "path", "--column", "path=file", "--by", "tone")
    found = as_json("audit", saved(vendor, tmp_path / "vendor.csv"), *options)
    whole = stacked(TEST[3:-5], TEST[-5:].drop("score"))
    assert found["groups"] == audit(whole, by=["tone"])["groups"]
    assert (found["left_out"]["unlabelled"], found["left_out"]["unscored"]) == (3, 5)
    repeated = saved(stacked(vendor[:2], vendor), tmp_path / "repeated.csv")
    assert "repeated.csv, row 4: path" in refusal("audit", repeated, *options, code="repeated_row")
    strangers = saved(vendor.with_columns(pl.col("file") + "x"), tmp_path / "x.csv")
    refusal("audit", strangers, *options, code="unmatched_rows")


@pytest.mark.parametrize(
    ("text", "options", "code", "fact"),
    [
        ("label,score\nlive,0.1\nspoof,high\n", (), "bad_value", "row 3: score 'high'"),
        ("label,score\nlive,0.1\nspoof,inf\n", (), "bad_value", "row 3: score 'inf'"),
        ("label,decision\nlive,pass\nspoof,maybe\n", (), "undeclared", "'maybe', first in row 3"),
        ("label,decision\nlive,pass\n", ("--threshold", "1"), "no_scores", "--threshold"),
        ("label,value\nlive,1\n", (), "missing_column", "'score'"),
        ("path,score\na,1\n", (), "missing_column", "--labels"),
        ("label,score\n", (), "no_rows", "s.csv"),
        ("label,score\nlive,\nspoof,\n", (), "too_few_captures", "bona fide"),
        ("label,score\nlive,2\nspoof,1\n", ("--by", "tone"), "missing_column", "label, score"),
        ("label,score\nlive,2\nspoof,1\n", ("--margin", "5"), "bad_option", "--margin"),
        ("label,score\nlive,2\nspoof,1\n", ("--threshold", "nan"), "bad_option", "nan"),
        (
            "label,score\nlive,2\nspoof,1\n",
            ("--threshold", "1", "--dev", "d"),
            "conflicting_options",
            "--dev",
        ),
    ],
)
def test_mistakes_are_named(tmp_path, text, options, code, fact):
    (tmp_path / "s.csv").write_text(text)
    assert fact in refusal("audit", tmp_path / "s.csv", *options, code=code)


def test_json_needs_no_heavy_library(tmp_path):
    script = (
        "import atexit, sys; from padlab.cli.app import main\n"
        "heavy = {'torch', 'matplotlib', 'scipy.stats', 'sklearn', 'onnxruntime', 'cv2'}\n"
        "atexit.register(lambda: print(heavy & set(sys.modules), file=sys.stderr)); main()"
    )
    arguments = ["audit", saved(TEST, tmp_path / "s.csv"), "--by", "tone", "--json"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "set()\n")
