"""Recognise a public data set by the file names in a folder, and read it with a protocol."""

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
    """Teach padlab to recognise a data set by its file names, and to read it.

    `load_samples` then uses the data set's reader for any folder whose paths match its pattern.
    The registration lasts until the program ends. For the command line, make this call in a
    module that your package names in the entry point group "padlab.plugins".

    Parameters
    ----------
    data_set : DataSet
        How to recognise and read the set. It replaces any set that you registered with the same
        key. The key of a built-in set is refused.

    Examples
    --------
    The files here have paths such as a/000/live/0.png.

    >>> import padlab
    >>> def read(found, protocol):
    ...     return found.samples(found.names.select("path", "subject", "label"))
    >>> pattern = "a/(?P<subject>[0-9]+)/(?P<label>[a-z]+)/[^/]+"
    >>> padlab.register_data_set(padlab.DataSet("acme", "Acme faces", pattern, read))
    >>> padlab.load_samples("a").to_frame().select("dataset", "subject", "label").row(0)
    ('acme', '000', 'bona_fide')
    """
    if data_set.key in _BUILT_IN:
        raise PadlabError(
            f"padlab has a data set '{data_set.key}' built in, which cannot be replaced. Choose "
            "another key.",
            "repeated_name",
        )
    try:
        pl.Series([""]).str.contains(_anchored(data_set.pattern))
    except pl.exceptions.PolarsError as error:
        raise PadlabError(
            f"The pattern of {data_set.title} is not valid: {error}", "bad_function"
        ) from None
    DATA_SETS[:] = [*(known for known in DATA_SETS if known.key != data_set.key), data_set]


def recognise(path: Path) -> str | None:
    """Return the key of the known data set in a folder, or None. This lists the whole folder."""
    match = _match(path, _files(path, list_captures(path))) if path.is_dir() else None
    return match[0].key if match else None


def read_known_set(root: Path, paths: list[str], protocol: str | None) -> Samples | None:
    """Read the known data set below `root`, or return None if the captures belong to none."""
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
            "has the columns path and label.",
            "bad_function",
        )
    if samples.table.is_empty():
        raise PadlabError(f"{root} holds no labelled capture. {' '.join(samples.notes)}", "no_rows")
    table = (
        _with_standard_labels(samples.table, data_set)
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
        raise PadlabError(
            f"{root}: {lacking} Restore the data set's lists, or leave out {option('protocol')}.",
            "bad_data_set",
        )
    return samples.noted("With no official split, padlab makes its own for a run.")


def _with_standard_labels(rows: pl.DataFrame, data_set: DataSet) -> pl.DataFrame:
    """Check and standardise a reader's labels and splits, in the same way as a manifest's."""
    numbered = rows.cast(pl.String).with_row_index(ROW, offset=1)
    table = parse_splits(parse_labels(Table(numbered, f"The reader of {data_set.title}")))
    return with_optional_columns(table.frame.drop(ROW))


def with_known_subjects(samples: Samples) -> Samples:
    """Fill in a manifest's missing subjects from file names that belong to a known data set.

    Public lists often hold only a path and a label, and some put one person on two sides.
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
    prefix = "{}/" if len(named) > 1 else ""  # Two sets may both have a subject 001.
    subjects = pl.concat(
        rows.with_columns(subject=prefix.format(key) + pl.col("subject"))
        for key, rows in named.items()
    ).unique("path", keep="first")
    table = table.drop("subject").join(subjects, on="path", how="left", maintain_order="left")
    titles = listing(known.title for known in DATA_SETS if known.key in named)
    note = (
        f"The subjects of {table['subject'].count():,} rows are read from the file names of "
        f"{titles}."
    )
    return samples.changed(table, note)


def _files(root: Path, paths: list[str]) -> pl.DataFrame:
    # The pattern also sees the folders above the root, so that a part of a set, such as Test_files,
    # is recognised.
    above = "/".join(PurePath(os.path.abspath(root)).parts[1:][-4:])  # noqa: PTH100 - keep links
    files = pl.DataFrame({"path": paths}, {"path": pl.String})
    return files.with_columns(whole=f"/{above}/" + pl.col("path"))


def _match(root: Path, files: pl.DataFrame) -> tuple[DataSet, Found] | None:
    matches = [(known, found) for known in DATA_SETS if (found := _find(known, root, files))]
    if len(matches) > 1:
        raise PadlabError(
            f"{root} holds several data sets: {listing(known.title for known, _ in matches)}. "
            "Give each one's own folder, one after another.",
            "bad_layout",
        )
    return matches[0] if matches else None


def _anchored(pattern: str) -> str:
    # Only ASCII letters may ignore case, or a Kelvin sign would match a k. The wildcards must
    # still match any character, so Unicode mode is turned back on for them.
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
    files = others = files.filter(~pl.col("whole").str.contains(_anchored(data_set.pattern)))
    if data_set.passed_over:
        files = others.filter(~pl.col("whole").str.contains(_anchored(data_set.passed_over)))
    if files.height > found.names.height:
        raise PadlabError(
            f"{found.root} holds {data_set.title} ({found.names['path'][0]}) among more captures "
            f"that are no part of it ({files['path'][0]}). Give each set's own folder, or read "
            f"all as class folders with {option('path_pattern')} '**/{{label}}/*'.",
            "bad_layout",
        )
    reasons = {
        f"are not named as in {data_set.title}": files,
        f"are in parts of {data_set.title} that padlab does not use,": others.join(
            files, on="path", how="anti", maintain_order="left"
        ),
    }
    return [
        with_names(
            f"{rows.height:,} files {reason} and are left out", rows["path"], code="rows_left_out"
        )
        for reason, rows in reasons.items()
        if rows.height
    ]


def _find_protocol(data_set: DataSet, root: Path, typed: str | None) -> str:
    if typed is None:
        return OFFICIAL
    key = re.sub(r"[\s_.]", "-", typed.strip().casefold())
    names = (OFFICIAL, *data_set.protocols, NO_PROTOCOL)
    for name in names:
        if name.casefold() == key:
            return name
    reason = (data_set.refusals or {}).get(key, f"It has no protocol '{typed}'.")
    raise PadlabError(
        f"{root} is {data_set.title}. {reason} Its protocols: {listing(names, 30)}.", "unknown_name"
    )
