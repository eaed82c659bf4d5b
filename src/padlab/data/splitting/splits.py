"""Train, dev and test, with nobody on two sides."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.data.folders import source_folder
from padlab.data.samples import Samples
from padlab.data.splitting.stratified import deal
from padlab.data.splitting.units import find_units
from padlab.errors import PadlabError, listing
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.values import rows_with

UNIT = "_unit"
"""Column that numbers the sets of rows which stay together."""

Shares: TypeAlias = tuple[float, float, float]
DEFAULT_SHARES: Shares = (0.6, 0.2, 0.2)

_Splits: TypeAlias = NDArray[np.str_]
_Mask: TypeAlias = NDArray[np.bool_]


def split_samples(
    samples: Samples,
    *,
    hold_out: Sequence[str] = (),
    no_test: bool = False,
    shares: Shares = DEFAULT_SHARES,
    seed: int = 0,
) -> Samples:
    """Fill in `split` (train, dev, test or unused) and the unit column."""
    if hold_out and no_test:
        raise PadlabError("--hold-out makes a test set and --no-test makes none. Drop one of them.")
    require_both_classes(samples.table, samples.name, "Training needs both classes.")
    units, kept_apart = find_units(samples.table)
    table = samples.table.with_columns(pl.Series(UNIT, units))
    given = "split" in table.columns
    splits = np.array(table["split"].to_list() if given else ["train"] * table.height, "U6")
    notes = [_given_note(samples, altered=bool(hold_out or no_test))] if given else []

    if hold_out:
        splits, note = _hold_out(table, splits, hold_out, shares, seed)
        notes.append(note)
    elif no_test:
        splits[splits == "test"] = "train"
    elif not (splits == "test").any():
        has_dev = bool((splits == "dev").any())
        parts = (shares[0], shares[2], 0.0 if has_dev else shares[1])
        _carve(table, splits, ("train", "test", "dev"), parts, seed)
        notes += ["It has no test rows, so they are drawn from its train rows."] if given else []
    if not (splits == "dev").any():
        _carve(table, splits, ("train", "dev"), shares[:2], seed)

    table = table.with_columns(pl.Series("split", splits.tolist(), pl.String))
    crossing = table.filter(pl.col("split") != "unused").group_by(UNIT).agg(pl.n_unique("split"))
    if not (crossing["split"] > 1).any():
        notes.append(kept_apart)
    else:
        notes += _shared_folder_notes(table)
    return samples.changed(table, *notes)


def _shared_folder_notes(table: pl.DataFrame) -> list[str]:
    """The leak check knows people by their subject, so it cannot speak for rows with none."""
    rows = table.filter(pl.col("split") != "unused")
    rows = rows.filter(pl.col("subject").is_null()) if "subject" in rows.columns else rows
    if rows.is_empty():
        return []
    rows = rows.select("split", folder=pl.Series([source_folder(path) for path in rows["path"]]))
    shared = rows.filter(pl.n_unique("split").over("folder") > 1, pl.col("folder") != "")
    folders = shared["folder"].unique().sort()
    where = f", and the folders {listing(folders, 3)} are on two sides" if len(folders) else ""
    return [
        f"{rows.height:,} rows name no subject{where}, so one person may be on both sides of the "
        "split, which flatters the figures. Add a subject column, or pass --protocol none."
    ]


def require_both_classes(table: pl.DataFrame, name: str, mend: str) -> None:
    for label, word in ((BONA_FIDE, "bona fide"), (ATTACK, "attack")):
        if not (table["label"] == label).any():
            raise PadlabError(f"There are no {word} captures in {name}. {mend}")


def _given_note(samples: Samples, *, altered: bool) -> str:
    protocol = samples.official_protocol
    source = f"a published protocol ({protocol})" if protocol else "the one given with the data"
    return (
        f"The split starts from {source}, and alters it."
        if altered
        else f"The split follows {source}."
    )


def _carve(
    table: pl.DataFrame, splits: _Splits, names: Sequence[str], shares: Sequence[float], seed: int
) -> None:
    """Deal the train rows into the named splits."""
    pool = splits == "train"
    rows = table.filter(pool)
    splits[pool] = np.array(names)[deal(rows, rows[UNIT].to_numpy(), shares, seed)]


def _hold_out(
    table: pl.DataFrame, splits: _Splits, conditions: Sequence[str], shares: Shares, seed: int
) -> tuple[_Splits, str]:
    usable = splits != "unused"
    matches = [rows_with(table, condition, "--hold-out")[1].to_numpy() for condition in conditions]
    held = np.logical_or.reduce(matches) & usable
    units = table[UNIT].to_numpy()
    bona_fide = (table["label"] == BONA_FIDE).to_numpy() & usable
    # A held-out attack type needs bona fide beside it: those of the test subjects.
    testable = held if (held & bona_fide).any() else held | bona_fide
    can_test = np.isin(units, units[testable])
    must_test = ~np.isin(units, units[usable & ~held])
    in_test = can_test & (
        must_test | _test_side(table, splits, can_test & ~must_test, shares, seed)
    )

    result = np.where(held | (splits == "test"), "unused", splits)
    result[in_test] = np.where(testable[in_test], "test", "unused")
    note = f"The test set is {' or '.join(conditions)}, which train and dev never see."
    unused = (result == "unused") & usable
    if spanning := int((unused & (splits != "test")).sum()):
        note += f" Subjects are split first, which leaves {spanning:,} rows unused."
    if given := int((unused & (splits == "test")).sum()):
        note += f" {given:,} rows of the given test split are unused; --protocol none frees them."
    if not ((result == "test") & held).any():
        raise PadlabError(
            f"No test subject has {' or '.join(conditions)}: too few subjects have it to test "
            "some and train on the others. Add subjects, or hold out another value."
        )
    return result, note


def _test_side(
    table: pl.DataFrame, splits: _Splits, undecided: _Mask, shares: Shares, seed: int
) -> _Mask:
    """Of the subjects who could serve either side, those who are tested."""
    if (splits == "test").any():
        return np.asarray(undecided & (splits == "test"))
    rows = table.filter(undecided)
    tested = np.zeros(table.height, bool)
    tested[undecided] = deal(rows, rows[UNIT].to_numpy(), (sum(shares[:2]), shares[2]), seed) == 1
    return tested
