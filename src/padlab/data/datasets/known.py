"""Recognising a public data set from the names in a folder, and reading it by a protocol."""

import os
import re
from dataclasses import replace
from pathlib import Path, PurePath

import polars as pl

from padlab.data.datasets import (
    casia_fasd,
    cefa,
    cefa_challenge,
    celeba_spoof,
    lcc_fasd,
    msu_mfsd,
    nuaa,
    oulu_npu,
    replay_attack,
)
from padlab.data.datasets.layout import NO_PROTOCOL, OFFICIAL, DataSet, Found
from padlab.data.folders import list_captures
from padlab.data.samples import Samples
from padlab.support.advice import with_names
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.columns import DATASET, ROOT, ROW, is_given, with_optional_columns
from padlab.tables.labels import parse_labels, parse_splits
from padlab.tables.read import Table

DATA_SETS = [
    module.DATA_SET
    for module in (
        *(cefa, cefa_challenge, oulu_npu, replay_attack, casia_fasd),
        *(msu_mfsd, celeba_spoof, nuaa, lcc_fasd),
    )
]


_BUILT_IN = {known.key for known in DATA_SETS}


def register_data_set(data_set: DataSet) -> None:
    """Let every command recognise a data set by its file names."""
    if data_set.key in _BUILT_IN:
        raise PadlabError(f"padlab has a data set '{data_set.key}'. Choose another key.")
    try:
        pl.Series([""]).str.contains(_anchored(data_set.pattern))
    except pl.exceptions.PolarsError as error:
        raise PadlabError(f"The pattern of {data_set.title} is not valid: {error}") from None
    DATA_SETS[:] = [*(known for known in DATA_SETS if known.key != data_set.key), data_set]


def recognise(path: Path) -> str | None:
    """The `dataset` value of the known set in a folder. This lists the whole folder."""
    match = _match(path, _files(path, list_captures(path))) if path.is_dir() else None
    return match[0].key if match else None


def read_known_set(root: Path, paths: list[str], protocol: str | None) -> Samples | None:
    """None if the captures below `root` belong to no set that padlab knows."""
    files = _files(root, paths)
    match = _match(root, files)
    if match is None:
        return None
    data_set, found = match
    notes = _stray_notes(data_set, found, files)
    chosen = _find_protocol(data_set, root, protocol)
    samples = data_set.read(found, chosen)
    if not isinstance(samples, Samples) or "path" not in samples.table.columns:
        raise PadlabError(
            f"The reader of {data_set.title} must return found.samples(table), where the table "
            "has the columns path and label."
        )
    if samples.table.is_empty():
        raise PadlabError(f"{root} holds no labelled capture. {' '.join(samples.notes)}")
    table = (
        _in_own_words(samples.table, data_set)
        .sort("path")
        .with_columns(pl.lit(data_set.key).alias(DATASET), pl.lit(str(root.absolute())).alias(ROOT))
    )
    samples = samples.changed(table, *notes)
    if chosen == NO_PROTOCOL:
        return samples
    if is_given(table, "split"):
        name = data_set.title if chosen == OFFICIAL else f"{data_set.title}, protocol {chosen}"
        return replace(samples, official_protocol=name)
    if protocol:
        lacking = " ".join((*samples.notes, "There is no official split."))
        raise PadlabError(f"{root}: {lacking} Put it back, or drop {option('protocol')}.")
    return samples.noted("With no official split, a run makes its own.")


def _in_own_words(rows: pl.DataFrame, data_set: DataSet) -> pl.DataFrame:
    """A reader's labels and splits are checked as a manifest's are."""
    numbered = rows.cast(pl.String).with_row_index(ROW, offset=1)
    table = parse_splits(parse_labels(Table(numbered, f"The reader of {data_set.title}")))
    return with_optional_columns(table.frame.drop(ROW))


