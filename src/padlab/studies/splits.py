"""Makes a study's splits once, so that every model and seed is tested on the same captures."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from padlab.data.samples import Samples
from padlab.data.splitting.splits import DEFAULT_SHARES, Shares, Split, SplitRule, split_samples
from padlab.studies.design import EACH_HELD_OUT
from padlab.studies.study_file import SplitEntry
from padlab.support.errors import PadlabError, listing
from padlab.support.files import bytes_digest
from padlab.tables.columns import is_given
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.values import rows_with


@dataclass(frozen=True)
class MadeSplit:
    name: str
    split: Split
    trained_on: str | None = None
    """The only value of the group column in train and dev, if `each = "train-on"`."""
    held_out: tuple[str, ...] = ()
    fold_of: str | None = None
    shares: Shares = DEFAULT_SHARES


def make_splits(
    name: str, entry: SplitEntry, samples: Samples, group: str | None, borrowed: Mapping[str, str]
) -> list[MadeSplit]:
    """Return the splits that one table under [splits] describes.

    `borrowed` maps each group that has only attacks to the group whose bona fide captures it uses.
    """
    samples = _pooled(samples, entry.pool)

    def split(*hold_out: str) -> Split:
        by = group if entry.test_seen or entry.each == "train-on" else None
        rule = SplitRule(hold_out, False, entry.test_seen, by, entry.shares, entry.seed)
        return split_samples(samples, rule)

    if entry.each is None:
        return [MadeSplit(name, split(*entry.hold_out), held_out=entry.hold_out)]
    if group is None:
        raise PadlabError(
            f"[splits.{name}] has `each`, which makes one split for each value of a column, but "
            "the study names no column. Pass --group.",
            "missing_option",
        )
    if entry.each == "train-on":
        return _train_on_each(split(), group, borrowed)
    values = samples.table[group].drop_nulls().unique().sort().to_list()
    if len(values) < 2:
        raise PadlabError(
            f"Holding out each {group} in turn needs two or more values, and the data has "
            f"{listing(values) or 'none'}. Add data, or name another column with --group.",
            "unsuitable_column",
        )
    held = {
        name: f"{group}={value}" for value, name in _folder_names(values, EACH_HELD_OUT).items()
    }
    return [MadeSplit(name, split(own), held_out=(own,)) for name, own in held.items()]


def _pooled(samples: Samples, sides: Sequence[str]) -> Samples:
    if not sides:
        return samples
    if not is_given(samples.table, "split"):
        return samples.noted("The data comes with no split of its own, so all its rows are pooled.")
    kept = samples.table.filter(pl.col("split").fill_null("train").is_in(sides))
    note = (
        f"The data's own {listing(sides)} rows are pooled and split again, and its other "
        f"{len(samples) - kept.height:,} rows are left out."
    )
    return replace(samples.changed(kept.drop("split"), note), official_protocol=None)


def rows_of(group: str, value: str, borrowed: Mapping[str, str]) -> pl.Expr:
    """Return a filter for a group's own rows and any bona fide rows that it borrows."""
    own = pl.col(group).eq_missing(value)
    if value not in borrowed:
        return own
    return own | (pl.col(group).eq_missing(borrowed[value]) & (pl.col("label") == BONA_FIDE))


def resolve_borrowed(table: pl.DataFrame, group: str, typed: Mapping[str, str]) -> dict[str, str]:
    """Check the pairs of --borrow, and return them as the data spells their values."""
    borrowed = {}
    for pair in typed.items():
        borrower, pool = (
            table.filter(rows_with(table, f"{group}={value}", "--borrow")[1]) for value in pair
        )
        if (borrower["label"] == BONA_FIDE).any():
            raise PadlabError(
                f"--borrow is for a {group} that has only attacks, but {pair[0]} has bona fide of "
                "its own. Drop the option.",
                "unused_option",
            )
        if not (pool["label"] == BONA_FIDE).any():
            raise PadlabError(
                f"--borrow names {pair[1]}, which has no bona fide to lend. Name another {group}.",
                "too_few_captures",
            )
        borrowed[borrower[group][0]] = pool[group][0]
    return borrowed


def _train_on_each(split: Split, group: str, borrowed: Mapping[str, str]) -> list[MadeSplit]:
    table = split.samples.table
    values = table.filter(label=ATTACK)[group].drop_nulls().unique().sort().to_list()
    if not values:
        raise PadlabError(
            f"No attack has a value in '{group}'. Name another column with --group.",
            "unsuitable_column",
        )
    made = []
    for value, folder in _folder_names(values, "").items():
        own = rows_of(group, value, borrowed)
        if table.filter(own, label=BONA_FIDE).is_empty():
            pools = table.filter(label=BONA_FIDE)[group].drop_nulls().unique().sort()
            raise PadlabError(
                f"{group} '{value}' has attacks alone, and training needs bona fide captures too. "
                f"Lend it those of another {group} with --borrow {value}=OTHER "
                f"({listing(pools)}), or leave it out with --where.",
                "too_few_captures",
            )
        note = (
            f"Train and dev hold only {group} {value}. The test set holds the test subjects of "
            f"every {group}."
        )
        made.append(MadeSplit(folder, split.fitted_on(own, note), value))
    return made


def _folder_names(values: Sequence[str], prefix: str) -> dict[str, str]:
    """Return a safe, distinct folder name for each of the user's values."""
    names = {}
    for value in values:
        plain = re.sub(r"[^a-z0-9_]+", "-", value.lower()).strip("-")[:40]
        if plain != value.lower():
            plain = f"{plain}-{bytes_digest(value.encode())[:6]}".lstrip("-")
        names[value] = prefix + plain
    return names
