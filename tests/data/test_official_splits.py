"""Only a published split, as published, may leak."""

from dataclasses import replace

import polars as pl
import pytest
from helpers import raises, read_rows, write_rows

from padlab.data.checks.findings import checked_split
from padlab.data.manifest import save_manifest
from padlab.data.sources import load_samples
from padlab.data.splitting.splits import SplitRule, split_samples


@pytest.fixture
def leaky(manifest):
    """Subject 005 is in dev and in test."""
    samples, number = load_samples(manifest), pl.col("subject").cast(int)
    is_dev = (number < 5) | ((number == 5) & pl.col("path").str.contains("live"))
    side = pl.when(number < 3).then(pl.lit("train")).when(is_dev).then(pl.lit("dev"))
    table = samples.table.with_columns(split=side.otherwise(pl.lit("test")))
    return replace(samples, table=table, official_protocol="A set, protocol 1")


def notes(samples, **rule):
    return " ".join(checked_split(split_samples(samples, SplitRule(**rule))).samples.notes)


def test_the_published_split_is_kept_and_called_leaky(leaky):
    assert "The official split leaks" in notes(leaky)


@pytest.mark.parametrize("rule", [{"hold_out": ["device=b"]}, {"no_test": True}])
def test_an_altered_split_is_the_users_own(leaky, rule):
    with raises("leak"):
        notes(leaky, **rule)


def test_a_saved_manifest_is_official_until_its_split_is_edited(leaky, tmp_path):
    path = tmp_path / "saved.csv"
    save_manifest(leaky, path)
    first, *others = read_rows(path)
    write_rows(path, [*others, {**first, "tone": "mended"}])
    assert load_samples(path).official_protocol == "A set, protocol 1"
    write_rows(path, [*others, {**first, "split": "test"}])
    with raises("leak"):
        notes(load_samples(path))
