"""The `DataSet` that describes a reader, and the steps that readers share."""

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
"""The protocol that drops the given split, so that padlab makes one."""

EVERY_ROW = pl.lit(True)


@dataclass(frozen=True)
class Found:
    """The files below `root` whose paths match a data set's pattern."""

    root: Path
    names: pl.DataFrame
    """One row per file, with `path` and a column for each named group of the pattern."""

    def folder_above(self, levels: int) -> Path:
        """Return the folder `levels` above the first capture's own folder, which is level 0."""
        file = Path(os.path.abspath(self.root / self.names["path"][0]))  # noqa: PTH100 - keep links
        return file.parents[min(levels, len(file.parents) - 1)]

    def samples(self, table: pl.DataFrame, *notes: str) -> Samples:
        return Samples(table, str(self.root), notes)


@dataclass(frozen=True)
class DataSet:
    """How to recognise a data set by its file names, and how to read it.

    Pass one to `register_data_set`.

    Attributes
    ----------
    key : str
        The set's value in the `dataset` column.
    title : str
        The set's name in messages and reports.
    pattern : str
        A regular expression that matches the end of each capture's path, starting at the beginning
        of a folder or file name. Case is ignored. Its named groups become columns.
    read : callable
        padlab calls `read(found, protocol)`. `found.names` is a Polars frame with `path` and a
        column for each named group, and `found.root` is the folder. `protocol` is "official",
        "none" or one of `protocols`. Return `found.samples(table)`, where the table has `path`,
        `label` and any other manifest columns. Leave out `split` if the set's lists are missing.
    subject : polars.Expr, default=None
        Computes the subject from the named groups. padlab uses it to fill in the subjects of a
        manifest that lists this set's files but names no subjects.
    protocols : tuple of str, default=()
        The names of the protocols that `read` knows, besides "official" and "none".
    passed_over : str, default=None
        A pattern like `pattern`, for files to count and leave out, such as depth or infrared
        frames.
    confirm : callable, default=None
        For a set whose file names are not distinctive: `confirm(found)` returns whether the folder
        really is this set.
    refusals : dict, default=None
        Maps each protocol that users may ask for, but that cannot be built, to a sentence on why.

    Examples
    --------
    >>> import padlab
    >>> import polars as pl
    >>> def read(found, protocol):
    ...     label = pl.col("kind").replace({"L": "bona_fide", "S": "attack"})
    ...     return found.samples(found.names.select("path", "subject", label=label))
    >>> pattern = "acme/(?P<subject>[0-9]+)_(?P<kind>[LS])[.]jpg"
    >>> acme = padlab.DataSet("acme", "Acme faces", pattern, read, subject=pl.col("subject"))
    >>> acme.title
    'Acme faces'
    """

    key: str
    title: str
    pattern: str
    read: Callable[[Found, str], Samples]
    subject: pl.Expr | None = None
    protocols: tuple[str, ...] = ()
    passed_over: str | None = None
    confirm: Callable[[Found], bool] | None = None
    refusals: Mapping[str, str] | None = None


def label_columns(attack_type: pl.Expr) -> list[pl.Expr]:
    """Return the `label` and `attack_type` columns, from a type that is null for bona fide."""
    label = pl.when(attack_type.is_null()).then(pl.lit(BONA_FIDE)).otherwise(pl.lit(ATTACK))
    return [label.alias("label"), attack_type.alias("attack_type")]


def decode_field(column: str, words: Mapping[str, str | None]) -> pl.Expr:
    """Translate a code from the file name into the word that it stands for, or else null."""
    return pl.col(column).replace_strict(words, default=None, return_dtype=pl.String)


def split_by_number(number: pl.Expr, first_dev: int, first_test: int) -> pl.Expr:
    return (
        pl.when(number < first_dev)
        .then(pl.lit("train"))
        .when(number < first_test)
        .then(pl.lit("dev"))
        .otherwise(pl.lit("test"))
    )


def protocol_split(fitted: pl.Expr, tested: pl.Expr) -> pl.Expr:
    """Return `split`, with the rows that a protocol leaves out marked as unused.

    Train and dev rows are kept where `fitted` holds, and test rows where `tested` holds.
    """
    kept = pl.when(pl.col("split") == "test").then(tested).otherwise(fitted)
    return pl.when(kept).then("split").otherwise(pl.lit("unused")).alias("split")


def find_list(folder: Path, name: str) -> Path | None:
    """Find a list file in this folder or the two above it, since archives unpack differently."""
    places = (place / name for place in (folder, *folder.parents[:2]))
    return next((path for path in places if path.is_file()), None)


def list_lines(path: Path) -> list[tuple[int, str]]:
    """Return the lines of a list file that are not blank, each with its line number."""
    lines = read_text(path).splitlines()
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
