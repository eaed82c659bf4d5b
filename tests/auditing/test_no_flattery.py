"""What a table leaves out, repeats or says of itself, on synthetic rows."""

import json
from pathlib import Path

import polars as pl
import pytest
from helpers import raises, refusal, succeed
from hypothesis import given, settings
from hypothesis import strategies as st
from score_frames import as_json, comparison, counted, counts, random_scores, saved, stacked

import padlab
from padlab.report.findings import audit_findings

TEST, DEV = random_scores(0), random_scores(1, prefix="d")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, header, rows):
    Path(name).write_text("\n".join([header, *rows]) + "\n")
    return name


def rates(figures, *names):
    return [counts(figures["overall"][name]) for name in names]


def vendor_files():
    """The vendor drops the first 30 people. Ours errs on the last 5."""
    people = range(100)
    rows = [f"{k[0]}{n}.png,{k},s{n},{'ab'[n >= 30]}" for n in people for k in ("live", "print")]
    write("labels.csv", "path,label,subject,batch", rows)
    write("vendor.csv", "path,score", [f"l{n}.png,90\np{n}.png,10" for n in people[30:]])
    write("ours.csv", "path,score", [f"l{n}.png,{90 - 50 * (n > 94)}\np{n}.png,10" for n in people])
    return "--labels", "labels.csv", "--threshold", "50"


def test_a_capture_with_no_score_is_a_non_response_unless_where_leaves_it_out():
    options = vendor_files()
    found = as_json("audit", "vendor.csv", *options)
    assert rates(found, "bona_fide_not_accepted", "apnrr") == [(30, 100), (30, 100)]
    part = as_json("audit", "vendor.csv", *options, "--where", "batch=b")
    assert rates(part, "bona_fide_not_accepted", "apnrr") == [(0, 70), (0, 70)]
    assert (part["left_out"]["unscored"], part["left_out"]["where"]) == (0, 60)
    assert (
        part
        == padlab.audit(
            "vendor.csv", labels="labels.csv", threshold=50, where={"batch": "b"}
        ).to_dict()
    )
    assert "--where" in refusal(
        "audit", "vendor.csv", *options, "--where", "score=90", code="missing_column"
    )


def test_a_comparison_charges_each_detector_for_what_it_left_out():
    def not_accepted(*more):
        found = as_json("compare", "ours.csv", "vendor.csv", *options, *more)["detectors"]
        return [rates(own, "bona_fide_not_accepted")[0] for own in found.values()]

    options = vendor_files()
    assert not_accepted() == [(5, 100), (30, 100)]
    assert not_accepted("--where", "batch=b") == [(5, 70), (0, 70)]


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_dropping_rows_is_the_same_as_leaving_their_scores_empty(seed):
    kept = TEST.sample(fraction=0.7, seed=seed)
    empty = TEST.with_columns(pl.when(pl.col("path").is_in(kept["path"].implode())).then("score"))
    expected = padlab.audit(empty, threshold=0).to_dict()["overall"]
    joined = padlab.audit(kept["path", "score"], labels=TEST.drop("score"), threshold=0)
    both = [padlab.Candidate(n, t, threshold=0) for n, t in (("part", kept), ("all", TEST))]
    for found in (joined, padlab.compare(both).audits["part"]):
        for name in ("bona_fide_not_accepted", "apnrr", "apcer_pooled"):
            assert found.to_dict()["overall"][name] == pytest.approx(expected[name])


def test_a_repeated_row_counts_once_and_two_that_differ_are_refused():
    rows = [f"l{n}.png,live,{0.1 if n < 5 else 0.9},s{n}" for n in range(20)]
    header = "path,label,score,subject"
    found = as_json("audit", write("s.csv", header, rows + rows[5:] * 4), "--threshold", "0.5")
    assert (rates(found, "bpcer"), found["left_out"]["repeated"]) == ([(5, 20)], 60)
    retried = write("s.csv", header, [*rows, "l0.png,live,0.8,s0"])
    assert "row 22: path 'l0.png'" in refusal(
        "audit", retried, "--threshold", "0.5", code="repeated_row"
    )
    both = write("s.csv", header, ["a/1.png,live,0.8,s", "a/1.png,spoof,0.8,s"])
    assert "'a/1.png'" in refusal("audit", both, code="conflicting_labels")


def test_captures_and_videos_that_only_share_a_name_stay_apart():
    named = counted("bona_fide", 1, 4, per_subject=1, path="1.png")
    assert padlab.audit(named, threshold=0.5).overall.bpcer.total == 4
    paths = pl.Series("path", [f"{who}/{n}.png" for who in ("ann", "bob") for n in range(3)])
    found = padlab.audit(counted("bona_fide", 3, 6, video="take1", path=paths), threshold=0.5)
    assert (found.videos.overall.bpcer.errors, found.videos.overall.bpcer.total) == (1, 2)
    assert found.overall.bpcer.unnamed_units == found.videos.overall.bpcer.unnamed_units == 2


