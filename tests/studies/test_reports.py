"""The reports' figures and answers, from score tables whose right values are known."""

import json
import re

import numpy as np
import pytest
from helpers import read_rows, warned
from study_folders import captures, counted, facts, write_cells

from padlab.studies.folder import StudyFolder
from padlab.studies.papers.face.report import face_report
from padlab.studies.reports.results import Results
from padlab.studies.write_report import write_report
from padlab.support.advice import codes


def write_study(out, report, scores, *, seen, kinds=("print",), **design):
    """`scores` maps a model and a seed to its test rows. The group column is `group`."""
    trained_on = seen[0] if report == "finger-devices" else None
    splits = {"s": facts(trained_on=trained_on, seen_groups=seen, seen_attack_types=kinds)}
    cells = {("s", *key): rows for key, rows in scores.items()}
    return write_cells(out, cells, splits, report=report, **design)


def table(out, name):
    """Each row's cells, by its first."""
    return {next(iter(row.values())): row for row in read_rows(out / f"tables/{name}.csv")}


def figure(cell):
    return float(cell.partition("%")[0])


def test_the_face_papers_counts_give_its_tables(tmp_path):
    def paper(masks, african, east_asian, central_asian):
        return [
            counted(None, "3d_mask", masks, 9392),
            counted(None, "silicone_mask", 0, 1793),
            counted("AF", None, african, 6000),
            counted("EA", None, east_asian, 6000),
            counted("CA", None, central_asian, 30000),
        ]

    scores = {("deit-s", 0): paper(56, 44, 28, 868), ("resnet18", 0): paper(27, 23, 11, 3131)}
    study = {"seen": ("AF", "EA"), "kinds": ("3d_mask",), "data_set": "cefa"}
    write_report(write_study(tmp_path, "face-fairness", scores, **study))
    zero_shot = {r["Model"]: r for r in read_rows(tmp_path / "tables/table-5.csv")}
    assert [figure(zero_shot[m]["Accuracy"]) for m in ("deit-s", "resnet18")] == [97.27, 90.15]
    assert [figure(zero_shot[m]["ACER"]) for m in ("deit-s", "resnet18")] == [1.45, 5.22]
    deit = table(tmp_path, "table-3")
    assert [figure(deit["3d_mask"][rate]) for rate in ("APCER", "BPCER", "ACER")] == [0.6] * 3
    assert deit["3d_mask"]["Captures"] == "21,392"
    assert figure(deit["AF (shared attacks)"]["BPCER"]) == 0.73
    # Unlike the paper's row, the unseen attack is not charged with the unseen group's errors.
    assert figure(deit["silicone_mask (unseen)"]["BPCER"]) == 0.6
    gaps = read_rows(tmp_path / "tables/gap-reductions.csv")
    (headline,) = (r for r in gaps if (r["Groups"], r["Gap in"]) == ("seen", "ACER"))
    assert (headline["Gap"], headline["ResNet18's"]) == ("0.13", "0.10")


def test_the_zero_shot_set_is_what_was_held_out_and_no_other_unseen_group(tmp_path):
    rows = [
        counted(group, kind, errors, 100)
        for group, errors in (("held", 10), ("unlucky", 50))
        for kind in (None, "print")
    ]
    split = facts(seen_groups=("x",), seen_attack_types=("print",), held_out=("group=held",))
    write_cells(tmp_path, {("s", "resnet18", 0): rows}, {"s": split}, report="face-fairness")
    findings = " ".join(write_report(tmp_path).page.findings)
    overall = {row["Test rows"]: row for row in read_rows(tmp_path / "tables/table-1.csv")}
    assert [overall[rows]["ACER"][:6] for rows in ("zero-shot", "all")] == ["10.00%", "30.00%"]
    assert "Not answered" in findings and "no transformer" not in findings


def test_the_opening_names_a_model_that_trained_on_more_captures(tmp_path):
    scores = {("s", model, 0): rejecting(0, 0, 10) for model in ("lbp", "mine")}
    write_cells(tmp_path, scores, {"s": facts(fitted_on_dev=("lbp",))}, title="Does it help?")
    page = write_report(tmp_path).page
    assert "lbp used train and dev" in page.findings[-1]
    assert page.title == "Does it help? (d)"


def rejecting(first, second, subjects=400):
    """Ten frames a subject. Those who are rejected at all are rejected in every frame."""
    rows = []
    for group, share in (("x", first), ("y", second)):
        live = np.where(np.arange(10 * subjects) % subjects < share * subjects, 0.1, 0.9)
        rows += [
            captures(group, None, live, subjects),
            captures(group, "print", 0 * live, subjects),
        ]
    return rows


