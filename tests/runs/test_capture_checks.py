"""A detector keeps the checks that its own training captures pass."""

import re

import polars as pl
import pytest
from helpers import read_rows, succeed, write_captures
from PIL import Image, ImageOps

from padlab import Detector
from padlab.runs.capture_checks import common_failures
from padlab.tables.columns import DIGEST

LBP = ("--model", "lbp", "--roi", "none", "--precision", "fp32", "--hold-out", "device=b")


def run_with_grey(folder, pattern, *options):
    manifest = write_captures(folder / "data", subjects=6)
    for path in (folder / "data").glob(pattern):
        ImageOps.grayscale(Image.open(path)).save(path)
    outcome = succeed("run", manifest, "--out", folder / "run", *LBP, *options)
    scores = [row for n in ("dev", "test") for row in read_rows(folder / "run" / f"scores-{n}.csv")]
    return Detector.load(folder / "run"), scores, outcome.out + outcome.err


def test_a_detector_trained_on_greyscale_judges_it(tmp_path):
    detector, scores, said = run_with_grey(tmp_path, "**/*.png")
    assert "no_colour" not in detector.spec.checks and "too_dark" in detector.spec.checks
    assert all(row["score"] for row in scores)
    assert re.search(r"\[checks_off\]: .*: no_colour", said)


def test_odd_captures_are_declined_in_dev_as_in_test(tmp_path):
    detector, scores, said = run_with_grey(tmp_path, "*/00[01]/live/0.png")
    declined = {row["path"]: (row["decision"], row["code"]) for row in scores if not row["score"]}
    assert declined == dict.fromkeys(
        ["a/001/live/0.png", "b/000/live/0.png"], ("no_decision", "no_colour")
    )
    assert detector.spec.threshold.chosen_on.startswith("19 ")
    assert re.search(r"\[captures_declined\]: .* 1 of 20 ", said)


def test_checks_can_be_left_out(tmp_path):
    detector, scores, _ = run_with_grey(tmp_path, "*/000/live/0.png", "--no-capture-checks")
    assert detector.spec.checks == () and all(row["score"] for row in scores)


@pytest.mark.parametrize(
    ("label", "total", "failing", "frames", "common"),
    [
        ("bona_fide", 10, 2, 1, False),
        ("bona_fide", 20, 3, 1, True),
        ("bona_fide", 200, 5, 1, False),
        ("bona_fide", 150, 30, 15, False),
        ("bona_fide", 30, 30, 15, True),
        ("attack", 100, 10, 1, False),
        ("attack", 100, 30, 1, True),
    ],
)
def test_a_check_goes_only_where_a_real_share_fails(label, total, failing, frames, common):
    rows = pl.DataFrame({DIGEST: [str(number // frames) for number in range(total)]})
    rows = rows.with_columns(label=pl.lit(label), video=pl.lit(None, pl.String))
    failed = [("too_dark",)] * failing + [()] * (total - failing)
    assert common_failures(rows, failed) == ["too_dark"] * common
