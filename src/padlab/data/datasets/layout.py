"""What a reader declares about its data set, and the steps that readers share."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from padlab.data.samples import Samples
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.text import read_text

OFFICIAL = "official"
"""Every set's default protocol: all its captures, in its own train, dev and test."""
NO_PROTOCOL = "none"
"""Drop the given split, so that padlab makes one."""

EVERY_ROW = pl.lit(True)


@dataclass(frozen=True)
class Found:
    root: Path
    names: pl.DataFrame
    """`path`, and a column for each named group of the set's pattern."""

    def folder_above(self, levels: int) -> Path:
        """The first capture's own folder, or one that many levels above it."""
        file = Path(os.path.abspath(self.root / self.names["path"][0]))  # noqa: PTH100 - keep links
        return file.parents[min(levels, len(file.parents) - 1)]

    def samples(self, table: pl.DataFrame, *notes: str) -> Samples:
        return Samples(table, str(self.root), notes)


@dataclass(frozen=True)
class DataSet:
    """How to recognise a data set by its file names, and how to read it."""

    key: str
    """Its value in the `dataset` column."""
    title: str
    pattern: str
    """A regular expression for the end of a capture's path, from the start of a folder's name."""
    read: Callable[[Found, str], Samples]
    """Given a protocol. The table has no `split` if the set's lists are not there."""
    subject: pl.Expr | None = None
    """From the groups of `pattern`, where the names tell who is shown."""
    protocols: tuple[str, ...] = ()
    """Beside `official` and `none`."""
    passed_over: str | None = None
    """Like `pattern`, for files of the set that are no colour captures to train or test on."""
    confirm: Callable[[Found], bool] | None = None
    """For a set whose names could be anyone's."""
    refusals: Mapping[str, str] | None = None
    """Why a protocol that users may ask for cannot be built."""


def classes(attack_type: pl.Expr) -> list[pl.Expr]:
    """`label` and `attack_type`, from a type that is null for bona fide."""
    label = pl.when(attack_type.is_null()).then(pl.lit(BONA_FIDE)).otherwise(pl.lit(ATTACK))
    return [label.alias("label"), attack_type.alias("attack_type")]


def spelled(column: str, words: Mapping[str, str | None]) -> pl.Expr:
    """A field of the name, as the word that it stands for."""
    return pl.col(column).replace_strict(words, default=None, return_dtype=pl.String)


def split_by_number(number: pl.Expr, first_dev: int, first_test: int) -> pl.Expr:
    return (
        pl.when(number < first_dev)
        .then(pl.lit("train"))
        .when(number < first_test)
        .then(pl.lit("dev"))
        .otherwise(pl.lit("test"))
    )


def narrowed(fitted: pl.Expr, tested: pl.Expr) -> pl.Expr:
    """`split`, with the train and dev rows that are not `fitted`, and so on, marked unused."""
    kept = pl.when(pl.col("split") == "test").then(tested).otherwise(fitted)
    return pl.when(kept).then("split").otherwise(pl.lit("unused")).alias("split")


def find_list(folder: Path, name: str) -> Path | None:
    """A list file in this folder or the next two up, since archives unpack to varying depths."""
    places = (place / name for place in (folder, *folder.parents[:2]))
    return next((path for path in places if path.is_file()), None)


def list_lines(path: Path) -> list[tuple[int, str]]:
    """The lines of a set's own list that are not blank, with their numbers."""
    lines = read_text(path).splitlines()
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
