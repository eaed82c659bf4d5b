"""Count the captures by split, class and attribute."""

from dataclasses import dataclass

import polars as pl
from pydantic import BaseModel

from padlab.data.captures import is_video_row
from padlab.tables.columns import attribute_columns, is_given
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.ranges import in_order, in_ranges

SPLITS = ("train", "dev", "test", "unused")
_MOST_VALUES = 20


@dataclass(frozen=True)
class Counts:
    header: tuple[str, ...]
    rows: list[tuple[str, list[int | None]]]
    """Each row's name and counts. A count is None where it is not known."""


class Size(BaseModel, frozen=True, extra="forbid"):
    """The numbers of captures and subjects on one side of a split."""

    bona_fide: int
    attacks: int
    subjects: int

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Size":
        live, attacks = (rows.filter(label=label).height for label in (BONA_FIDE, ATTACK))
        return cls(bona_fide=live, attacks=attacks, subjects=_distinct(rows["subject"]))

    @property
    def captures(self) -> int:
        return self.bona_fide + self.attacks

    @property
    def cells(self) -> tuple[str, str, str]:
        return f"{self.bona_fide:,}", f"{self.attacks:,}", str(self.subjects or "unknown")


def split_sizes(table: pl.DataFrame) -> dict[str, Size]:
    return {split: Size.of(table.filter(split=split)) for split in SPLITS}


def split_counts(table: pl.DataFrame) -> Counts:
    """Count each split. A video file counts once, since its frames are only sampled in a run."""
    table = table.with_columns(video=pl.coalesce("video", pl.when(is_video_row()).then("path")))
    parts = {split: table.filter(split=split) for split in _splits(table)} | {"all": table}
    rows = [(name, _sizes(part)) for name, part in parts.items()]
    return Counts(("split", "bona fide", "attacks", "videos", "subjects"), rows)


def attribute_counts(table: pl.DataFrame) -> list[Counts]:
    columns = [column for column in attribute_columns(table) if is_given(table, column)]
    return [_by_value(table.with_columns(in_ranges(table[own])), own) for own in columns]


def _sizes(part: pl.DataFrame) -> list[int | None]:
    size = Size.of(part)
    return [size.bona_fide, size.attacks, _distinct(part["video"]) or None, size.subjects or None]


def _distinct(values: pl.Series) -> int:
    return values.drop_nulls().n_unique()


def _splits(table: pl.DataFrame) -> list[str]:
    present = set(table["split"].unique())
    return [split for split in SPLITS if split in present]


def _by_value(table: pl.DataFrame, column: str) -> Counts:
    if column == "attack_type":
        table = table.filter(label=ATTACK)
    sizes = table[column].drop_nulls().alias("value").value_counts()
    shown = sizes.sort("count", "value", descending=[True, False])["value"].head(_MOST_VALUES)
    value = pl.col(column)
    rank = pl.when(value.is_null()).then(2).when(value.is_in(shown.implode())).then(0).otherwise(1)
    name = pl.when(rank == 0).then(value)
    splits = _splits(table)
    sums = [pl.col("label") == label for label in (BONA_FIDE, ATTACK)]
    sums += [pl.col("split") == split for split in splits]
    counts = table.group_by(_rank=rank, _name=name).agg(
        rows.sum().alias(f"_{position}") for position, rows in enumerate(sums)
    )
    others = {1: f"({sizes.height - len(shown):,} more values)", 2: "(empty)"}
    ordered = sorted(counts.rows(), key=lambda row: (row[0], in_order(row[1] or "")))
    rows = [(others.get(place, own), numbers) for place, own, *numbers in ordered]
    return Counts((column, "bona fide", "attacks", *splits), rows)