@pytest.mark.parametrize(
    ("resnet", "deit_by_seed", "expected"),
    [
        ((0, 0.2), [(0, 0)], ("deit-s: yes", "deit-s: no", "validated for deit-s")),
        ((0, 0), [(0, 0.2)], ("deit-s: no", "deit-s: yes (x and y", "for no transformer")),
        ((0.02, 0.03), [(0.02, 0.02)], ("deit-s: inconclusive",) * 2 + ("for no transformer",)),
        ((0, 0.2), [(0, 0), (0, 0.2)], ("seeds disagree",) * 2 + ("for no transformer",)),
        ((0, 0.2), [(0.4, 0.9)], ("deit-s: no", "accuracy is not high", "resnet18: yes")),
    ],
)
def test_the_questions_are_answered_from_the_figures(tmp_path, resnet, deit_by_seed, expected):
    scores = {}
    for seed, deit in enumerate(deit_by_seed):
        scores |= {("resnet18", seed): rejecting(*resnet), ("deit-s", seed): rejecting(*deit)}
    write_study(tmp_path, "face-fairness", scores, seen=("x", "y"))
    body = face_report(Results.read(StudyFolder(tmp_path)))
    for finding, words in zip(body.findings, expected, strict=True):
        assert words in finding
    blocks = [block for section in body.sections for block in section.blocks]
    assert not any("Published" in str(getattr(block, "header", "")) for block in blocks)


def test_no_question_is_answered_where_no_subject_is_named(tmp_path):
    models = {"resnet18": rejecting(0, 0.2, 100), "deit-s": rejecting(0, 0, 100)}
    scores = {(m, 0): [part.drop("subject") for part in rows] for m, rows in models.items()}
    write_study(tmp_path, "face-fairness", scores, seen=("x", "y"))
    findings = " ".join(write_report(tmp_path).page.findings)
    assert not re.search(r": (yes|no)\b", findings)
    assert "validated for no transformer" in findings


def test_the_spread_is_over_seeds_and_tables_show_the_first(tmp_path):
    scores = {("m", seed): rejecting(share, share, 10) for seed, share in enumerate((0.4, 0, 0.2))}
    write_report(write_study(tmp_path, "general", scores, seen=("x", "y")))
    assert table(tmp_path, "seeds")["m"]["Accuracy"].startswith("90.00% ± 10.00 (80.00% to 100%)")
    assert figure(table(tmp_path, "rates")["m"]["BPCER"]) == 40


def test_a_split_that_could_not_keep_people_apart_is_warned_of(tmp_path):
    splits = {
        "s": facts(people_warning="One person may be on both sides.", people_warning_code="leak")
    }
    write_cells(tmp_path, {("s", "m", 0): rejecting(0, 0, 10)}, splits)
    assert write_report(tmp_path).page.warnings[0] == "One person may be on both sides."
    summary = json.loads((tmp_path / "study.json").read_text())
    assert summary["warning_codes"][0] == "leak"


def test_a_cell_that_is_worse_than_chance_is_named(tmp_path):
    inverted = [counted("x", None, 90, 100), counted("x", "print", 90, 100)]
    scores = {("good", 0): [counted("x", None, 0, 100), counted("x", "print", 0, 100)]}
    write_study(tmp_path, "general", scores | {("bad", 0): inverted}, seen=("x",))
    warnings = write_report(tmp_path).page.warnings
    assert codes(warnings) == ["upside_down"] and warnings[0].endswith(" s/bad/v/seed-0.")


def test_the_finger_tables_keep_the_two_rates_and_the_two_thresholds_apart(tmp_path):
    steps = (np.arange(100) + 0.5) / 100
    live = np.linspace(0.8025, 0.9975, 40)
    rows = [
        captures("old", None, live),
        captures("old", "print", steps / 2),
        captures("<new>", None, [*live, *[None] * 10]),
        captures("<new>", "print", steps),
        captures("<new>", "screen", steps / 2),
    ]
    write_study(tmp_path, "finger-devices", {("m", 0): rows}, seen=("old",), threshold=0.82)
    write_report(tmp_path)
    within, across = table(tmp_path, "table-1")["m"], table(tmp_path, "table-2")["m"]
    assert (within["Device"], across["Trained on"], across["Tested on"]) == ("old", "old", "<new>")
    assert figure(within["At 5%, worst type"]) == 0
    # Five prints may pass, so the cut is just above 0.945; pooled, ten may, and it is above 0.895.
    assert figure(across["At 5%, worst type"]) == 100 * (live <= 0.945).mean() == 72.5
    assert figure(across["At 5%, pooled"]) == figure(across["At 10%, worst type"]) == 47.5
    assert figure(across["At 10%, pooled"]) == 0
    assert across["In the field: APCER, worst type"].startswith("18.00% (18/100)")
    assert across["In the field: bona fide not accepted"].startswith("28.00% (14/50)")
    assert "<new>" not in (tmp_path / "report.html").read_text()


def test_borrowed_bona_fide_are_used_and_flagged(tmp_path):
    rows = [
        counted("old", None, 3, 50),
        counted("old", "print", 0, 50),
        counted("new", "print", 1, 50),
    ]
    study = {"seen": ("old",), "borrowed": {"new": "old"}}
    page = write_report(write_study(tmp_path, "finger-devices", {("m", 0): rows}, **study)).page
    across = table(tmp_path, "table-2")["m"]
    assert across["Tested on"] == "new (confounded)"
    assert "(3/50)" in across["In the field: bona fide not accepted"]
    assert "bona fide of old" in warned(page.warnings, "confounded")
