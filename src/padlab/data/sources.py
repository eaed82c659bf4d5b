"""Load samples from manifests, data frames, class folders, public data sets or single files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, Unpack

from padlab.data.datasets.frame_folders import sample_frame_folders
from padlab.data.datasets.joining import join_class_lists, join_sets, join_unlabelled
from padlab.data.datasets.known import DATA_SETS, read_known_set
from padlab.data.datasets.layout import NO_PROTOCOL
from padlab.data.folders import (
    list_files,
    list_folder,
    read_class_folders,
    with_skipped_counted,
    without_class_folders,
)
from padlab.data.label_files import label_files, read_label_files
from padlab.data.labelling_tools import CVAT_NAME
from padlab.data.manifest import MANIFEST_NAME, read_manifest
from padlab.data.reading import Reading
from padlab.data.samples import DataSource, Samples
from padlab.data.yolo import YOLO_SUFFIXES, read_yolo_export
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option, with_keywords
from padlab.support.validation import as_options
from padlab.tables.columns import ROOT
from padlab.tables.header import column_name
from padlab.tables.labels import USUAL_WORDS
from padlab.tables.path_labels import LEVEL
from padlab.tables.read import TABLE_SUFFIXES, TableSource
from padlab.tables.values import rows_where

SampleSource: TypeAlias = Samples | TableSource | Sequence[str | os.PathLike[str]]


@with_keywords
def load_samples(
    data: SampleSource, *, labelled: bool = True, **reading: Unpack[Reading]
) -> Samples:
    """List captures and their labels, without decoding any picture.

    Parameters
    ----------
    data : str, path, list of paths, data frame or Samples
        A manifest, a folder, several of those, or a Polars or pandas data frame. A manifest or
        frame has the columns `path` and `label`. Its paths are relative to the manifest, or for a
        frame to the working folder. A folder may hold class folders such as `live` and `spoof`, a
        known public data set, or a YOLO, Roboflow or Hugging Face export. CVAT's and Label Studio's
        exports count as manifests. `Samples` are returned as they are.
    labelled : bool, default=True
        Whether labels are required. With False, they are read if there are any, and `data` may
        also name single images or videos.
    path_pattern : str, default=None
        For a folder: read the names in each path as columns, as in "{device}/{subject}/{label}/*".
        The pattern must match the whole path below the folder. `**` matches any number of folders.
    protocol : str, default=None
        For a known public data set: the published protocol whose split to use. The default is the
        set's official split. For any data, "none" drops the given split, so that padlab makes one.
    frames : int, default=15
        The most frames to take from each video or folder of frames. They are evenly spaced. A
        video file stays one row until it is scored or trained on.
    bona_fide_label : str, int or list of those, default=()
        Your own labels or folder names that mean bona fide, such as 1. padlab never guesses what 0
        and 1 mean.
    attack_label : str, int or list of those, default=()
        Your own labels or folder names that mean an attack. Each also becomes an attack type.
    columns : dict, default={}
        Maps padlab's column names to those in your table, as in {"label": "class"}, or to a level
        of folders, as in {"subject": "folder_1"}.
    where : dict or list of str, default=()
        Keep only the rows that have these values, as in {"device": ["a", "b"]} or ["device=a"].
        A row must match in every column that is named, but any one value of a column will do.
    encoding : str, default=None
        The text encoding of a table that is not UTF-8, such as "cp1252".
    matching_names : {"same-person", "different-people"}, default=None
        Whether subjects with matching names, such as 007 and 7, or the same name in two sets, are
        one person. If there are such names and this is not given, loading stops and asks for it.

    Returns
    -------
    Samples
        The table of captures. Its labels are "bona_fide" and "attack".

    Examples
    --------
    >>> import padlab
    >>> len(padlab.load_samples("manifest.csv"))
    80
    >>> len(padlab.load_samples("manifest.csv", where={"device": "a", "tone": "dark"}))
    20

    A folder's names can give the labels and other columns.

    >>> samples = padlab.load_samples("a", path_pattern="{subject}/{label}/*")
    >>> samples.to_frame().select("path", "subject", "label", "attack_type").row(2)
    ('000/print/2.png', '000', 'attack', 'print')
    """
    if isinstance(data, Samples):
        if reading:
            raise PadlabError(
                f"These samples are already read, so {listing(reading)} cannot be applied. Pass "
                "that to load_samples with the original data.",
                "unused_option",
            )
        return data
    data = [data] if isinstance(data, str | os.PathLike) else data
    with as_options():
        paths = tuple(map(Path, data)) if isinstance(data, Sequence) else ()
        source = DataSource.model_validate({"paths": paths, **reading})
    _refuse_inapplicable_options(source)
    if not isinstance(data, Sequence):
        samples = _read_table(data, source, labelled)
    elif not data:
        raise PadlabError(
            "The list of data is empty. Give a manifest or a folder of captures.", "no_rows"
        )
    else:
        first, *others = parts = [_read(path, source, labelled) for path in source.paths]
        if not others:
            samples = first
        elif _are_lists_of_one_set(source, parts):
            samples = join_class_lists(parts, source.matching_names)
        elif labelled:
            samples = join_sets(source.paths, parts, source.matching_names)
        else:
            samples = join_unlabelled(source.paths, parts)
    return filtered(replace(samples, source=source), source.where)


def _are_lists_of_one_set(source: DataSource, parts: Sequence[Samples]) -> bool:
    """Tell whether the inputs are lists of one folder, named by class like real.txt."""
    named = all(path.is_file() and source.label_words.label_of(path.stem) for path in source.paths)
    return named and len({root for part in parts for root in part.table[ROOT].unique()}) == 1


def input_files(source: DataSource) -> list[Path]:
    """Return the inputs of `source`, which no output may overwrite."""
    return [_manifest_in(path, source) or path for path in source.paths]


def _refuse_inapplicable_options(source: DataSource) -> None:
    if source.path_pattern and all(path.is_file() for path in source.paths):
        raise PadlabError(
            f"{option('path_pattern')} reads a folder, and this is a manifest. Give the folder, "
            "or add the columns to the manifest.",
            "unused_option",
        )
    no_tables = all(
        path.is_dir() and not label_files(path) and not (path / CVAT_NAME).is_file()
        for path in input_files(source)
    )
    if source.columns and source.paths and no_tables and not _names_levels(source):
        raise PadlabError(
            f"{option('columns')} renames a manifest's column, and this is a folder. Leave it out, "
            f"or name a level such as folder_1, without {option('path_pattern')}.",
            "unused_option",
        )
    if source.encoding and source.paths and no_tables:
        raise PadlabError(
            f"{option('encoding')} says how a manifest's text is encoded, and this is a folder. "
            "Leave it out.",
            "unused_option",
        )


def _names_levels(source: DataSource) -> bool:
    """Tell whether `columns` gives a role to a level of folders, which a pattern does itself."""
    names = map(column_name, source.columns.values())
    return not source.path_pattern and any(name.startswith(LEVEL) for name in names)


def _drops_split(source: DataSource) -> bool:
    return (source.protocol or "").strip().casefold() == NO_PROTOCOL


def _needs_known_set(source: DataSource) -> bool:
    return bool(source.protocol) and not _drops_split(source)


def _manifest_in(folder: Path, source: DataSource) -> Path | None:
    by_names = source.path_pattern or _needs_known_set(source)
    return folder / MANIFEST_NAME if (folder / MANIFEST_NAME).is_file() and not by_names else None


def _cvat_in(folder: Path, paths: list[str], source: DataSource) -> Path | None:
    """Return the folder's CVAT export, unless the names of folders give the labels."""
    if source.path_pattern or not (folder / CVAT_NAME).is_file():
        return None
    names = {name for path in paths for name in path.split("/")[:-1]}
    return None if any(map(source.label_words.label_of, names)) else folder / CVAT_NAME


