"""A file that others may read prints only values that many people share, in whatever column."""

import base64
import os
import random
import re

import polars as pl
import pytest
from helpers import read_rows, refusal, succeed, write_rows
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfReader

import padlab
from padlab.data.checks.shortcuts import find_shortcuts
from padlab.runtime.checking.checks import FOR_ANY_DETECTOR
from padlab.support.advice import fact_of
from padlab.tables.sharing import FEWEST_SHARERS, personal_values

SURNAME = "zorbel"
HEADERS = ("full_name", "email", "device", "camera", "site", "notes", "operator", "x7")
LBP = ("--model", "lbp", "--roi", "none", "--size", "32")


@pytest.fixture(autouse=True)
def usual_permissions():
    before = os.umask(0o022)
    yield
    os.umask(before)


def text_of(path):
    """Return all that a reader can find in a file, including the plots that a page embeds."""
    if path.suffix == ".pdf":
        return " ".join(page.extract_text() for page in PdfReader(path).pages).lower()
    content = path.read_bytes()
    embedded = map(base64.b64decode, re.findall(rb"base64,([\w+/=]+)", content))
    return b" ".join([content, *embedded]).decode(errors="replace").lower()


def is_shareable(path):
    return bool(path.stat().st_mode & 0o077)


def assert_names_nobody(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    assert [path for path in files if is_shareable(path) and SURNAME in text_of(path)] == []


def name_of(person, rng):
    forms = (f"Ann{person} {SURNAME}", f"{SURNAME}{person}@example.org", f"{SURNAME}-{person}'s")
    return rng.choice(forms)


def named_scores(seed):
    """Return scores with a name in several columns, and the column that names everyone.

    The names go with tone, with the errors and with the non-responses, which is when a report has
    a reason to quote them. The column `household` gives each name to up to four people.
    """
    rng = random.Random(seed)
    column, size = rng.choice(HEADERS), rng.randint(2, FEWEST_SHARERS - 1)
    names = [name_of(person, rng) for person in range(24)]
    rows = []
    for person, name in enumerate(names):
        household = person // size
        for number in range(12):
            live, wrong = number % 2 == 0, household == 0 or rng.random() < 0.03
            silent = number == 0 and person % 3 == 1
            rows.append(
                {
                    "path": f"{person}-{number}.jpg",
                    "subject": f"s{person}",
                    "label": "live" if live else "print",
                    "tone": ("dark", "light")[household % 2],
                    column: name,
                    "household": names[household].upper() if number == 3 else names[household],
                    "score": None if silent else rng.uniform(0.05, 0.45) + 0.5 * (live != wrong),
                    "reason": f"no face in the selfie of {name}" if silent else None,
                }
            )
    return pl.DataFrame(rows), column


def unchanged(scores, column):
    return scores


def without_subjects(scores, column):
    return scores.drop("subject")


def with_own_masks(scores, column):
    mask = pl.when(pl.col("label") == "print").then(pl.format("mask of {}", column))
    return scores.with_columns(attack_type=mask, label=pl.col("label").replace("print", "attack"))


AUDITS = {
    "by tone": (unchanged, "--by tone", True),
    "by tone, with no subjects": (without_subjects, "--by tone", True),
    "by names": (unchanged, "--by COLUMN", False),
    "by households": (unchanged, "--by tone+household", False),
    "by names, with no subjects": (without_subjects, "--by household", False),
    "a search": (unchanged, "--by auto", False),
    "one person": (unchanged, "--where COLUMN=NAME", False),
    "personal masks": (with_own_masks, "", False),
}


@pytest.mark.parametrize(("seed", "case"), list(enumerate(AUDITS)))
def test_an_audit_in_every_form(seed, case, tmp_path):
    change, options, stays_shareable = AUDITS[case]
    scores, column = named_scores(seed)
    change(scores, column).write_csv(tmp_path / "scores.csv")
    options = [
        word.replace("COLUMN", column).replace("NAME", scores[column][0])
        for word in options.split()
    ]
    out = tmp_path / "out"
    outputs = ("--out", out / "audit", "--pdf", out / "audit.pdf")
    told = succeed("audit", tmp_path / "scores.csv", "--threshold", 0.5, *options, *outputs)
    assert_names_nobody(out)
    reports = [out / "audit.pdf", out / "audit/report.html", out / "audit/tables/rates.tex"]
    assert [is_shareable(path) for path in reports] == [stays_shareable] * 3
    assert ("Only you can read this report" in told.err) != stays_shareable
    assert SURNAME in text_of(out / ("audit/audit.json" if stays_shareable else "audit.pdf"))


@pytest.mark.parametrize(("seed", "by"), [(20, "tone"), (21, "household")])
def test_a_comparison(seed, by, tmp_path):
    scores = named_scores(seed)[0]
    pair = [padlab.Candidate(f"at {own}", scores, threshold=own) for own in (0.4, 0.5)]
    comparison = padlab.compare(pair, by=[by])
    report = comparison.save(tmp_path / "comparison")
    comparison.save_pdf(tmp_path / "comparison.pdf")
    assert_names_nobody(tmp_path)
    assert is_shareable(report) == (by == "tone")


def test_a_column_of_names_is_no_confounder_and_no_slice():
    scores, column = named_scores(0)
    audit = padlab.audit(scores, threshold=0.5, by=["tone", "auto"])
    assert [own.column for own in audit.groups["tone"].confounders] == ["household"]
    assert column not in audit.search.attributes


def test_a_group_with_its_own_threshold():
    scores, column = named_scores(1)

    def personal(group_column, group):
        by_group = {"group_column": group_column, "group_thresholds": {group: 0.4}}
        return padlab.audit(scores, threshold=0.5, **by_group).personal_columns

    assert personal("tone", "dark") == []
    assert personal("tone", SURNAME) == ["tone"]
    assert personal(column, scores[column][0]) == [column]


def test_ranges_are_shared_unless_the_numbers_stand_for_people():
    scores = named_scores(2)[0]
    person = pl.col("subject").str.slice(1).cast(int)
    scores = scores.with_columns(badge=104729 + 37 * person, age=20 + 3 * (person // 2))
    assert padlab.audit(scores, threshold=0.5, by=["age", "badge"]).personal_columns == ["badge"]


def test_a_shortcut_names_a_camera_only_if_many_people_used_it():
    def facts(people):
        live = [(f"s{n % people}", "bona_fide", f"{SURNAME}'s phone") for n in range(30)]
        attacks = [(f"s{n % people}", "attack", f"{SURNAME}'s tablet") for n in range(30)]
        table = pl.DataFrame(live + attacks, ["subject", "label", "device"], orient="row")
        table = table.with_columns(
            path=pl.int_range(pl.len()), source_root=pl.lit("."), video=pl.lit(None, pl.String)
        )
        [warning] = find_shortcuts(table)
        assert SURNAME in warning
        return fact_of(warning)

    assert SURNAME not in facts(FEWEST_SHARERS - 1)
    assert SURNAME in facts(FEWEST_SHARERS)


def named_captures(manifest, folder, seed):
    """Write a manifest with a column of names, one of them in two spellings."""
    rng, rows = random.Random(seed), read_rows(manifest)
    column = rng.choice([header for header in HEADERS if header not in ("device", "site")])
    names = {row["subject"]: name_of(row["subject"], rng) for row in rows}
    for row in rows:
        row.update({"path": manifest.parent / row["path"], column: names[row["subject"]]})
    rows[1][column] = rows[1][column].upper()
    return write_rows(folder / "manifest.csv", rows), column


@pytest.mark.parametrize("by_names", [False, True])
def test_a_stress_test_and_the_page_of_mistakes(by_names, tiny_run, manifest, tmp_path):
    captures, column = named_captures(manifest, tmp_path, seed=by_names)
    out, by = tmp_path / "out", ("--by", column if by_names else "device")
    succeed("stress", tiny_run, captures, *by, "--condition", "noise", "--out", out / "stress")
    succeed("explain", tiny_run, captures, "--out", out / "mistakes.html")
    assert_names_nobody(out)
    assert is_shareable(out / "stress/report.html") != by_names
    assert not is_shareable(out / "mistakes.html")


@given(st.lists(st.tuples(st.sampled_from("abc"), st.none() | st.integers(0, 7)), max_size=40))
def test_a_value_is_shared_once_enough_named_people_have_it(cells):
    rows = [(value, None if person is None else f"s{person}") for value, person in cells]
    frame = pl.DataFrame(rows, {"any": pl.String, "subject": pl.String}, orient="row")
    people = {value: {who for own, who in rows if own == value and who} for value, _ in rows}
    rare = {value for value, own in people.items() if len(own) < FEWEST_SHARERS}
    assert personal_values(frame, "any") == rare


def test_the_fields_own_words_name_nobody():
    plain = ["paper mask", "FACE_NOT_FOUND", "HTTP 503", "no_face", *FOR_ANY_DETECTOR]
    named = ["mask of Ann", "007", "error 4917012345", "李明"]
    frame = pl.DataFrame({"any": plain + named, "subject": "one"})
    assert personal_values(frame, "any") == set(named)


def with_own_phones(captures):
    rows = read_rows(captures)
    for row in rows:
        row["device"] = f"{SURNAME}'s phone {int(row['subject']) // 2}"
    return write_rows(captures, rows)


@pytest.mark.parametrize("case", ["names in a column", "by names", "own phones", "one held out"])
def test_a_run(case, manifest, tmp_path):
    captures, column = named_captures(manifest, tmp_path, seed=len(case))
    options = {
        "by names": ("--by", column),
        "one held out": ("--hold-out", f"{column}={read_rows(captures)[-1][column]}"),
    }.get(case, ())
    captures = with_own_phones(captures) if case == "own phones" else captures
    told = succeed("run", captures, "--out", tmp_path / "run", *LBP, *options)
    assert SURNAME in told.err
    assert_names_nobody(tmp_path / "run")
    assert is_shareable(tmp_path / "run/report.html") == (case == "names in a column")


def test_a_detector_cannot_have_a_group_for_each_person(manifest, tmp_path):
    captures, column = named_captures(manifest, tmp_path, seed=0)
    groups = ("--group-thresholds", "--group-column", column)
    refusal("run", captures, "--out", tmp_path / "run", *LBP, *groups, code="unsuitable_column")


@pytest.mark.parametrize("case", ["by tone", "by names", "one held out"])
def test_a_study(case, manifest, tmp_path):
    captures, column = named_captures(manifest, tmp_path, seed=len(case))
    (tmp_path / "study.toml").write_text('[settings]\nroi = "none"\nsize = 32\n[models.lbp]\n')
    options = {
        "by tone": ("--group", "tone"),
        "by names": ("--group", column),
        "one held out": ("--hold-out", f"{column}={read_rows(captures)[-1][column]}"),
    }[case]
    succeed("study", tmp_path / "study.toml", captures, *options, "--out", tmp_path / "study")
    assert_names_nobody(tmp_path / "study")
    assert is_shareable(tmp_path / "study/report.html") == (case == "by tone")