def with_known_subjects(samples: Samples) -> Samples:
    """Give a manifest with no subjects those that a known set's file names state.

    Public lists hold a path and a label, and some have one person on two sides.
    """
    table = samples.table
    if is_given(table, "subject"):
        return samples
    files = table.select("path", whole=pl.format("{}/{}", ROOT, "path"))
    root = Path(table[ROOT][0])
    named = {
        known.key: found.names.select("path", subject=known.subject).drop_nulls().unique("path")
        for known in DATA_SETS
        if known.subject is not None and (found := _find(known, root, files))
    }
    named = {key: rows for key, rows in named.items() if rows.height}
    if not named:
        return samples
    prefix = "{}/" if len(named) > 1 else ""  # two sets may both have a subject 001
    subjects = pl.concat(
        rows.with_columns(subject=prefix.format(key) + pl.col("subject"))
        for key, rows in named.items()
    ).unique("path", keep="first")
    table = table.drop("subject").join(subjects, on="path", how="left", maintain_order="left")
    titles = listing(known.title for known in DATA_SETS if known.key in named)
    note = f"The subjects of {table['subject'].count():,} rows are read from the names of {titles}."
    return samples.changed(table, note)


def _files(root: Path, paths: list[str]) -> pl.DataFrame:
    # The folders above count too, so that a part of a set, such as Test_files, is recognised.
    above = "/".join(PurePath(os.path.abspath(root)).parts[1:][-4:])  # noqa: PTH100 - keep links
    files = pl.DataFrame({"path": paths}, {"path": pl.String})
    return files.with_columns(whole=f"/{above}/" + pl.col("path"))


def _match(root: Path, files: pl.DataFrame) -> tuple[DataSet, Found] | None:
    matches = [(known, found) for known in DATA_SETS if (found := _find(known, root, files))]
    if len(matches) > 1:
        raise PadlabError(
            f"{root} holds several data sets: {listing(known.title for known, _ in matches)}. "
            "Give each one's own folder, one after another."
        )
    return matches[0] if matches else None


def _anchored(pattern: str) -> str:
    # Only a to z may ignore their case, or a Kelvin sign would pass for a k. The wildcards must
    # still take any character, so they get Unicode back.
    return "/" + re.sub(r"\[\^/\]|(?<!\\)\.", r"(?u:\g<0>)", f"(?i-u:{pattern})") + "$"


def _find(data_set: DataSet, root: Path, files: pl.DataFrame) -> Found | None:
    pattern = _anchored(data_set.pattern)
    own = files.filter(pl.col("whole").str.contains(pattern))
    if own.is_empty():
        return None
    found = Found(
        root, own.select("path", pl.col("whole").str.extract_groups(pattern)).unnest("whole")
    )
    return found if data_set.confirm is None or data_set.confirm(found) else None


def _stray_notes(data_set: DataSet, found: Found, files: pl.DataFrame) -> list[str]:
    for pattern in filter(None, (data_set.pattern, data_set.passed_over)):
        files = files.filter(~pl.col("whole").str.contains(_anchored(pattern)))
    if files.height > found.names.height:
        raise PadlabError(
            f"{found.root} holds {data_set.title} ({found.names['path'][0]}) among more captures "
            f"that are no part of it ({files['path'][0]}). Give each set's own folder, or read "
            f"all as class folders with {option('path_pattern')} '**/{{label}}/*'."
        )
    if files.is_empty():
        return []
    fact = f"{files.height:,} files are not named as in {data_set.title} and are left out"
    return [with_names(fact, files["path"])]


def _find_protocol(data_set: DataSet, root: Path, typed: str | None) -> str:
    if typed is None:
        return OFFICIAL
    key = re.sub(r"[\s_.]", "-", typed.strip().casefold())
    names = (OFFICIAL, *data_set.protocols, NO_PROTOCOL)
    for name in names:
        if name.casefold() == key:
            return name
    reason = (data_set.refusals or {}).get(key, f"It has no protocol '{typed}'.")
    raise PadlabError(f"{root} is {data_set.title}. {reason} Its protocols: {listing(names, 30)}.")