def _read(path: Path, source: DataSource, labelled: bool) -> Samples:
    if not path.exists():
        raise PadlabError(
            f"{path} does not exist. Give a manifest or a folder of captures.", "missing_file"
        )
    if path.suffix.lower() in YOLO_SUFFIXES and path.is_file():
        raise PadlabError(
            f"{path} describes a YOLO export. Give its folder, {path.parent}.", "bad_file"
        )
    if path.is_dir():
        paths, others = list_folder(path)
        if manifest := _manifest_in(path, source) or (labelled and _cvat_in(path, paths, source)):
            samples = _read_table(manifest, source, labelled)
            return _with_unlisted_counted(samples, manifest.name, path, paths)
        samples = _with_chosen_split(_read_folder(path, paths, source, labelled), source)
        return with_skipped_counted(samples, others)
    if labelled or path.suffix.lower() in (*TABLE_SUFFIXES, ".xml"):
        return _read_table(path, source, labelled)
    return list_files(path.parent, [path.name])


def _read_table(table: TableSource, source: DataSource, labelled: bool) -> Samples:
    samples = read_manifest(table, source, labelled=labelled)
    if _needs_known_set(source):
        raise _no_protocols(samples.name, source)
    return _with_chosen_split(samples, source)


def _with_unlisted_counted(samples: Samples, table: str, root: Path, paths: list[str]) -> Samples:
    """Name the table that a folder was read from, and count the captures that it does not list."""
    inside = samples.table["path"].str.strip_prefix(f"{root.absolute().as_posix()}/")
    unlisted = len(set(paths) - set(inside.str.strip_prefix("./")))
    others = f" It leaves out {unlisted:,} other captures in the folder." if unlisted else ""
    return samples.noted(f"Reading the captures that {table} lists.{others}")