def test_test_rows_in_dev_do_not_choose_the_threshold():
    clean, mixed = (padlab.audit(TEST, dev=dev) for dev in (DEV, stacked(DEV, TEST[:180])))
    assert (mixed.threshold, mixed.left_out["dev_tested"]) == (clean.threshold, 180)
    for table in (TEST, TEST.drop("path")):
        assert padlab.audit(table, dev=table.reverse()).threshold_source == "test"


@pytest.mark.parametrize(
    ("column", "fine", "failed"),
    [
        ("decision", "0.9,pass", "0,error"),
        ("decision", "0.9,pass", "0,FACE_NOT_FOUND"),
        ("status", "0.9,ok", "0,Timeout"),
        ("error", "0.9,no error", "0,could not read the file"),
        ("error_code", "0.9,0", "0,17"),
        ("note", "0.9,", "ERROR,"),
        ("note", "0.9,", "N/A,"),
    ],
)
def test_an_error_is_a_non_response(column, fine, failed):
    rejected = fine.replace("0.9", "0.1").replace("pass", "fail")
    rows = [f"print,{cells}" for cells in [fine] * 5 + [rejected] * 5 + [failed] * 40]
    found = as_json("audit", write("s.csv", f"label,score,{column}", rows), "--threshold", "0.5")
    assert rates(found, "apcer_pooled", "apnrr") == [(5, 10), (40, 50)]


def test_a_third_kind_of_decision_is_asked_about():
    rows = ["print,0.9,pass", "print,0.1,fail", "print,0,E42"]
    command = ("audit", write("s.csv", "label,score,decision", rows), "--threshold", "0.5")
    assert "'E42', first in row 4" in refusal(*command, code="undeclared")
    assert rates(as_json(*command, "--failure-code", "E42"), "apnrr") == [(1, 3)]


@pytest.mark.parametrize("code", [-1000, -1, 9999])
def test_a_number_that_looks_like_a_failure_code_is_asked_about(code):
    rows = [f"live,{score}" for score in [90, 85, 77, 60, 55, 40] + [code] * 4]
    rows += [f"fake,{score}" for score in [70, 52, 30, 20, 10, 5] + [code] * 4]
    command = ("audit", write("s.csv", "label,score", rows), "--threshold", "50")
    assert f"--failure-code {code}" in refusal(*command, code="undeclared")
    found = as_json(*command, "--failure-code", str(code))
    assert rates(found, "apcer_pooled", "bpcer", "apnrr", "bpnrr") == [
        *((2, 6), (1, 6), (4, 10), (4, 10))
    ]
    assert rates(as_json(*command, "--failure-code", "none"), "apnrr") == [(0, 10)]


def test_with_no_threshold_the_tables_own_decisions_count_and_the_curves_stay():
    rows = [f"live,{0.9 - n / 100},bona_fide,l" for n in range(20)]
    rows += [f"print,{0.6 - n / 100},{'bona_fide' if n < 11 else 'attack'},p" for n in range(20)]
    path = write("s.csv", "label,score,decision,video", rows)
    found = as_json("audit", path)
    assert (found["threshold_source"], rates(found, "apcer_pooled")) == ("decisions", [(11, 20)])
    assert (found["overall"]["eer"], rates(found["per_video"], "apcer_pooled")) == (0, [(1, 1)])
    assert rates(as_json("audit", path, "--operating-point", "eer"), "apcer_pooled") == [(0, 20)]
    for own in as_json("compare", path, path)["detectors"].values():
        assert rates(own, "apcer_pooled") == [(11, 20)]
    succeed("audit", path, "--out", "report")


def test_a_detector_with_group_thresholds_is_judged_by_them():
    def deployed(prefix):
        parts = [
            counted(label, 0, 10, processed_as=tone, per_subject=1).with_columns(
                pl.col("score") + shift,
                pl.col("subject") + prefix,
                path=pl.format(f"{prefix}/{tone}/{label}/{{}}", pl.int_range(10)),
                decision=pl.lit(label),
            )
            for tone, shift in (("dark", 0), ("light", 1))
            for label in ("bona_fide", "attack")
        ]
        return saved(stacked(*parts), f"{prefix}.csv")

    test, dev = deployed("test"), deployed("dev")
    found = [as_json("audit", test), as_json("audit", test, "--dev", dev)]
    found += as_json("compare", test, test, "--dev", dev, "--dev", "-")["detectors"].values()
    assert [rates(own, "misclassified") for own in found] == [[(0, 40)]] * 4
    shared = as_json("audit", test, "--threshold", "0.5")
    assert rates(shared, "misclassified") == [(10, 40)]
    assert "one_threshold" in shared["warning_codes"]


