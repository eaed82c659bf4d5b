"""On the warmth detector, whose answer to each change can be worked out by hand."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import refusal, succeed, write_rows
from PIL import Image
from warmth import flat, png, write_warmth

import padlab
from padlab.data.synthetic.conditions import CONDITIONS
from padlab.data.synthetic.media import as_float_image
from padlab.diagnosis.breaks import break_lines, breaks_of, stress_rates


@pytest.fixture
def data(tmp_path):
    rows = []
    for number in range(12):
        level, label = ((200, "live"), (110, "live"), (20, "print"))[number % 3]
        (tmp_path / f"{number}.png").write_bytes(png(np.full((48, 64, 3), level, np.uint8)))
        tone = "dark" if level == 110 else "light"
        rows.append({"path": f"{number}.png", "label": label, "subject": number, "tone": tone})
    return write_rows(tmp_path / "list.csv", rows)


def test_it_names_the_mildest_change_that_breaks_a_function_and_for_whom(data, tmp_path):
    sent = []

    def brightness(path):
        sent.append(Path(path))
        return float(np.mean(Image.open(path)))

    options = {"out": tmp_path / "out", "by": "tone", "conditions": ["dim light", "blur"]}
    with pytest.raises(padlab.PadlabError, match="gives a score and no decision"):
        padlab.stress(brightness, data, **options)
    result = padlab.stress(brightness, data, threshold=58, **options)
    assert [str(own) for own in result.breaks] == [
        "The mildest change that breaks it is 50% brightness. The count goes from 0 to 4 of the 8 "
        "overall, and from 0 to 4 of the 4 with the tone “dark”."
    ]
    assert not any(path.exists() for path in sent)
    assert {path.suffix for path in (tmp_path / "out").rglob("*.*")} <= {
        ".csv",
        ".html",
        ".svg",
        ".pdf",
    }
    unspoilt = padlab.audit(tmp_path / "out" / "scores.csv", where={"condition": "none"})
    assert (unspoilt.overall.bpcer.errors, unspoilt.overall.bpcer.total) == (0, 8)


def test_a_detector_gets_every_condition_and_the_same_pictures_each_time(data, tmp_path):
    detector = write_warmth(tmp_path / "detector")
    for number in range(12):
        (tmp_path / f"{number}.png").write_bytes(png(flat(-9 if number % 3 == 2 else 9)))
    said = succeed("stress", detector, data, "--out", tmp_path / "a").out
    assert "simulations" in said
    assert "Live captures declined: No change" in said
    scores = pl.read_csv(tmp_path / "a" / "scores.csv")
    assert scores["condition", "severity"].n_unique() == 1 + 9 * 3
    assert scores["score"].equals(padlab.stress(detector, data, out=tmp_path / "b").scores["score"])
    assert "--overwrite" in refusal("stress", detector, data, "--out", tmp_path / "a")


@pytest.mark.parametrize("name", [name for name in CONDITIONS if name != "distance"])
def test_each_severity_changes_the_picture_more(name):
    rng = np.random.default_rng(0)
    picture = np.array(
        Image.fromarray(rng.integers(60, 120, (60, 60, 3), np.uint8)).resize((240, 240))
    )
    light = as_float_image(picture)
    spoilt = (CONDITIONS[name].spoil(light, n, 200, np.random.default_rng(1)) for n in (1, 2, 3))
    changes = [np.abs(own - light).mean() for own in spoilt]
    assert 0 < changes[0] < changes[1] < changes[2]


def test_a_large_rise_from_few_people_is_not_called_harmless():
    rows = [
        (
            f"p{n % 2}",
            None,
            "bona_fide",
            *change,
            "attack" if change[1] and n < 3 else "bona_fide",
            None,
        )
        for n in range(6)
        for change in (("none", 0), ("noise", 1))
    ]
    names = ["subject", "video", "label", "condition", "severity", "decision", "code"]
    rates = stress_rates(
        pl.DataFrame(rows, names, orient="row").cast({"video": str, "code": str}), 2, []
    )
    [(_, said), *_] = break_lines(rates, breaks_of(rates))
    assert "may break with noise of 4 grey levels" in said
    assert "from 0 to 3 of the 6" in said
