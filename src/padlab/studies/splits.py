"""A study's splits, made once so that every model and seed is tested on the same captures."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from padlab.data.samples import Samples
from padlab.data.splitting.splits import UNIT, split_samples
from padlab.data.splitting.stratified import deal
from padlab.errors import PadlabError, listing
from padlab.files import bytes_digest
from padlab.studies.study_file import Split
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.values import rows_with

_SIDES = ("train", "dev", "test")


@dataclass(frozen=True)
class MadeSplit:
    name: str
    samples: Samples
    trained_on: str | None = None
    """The one value of the group column in train and dev, for `each = "train-on"`."""


def make_splits(
    name: str, split: Split, samples: Samples, group: str | None, borrowed: Mapping[str, str]
) -> list[MadeSplit]:
    """`borrowed` maps a value that has attacks alone to the value whose bona fide it uses."""
    if split.each is None:
        return [MadeSplit(name, _held_out(samples, split, split.hold_out, group))]
    if group is None:
        raise PadlabError(f"[splits.{name}] has `each`, so the study needs a column. Pass --group.")
    if split.each == "train-on":
        return _train_on_each(_by_subject(samples, split, group), group, borrowed)
    values = samples.table[group].drop_nulls().unique().sort().to_list()
    return [
        MadeSplit(folder, _held_out(samples, split, [f"{group}={value}"], group))
        for value, folder in _folder_names(values, "without-").items()
    ]


def rows_of(group: str, value: str, borrowed: Mapping[str, str]) -> pl.Expr:
    """A value's own rows, and the bona fide that it borrows."""
    own = pl.col(group).eq_missing(value)
    if value not in borrowed:
        return own
    return own | (pl.col(group).eq_missing(borrowed[value]) & (pl.col("label") == BONA_FIDE))


def spell_borrowed(table: pl.DataFrame, group: str, typed: Mapping[str, str]) -> dict[str, str]:
    borrowed = {}
    for pair in typed.items():
        borrower, pool = (
            table.filter(rows_with(table, f"{group}={value}", "--borrow")[1]) for value in pair
        )
        if (borrower["label"] == BONA_FIDE).any():
            raise PadlabError(f"--borrow: {pair[0]} has bona fide of its own. Drop the option.")
        if not (pool["label"] == BONA_FIDE).any():
            raise PadlabError(f"--borrow: {pair[1]} has no bona fide to lend. Name another value.")
        borrowed[borrower[group][0]] = pool[group][0]
    return borrowed


def _held_out(
    samples: Samples, split: Split, conditions: Sequence[str], group: str | None
) -> Samples:
    if not split.test_seen:
        made = split_samples(samples, hold_out=conditions, shares=split.shares, seed=split.seed)
        return replace(made, official_protocol=None) if conditions else made
    if not conditions:
        return _by_subject(samples, split, group)
    matches = (rows_with(samples.table, condition, "--hold-out")[1] for condition in conditions)
    held = samples.table.select(pl.any_horizontal(*matches)).to_series()
    dealt = _by_subject(samples, split, group, held)
    side = pl.col("split")
    wholly_held = pl.lit(held).all().over(UNIT) & (side != "unused")
    table = dealt.table.with_columns(
        split=pl.when(wholly_held)
        .then(pl.lit("test"))
        .when(pl.lit(held) & (side != "test"))
        .then(pl.lit("unused"))
        .otherwise(side)
    )
    named = " or ".join(conditions)
    if table.filter(held & (table["split"] == "test")).is_empty():
        raise PadlabError(f"No test subject has {named}. Add subjects, or hold out another value.")
    note = f"Train and dev never see {named}. Test holds it, and new subjects of the other values."
    return replace(dealt.changed(table, note), official_protocol=None)


def _by_subject(
    samples: Samples, split: Split, group: str | None, held: pl.Series | None = None
) -> Samples:
    """Deal subjects so that each side gets its share of every group, where there are enough."""
    made = split_samples(samples, shares=split.shares, seed=split.seed)
    if "split" in samples.table.columns:
        return made
    table = made.table
    free = np.ones(table.height, bool)
    if held is not None:
        free = np.isin(table[UNIT].to_numpy(), table[UNIT].filter(~held).to_numpy())
    rows = table.filter(free)
    sides = np.full(table.height, "test", "U6")
    for strata in (_crossed(rows, group), rows):
        sides[free] = np.array(_SIDES)[
            deal(strata, rows[UNIT].to_numpy(), split.shares, split.seed)
        ]
        if len(set(zip(sides[free], rows["label"], strict=True))) == 2 * len(_SIDES):
            break
    return made.changed(table.with_columns(pl.Series("split", sides.tolist(), pl.String)))


def _crossed(rows: pl.DataFrame, group: str | None) -> pl.DataFrame:
    """Rows that `deal` stratifies by group too: each group's classes pose as attack types."""
    parts = [pl.col(name).fill_null("") for name in (group, "label", "attack_type") if name]
    return rows.select(attack_type=pl.concat_str(parts, separator="\n"), label=pl.lit(ATTACK))


def _train_on_each(samples: Samples, group: str, borrowed: Mapping[str, str]) -> list[MadeSplit]:
    table = samples.table
    values = table.filter(label=ATTACK)[group].drop_nulls().unique().sort().to_list()
    if not values:
        raise PadlabError(f"No attack has a value in '{group}'. Name another column with --group.")
    made = []
    for value, folder in _folder_names(values, "").items():
        own = rows_of(group, value, borrowed)
        if table.filter(own, label=BONA_FIDE).is_empty():
            pools = table.filter(label=BONA_FIDE)[group].drop_nulls().unique().sort()
            raise PadlabError(
                f"{group} '{value}' has attacks alone. Lend it the bona fide of another with "
                f"--borrow {value}=OTHER ({listing(pools)}), or leave it out with --where."
            )
        kept = own | (pl.col("split") == "test")
        rows = table.with_columns(split=pl.when(kept).then("split").otherwise(pl.lit("unused")))
        note = f"Train and dev hold only {group} {value}. Test holds every {group}'s test subjects."
        made.append(MadeSplit(folder, samples.changed(rows, note), value))
    return made


def _folder_names(values: Sequence[str], prefix: str) -> dict[str, str]:
    """A safe, distinct folder name for each of the user's values."""
    names = {}
    for value in values:
        plain = re.sub(r"[^a-z0-9_]+", "-", value.lower()).strip("-")[:40]
        if plain != value.lower():
            plain = f"{plain}-{bytes_digest(value.encode())[:6]}".lstrip("-")
        names[value] = prefix + plain
    return names