@pytest.mark.parametrize(
    "names",
    [
        {"subject": "subject_id", "attack_type": "PAI species", "split": "set", "path": "filename"},
        {"subject": "Participant", "attack_type": "spoof_type", "split": "partition"},
    ],
)
def test_the_usual_other_names_are_read(names):
    table = stacked(
        TEST.with_columns(split=pl.lit("test")), DEV.with_columns(split=pl.lit("train"))
    )
    found = padlab.audit(table.rename(names), threshold=0, by=["tone", names["attack_type"]])
    assert found == padlab.audit(table, threshold=0, by=["tone", "attack_type"])
    assert found.overall.misclassified.total == TEST.height


def test_another_name_is_not_guessed():
    assert "set" in padlab.audit(TEST.with_columns(set=pl.lit("A")), by=["set"]).groups
    with raises("ambiguous_column", "user, client"):
        padlab.audit(TEST.rename({"subject": "user", "sex": "client"}))


def test_two_people_give_no_verdict_however_many_frames():
    table = stacked(
        *(counted("bona_fide", n, 500, tone=t) for n, t in ((100, "dark"), (0, "light")))
    )
    command = ("audit", saved(table, "s.csv"), "--threshold", "0.5", "--by", "tone")
    found = as_json(*command)
    pair = comparison(found["groups"]["tone"], "bpcer")
    assert (pair["verdict"], pair["p"], pair["p_adjusted"]) == ("withheld", None, None)
    assert (rates(found, "bpcer"), found["overall"]["intervals_over"]) == (
        [(100, 1000)],
        "captures",
    )
    said = succeed(*command, "--out", "report", "--tables").out
    assert "95% interval over captures" in said
    assert "differ" not in said
    stated = as_json(*command, "--one-person-per", "row")
    assert comparison(stated["groups"]["tone"], "bpcer")["verdict"] == "differs"
    assert "'video'" in refusal(*command, "--one-person-per", "video", code="missing_column")
    paired = as_json("compare", "s.csv", "s.csv", "--threshold", "0.5", "--threshold", "0.95")
    assert {c["verdict"] for c in paired["comparisons"]} == {"withheld"}
    assert paired["mcnemar"][0]["p"] is None

    for column, more in (("subject_id", ()), ("video", ("--one-person-per", "video"))):
        saved(table.with_columns(pl.col("tone").alias(column)), "s.csv")
        assert comparison(as_json(*command, *more)["groups"]["tone"], "bpcer")["verdict"] == (
            "inconclusive"
        )
    assert "--one-person-per video" in refusal(
        *command, "--one-person-per", "row", code="bad_option"
    )


@pytest.mark.parametrize("row", ["bona_fide,mask", "bona_fide,silicone", "attack,live"])
def test_a_row_that_contradicts_itself_is_refused(row):
    rows = ["bona_fide,,0.9", "bona_fide,none,0.8", "attack,print,0.1", f"{row},0.9"]
    assert "row 5: attack_type" in refusal(
        "audit", write("s.csv", "label,attack_type,score", rows), code="conflicting_labels"
    )


def test_spellings_of_one_group_are_one_and_placeholders_are_unknown():
    regions = [
        "Côte d'Ivoire",
        "Côte d\u2019Ivoire",
        "East Asian",
        "east_asian",
        "East-Asian",
        "NA",
    ]
    regions += ["N/A", "-", "?", "-1", "1"]
    table = counted("bona_fide", 0, len(regions), region=pl.Series(regions))
    groups = padlab.audit(table, threshold=0.5, by=["region"]).groups["region"].values
    assert [own.bpcer.total for own in groups.values()] == [1, 1, 2, 3, 1, 3]
    assert list(groups)[-2:] == ["NA", "unknown"]


def test_the_findings_name_an_attack_type_that_dev_lacked():
    dev = DEV.filter(pl.col("attack_type").ne_missing("replay"))
    assert "Dev held no replay" in " ".join(
        audit_findings(padlab.audit(TEST, dev=dev, operating_point="apcer=0.05"))
    )
    assert "Dev held no" not in " ".join(audit_findings(padlab.audit(TEST, dev=DEV)))


def test_non_responses_are_given_for_each_attack_type():
    masks = counted("attack", 0, 1, silent=9, attack_type="mask")
    path = saved(stacked(masks, counted("attack", 0, 90, attack_type="print")), "s.csv")
    said = " ".join(
        succeed("audit", path, "--threshold", "0.5", "--out", "report", "--tables").out.split()
    )
    assert "APNRR, mask 90.0% (9/10)" in said
    assert "no decision on 9 of 100 attacks, including 9 of 10 mask attacks." in said
    by_type = json.loads(Path("report/audit.json").read_text())["overall"]["apnrr_by_type"]
    assert {kind: counts(rate) for kind, rate in by_type.items()} == {
        "mask": (9, 10),
        "print": (0, 90),
    }