def _read_folder(root: Path, paths: list[str], source: DataSource, labelled: bool) -> Samples:
    if not paths:
        raise PadlabError(f"{root} holds no images or videos.", "no_rows")
    by_names = source.path_pattern or _names_levels(source)
    samples = None if by_names else read_known_set(root, paths, source.protocol or None)
    if samples is None and _needs_known_set(source):
        raise _no_protocols(str(root), source)
    words = source.label_words
    if samples is None and not by_names:
        samples = read_yolo_export(root, paths, words, labelled=labelled)
    if samples is None and not by_names:
        tables = label_files(root)
        if samples := read_label_files(root, tables, source, labelled=labelled):
            samples = _with_unlisted_counted(samples, tables[0].name, root, paths)
    if samples is None and not (labelled or by_names or words != USUAL_WORDS):
        samples = without_class_folders(root, paths)
    if samples is None:
        samples = read_class_folders(root, paths, source)
        if labelled or source.matching_names:
            samples = samples.with_one_name_each(source.matching_names)
    return sample_frame_folders(samples, source.frames)


def _with_chosen_split(samples: Samples, source: DataSource) -> Samples:
    if not _drops_split(source):
        return samples
    return replace(samples, table=samples.table.drop("split"), official_protocol=None)


def _no_protocols(name: str, source: DataSource) -> PadlabError:
    return PadlabError(
        f"{option('protocol')} {source.protocol} needs the folder of a known data set "
        f"({listing((known.title for known in DATA_SETS), 20)}), and {name} is not read as one. "
        f"Drop {option('protocol')}, or choose a test set with {option('hold_out')}.",
        "unused_option",
    )


def filtered(samples: Samples, where: tuple[str, ...]) -> Samples:
    if not where:
        return samples
    kept = rows_where(samples.table, where, samples.name)
    left_out = samples.table.height - kept.height
    return samples.changed(kept, f"The filter {', '.join(where)} leaves out {left_out:,} rows.")
