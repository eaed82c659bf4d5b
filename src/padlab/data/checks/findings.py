"""Run all the checks on one table. `inspect` prints the findings, and a run acts on them."""

from dataclasses import dataclass, replace

import polars as pl

from padlab.data.checks.copies import copies_across_split, repeated_copies
from padlab.data.checks.shortcuts import find_shortcuts
from padlab.data.file_facts import PROBLEM, unreadable_files
from padlab.data.splitting.splits import Split
from padlab.support.advice import CodedWarning, prefixed, with_names
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import DIGEST, FRAME, ROOT
from padlab.tables.labels import ATTACK, BONA_FIDE

_CONTENT = "_content"


@dataclass(frozen=True)
class Findings:
    """What the checks found, as sentences for the user, by kind of problem."""

    leaks: list[str]
    unreadable: list[str]
    duplicates: list[str]
    shortcuts: list[str]
    missing_classes: list[str]


def rows_in_use(table: pl.DataFrame) -> pl.DataFrame:
    return table.filter(pl.col("split").ne_missing("unused"))


def examine(table: pl.DataFrame) -> Findings:
    """Run every check. Those that need file facts or hashes run only if the table has them."""
    rows = rows_in_use(table).with_columns(_content(table).alias(_CONTENT))
    return Findings(
        leaks=[*_leaks(rows), *copies_across_split(rows)],
        unreadable=_unreadable(rows) if PROBLEM in rows.columns else [],
        duplicates=[*_duplicates(rows), *repeated_copies(rows)],
        shortcuts=find_shortcuts(rows),
        missing_classes=_missing_classes(rows),
    )


def _content(table: pl.DataFrame) -> pl.Expr:
    """Return a key that is equal for rows of the same file or of identical files."""
    file = pl.format("{}/{}", ROOT, "path")
    # Unreadable files are not matched by hash: empty files are all identical, but show nobody.
    readable = pl.col(PROBLEM).is_null() if PROBLEM in table.columns else pl.lit(True)
    return pl.coalesce(pl.when(readable).then(DIGEST), file)


def _leaks(rows: pl.DataFrame) -> list[str]:
    leaks: list[str] = []
    for column, plural in (("subject", "Subjects"), ("video", "Videos")):
        sides = _mixed(rows, column, "split").group_by(column).agg(pl.col("split").unique())
        names = [f"{name} ({_in_order(splits)})" for name, splits in sorted(sides.rows())]
        leaks += (
            [with_names(f"{plural} on two sides of the split", names, 5, code="leak")]
            if names
            else []
        )
    if copies := _copies(rows, "split"):
        leaks.append(with_names("Identical files on two sides of the split", copies, code="leak"))
    return leaks


def _in_order(splits: list[str]) -> str:
    return " and ".join(split for split in ("train", "dev", "test") if split in splits)


def _mixed(rows: pl.DataFrame, key: str, column: str) -> pl.DataFrame:
    """Return the rows whose key occurs with more than one value of the column."""
    keys = rows.select(key, column).drop_nulls().unique()
    return rows.join(keys.filter(pl.col(key).is_duplicated()), on=key, how="semi")


def _copies(rows: pl.DataFrame, column: str) -> list[str]:
    """List identical files that differ in `column`, naming one file for each value."""
    files = _mixed(rows, _CONTENT, column).group_by(_CONTENT, column).agg(pl.col("path").min())
    named = files.group_by(_CONTENT).agg(pl.format("{} ({})", "path", column).sort().alias("names"))
    return sorted(" = ".join(names) for names in named["names"].to_list())


def _unreadable(rows: pl.DataFrame) -> list[str]:
    files = unreadable_files(rows)
    if files.is_empty():
        return []
    names = files.select(pl.format("{} ({})", "path", "problem")).to_series()
    return [
        with_names(
            f"Files that cannot be read, {files.height:,} in all", names, code="unreadable_files"
        )
    ]


def _duplicates(rows: pl.DataFrame) -> list[str]:
    found: list[str] = []
    # Boxes in one picture may have different labels: a live person holds up a print.
    if conflicts := _copies(rows.filter(pl.col("box_x").is_null()), "label"):
        both = with_names("Identical files have both labels", conflicts, code="conflicting_labels")
        found.append(CodedWarning(both.fact, both.code, whole=f"{both} Fix the labels."))
    repeats = rows.filter(~pl.struct(_CONTENT, FRAME).is_first_distinct())["path"]
    if len(repeats):
        fact = "Rows that repeat an earlier row's picture, and so count twice"
        found.append(
            with_names(
                f"{fact}, {len(repeats):,} in all",
                repeats.unique(maintain_order=True),
                code="repeated_captures",
            )
        )
    return found


def _missing_classes(rows: pl.DataFrame) -> list[str]:
    place = pl.format("The {} split", "split").fill_null("The data")
    present = set(rows.with_columns(_place=place)["_place", "label"].unique().rows())
    return [
        CodedWarning(f"{name} has no {word}.", "missing_class")
        for name in sorted({name for name, _ in present})
        for label, word in ((BONA_FIDE, "bona fide captures"), (ATTACK, "attacks"))
        if (name, label) not in present
    ]


def checked_split(split: Split) -> Split:
    """Refuse a leaking split unless it is official, and add other findings as report notes."""
    samples = split.samples
    found = examine(samples.table)
    if found.leaks and not samples.official_protocol:
        raise PadlabError(
            f"{samples.name}: {found.leaks[0]} Figures from this split would flatter the "
            f"detector. Move each to one side, or pass {option('protocol', 'none')} to let padlab "
            "make the split.",
            "leak",
        )
    leaks = [
        prefixed("The official split leaks, which flatters the figures. ", leak)
        for leak in found.leaks
    ]
    notes = (*leaks, *found.unreadable, *found.duplicates, *found.shortcuts)
    warning = samples.people_warning or next(iter(leaks), None)
    return replace(split, samples=replace(samples.noted(*notes), people_warning=warning))
