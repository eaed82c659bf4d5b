"""Ranges of numbers, and the search for the slices with the most errors."""

import numpy as np
import polars as pl
import pytest

import padlab
from padlab.report.search_text import search_section


def captures(seed, people=120):
    """Dark rooms go with dark skin, and each person has their own number of captures."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), rng.integers(1, 6, people))
    is_dark = rng.random(people) < 0.4
    return rng, pl.DataFrame(
        {
            "subject": person,
            "label": "live",
            "skin": np.where(is_dark, "dark", "light")[person],
            "brightness": (rng.normal(150, 30, people) - 45 * is_dark).round()[person],
            "glasses": rng.choice(["yes", "no"], people)[person],
            "yaw": rng.integers(0, 40, person.size),
        }
    )


def searched(table, rng, fails):
    rate = table.select(pl.when(fails).then(0.8).otherwise(0.03)).to_series().to_numpy()
    table = table.with_columns(score=np.where(rng.random(table.height) < rate, 0.1, 0.9))
    return padlab.audit(table, threshold=0.5, by="auto").search


def test_a_number_becomes_four_ranges_and_a_code_stays_a_code():
    table = pl.DataFrame({"width": range(50, 250), "label": "live", "score": 0.9})
    table = table.with_columns(camera=pl.col("width") % 20 + 1)
    groups = padlab.audit(table, threshold=0.5, by=["width", "camera"]).groups
    assert {name: own.bpcer.total for name, own in groups["width"].values.items()} == {
        "50 to under 100": 50,
        "100 to under 150": 50,
        "150 to under 200": 50,
        "200 and over": 50,
    }
    assert list(groups["camera"].values) == [str(number) for number in range(1, 21)]


@pytest.mark.parametrize("seed", range(3))
def test_it_tells_dark_skin_from_a_dark_room(seed):
    rng, table = captures(seed, people=300)
    cut = table["brightness"].quantile(0.25, "higher")
    of_skin = searched(table, rng, pl.col("skin") == "dark")
    first = of_skin.slices[0].to_dict()
    assert (first["conditions"], first["found"]) == ({"skin": "dark"}, True)
    assert [(own["column"], own["outcome"]) for own in first["held_fixed"]] == [
        ("brightness", "stays")
    ]
    of_room = searched(table, rng, pl.col("brightness") < cut)
    assert of_room.slices[0].to_dict()["conditions"] == {"brightness": f"under {cut:g}"}
    said = " ".join(own for own in search_section(of_room).blocks if isinstance(own, str))
    assert "mostly goes, so brightness may be the cause" in said
    assert "stays, so skin does not explain it" in said


def test_it_finds_a_pair():
    rng, table = captures(0)
    found = searched(table, rng, (pl.col("skin") == "dark") & (pl.col("glasses") == "yes"))
    assert found.slices[0].to_dict()["conditions"] == {"skin": "dark", "glasses": "yes"}


def test_errors_that_follow_people_and_no_attribute_are_seldom_a_finding():
    findings = 0
    for seed in range(60):
        rng, table = captures(seed, people=50)
        search = searched(table, rng, pl.col("subject").is_in(rng.choice(50, 8).tolist()))
        findings += any(own.found for own in search.slices)
    assert findings <= 3


def test_without_subjects_nothing_counts_as_found(tmp_path):
    _, table = captures(0)
    table = table.drop("subject").with_columns(score=(pl.col("skin") == "light").cast(float))
    audit = padlab.audit(table, by="auto")
    assert not any(own.found for own in audit.search.slices)
    assert "That is not proven" in audit.save(tmp_path / "out").read_text()


@pytest.mark.parametrize(
    ("odd", "unknown"), [("NaN", 1), ("inf", 1), ("#DIV/0!", 1), ("\uff15\uff10", 0)]
)
def test_one_odd_cell_does_not_undo_the_ranges(odd, unknown):
    table = pl.DataFrame({"width": [odd, *map(str, range(51, 250))], "label": "live", "score": 0.9})
    grouping = padlab.audit(table, threshold=0.5, by="width").groups["width"]
    assert (len(grouping.known), len(grouping.values)) == (4, 4 + unknown)
