"""An option is honoured or refused, never ignored."""

import polars as pl
import pytest
from helpers import raises, refusal

import padlab

SCORES = pl.DataFrame({"label": ["live", "attack"] * 2, "score": [0.9, 0.1, 0.6, 0.7]})


@pytest.mark.parametrize(
    "command",
    [
        "audit scores.csv --operating-point apcer=0.05 --operating-point bpcer=0.01",
        "run data --out a --operating-point eer --operating-point=bpcer=0.1",
        "run data --out a --model dino --model lbp",
        "roi train data --out a --out b",
    ],
)
def test_an_option_with_one_value_cannot_be_repeated(command):
    refusal(*command.split(), code="conflicting_options")


@pytest.mark.parametrize("option", ["--learning-rate 0.1", "--batch-size 8", "--epochs 2"])
def test_a_frozen_model_refuses_what_it_would_not_follow(manifest, tmp_path, option):
    said = refusal(
        "run", manifest, "--out", tmp_path, "--model", "dino", *option.split(), code="unused_option"
    )
    assert option.split()[0] in said and "dino" in said


@pytest.mark.parametrize(
    ("options", "code", "fact"),
    [
        (
            {"threshold": 0.5, "operating_point": "eer"},
            "conflicting_options",
            "threshold and operating_point",
        ),
        ({"key": "id"}, "missing_column", "key names the column 'id'"),
        ({"group_column": "tone"}, "unused_option", "group_thresholds"),
    ],
)
def test_an_audit_in_python_refuses_what_the_command_does(options, code, fact):
    with raises(code, fact):
        padlab.audit(SCORES, **options)


def test_a_comparison_refuses_an_operating_point_that_no_detector_takes():
    both = [padlab.Candidate(name, SCORES, threshold=0.5) for name in "ab"]
    with raises("unused_option", "operating_point"):
        padlab.compare(both, operating_point="apcer=0.1")


def test_a_column_cannot_be_renamed_in_a_folder(manifest):
    assert "--column" in refusal(
        "inspect", manifest.parent / "a", "--column", "label=x", code="unused_option"
    )
