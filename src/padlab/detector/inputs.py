"""What `padlab score` is pointed at: captures, folders and manifests."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from padlab.data.folders import list_captures
from padlab.data.manifest import MANIFEST_NAME, read_manifest
from padlab.data.samples import ROOT, Samples, file_of
from padlab.data.sources import DataSource, filtered, load_samples
from padlab.detector.detector import Detector
from padlab.detector.scoring import PROCESSED_AS
from padlab.errors import PadlabError, listing
from padlab.tables.labels import attack_type_of, label_of
from padlab.tables.read import TABLE_SUFFIXES


def gather_inputs(source: DataSource) -> Samples:
    """Unlike the data of a run, these need no labels. They keep those that they have."""
    parts = [_read(path, source) for path in source.paths]
    tables = [part.table for part in parts]
    if len(tables) > 1:  # two inputs may each hold a live/1.jpg
        tables = [_from_here(table) for table in tables]
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    joined = Samples(pl.concat(tables, how="diagonal"), listing(source.paths), tuple(notes))
    return filtered(joined, source.where)


def with_groups(table: pl.DataFrame, detector: Detector, group: str | None) -> pl.DataFrame:
    """Give `group` to the rows that have none, and refuse a wrong one before any is scored."""
    groups = detector.spec.groups
    if groups is None:
        if group:
            raise PadlabError("This detector treats everyone alike. Leave --group out.")
        return table
    own = [name for name in (PROCESSED_AS, groups.column) if name in table.columns]
    default = pl.lit(detector.known_group(group) if group else None, pl.String)
    table = table.with_columns(pl.coalesce(*own, default).alias(PROCESSED_AS))
    firsts = table.unique(PROCESSED_AS, keep="first", maintain_order=True)
    spellings = {}
    for path, typed in firsts["path", PROCESSED_AS].rows():
        try:
            spellings[typed] = detector.known_group(typed)
        except PadlabError as error:
            raise PadlabError(f"{path}: {error}") from None
    return table.with_columns(pl.col(PROCESSED_AS).replace_strict(spellings))


def _read(path: Path, source: DataSource) -> Samples:
    if not path.exists():
        raise PadlabError(f"{path} does not exist. Give a capture, a folder or a manifest.")
    if path.is_dir():
        return _read_folder(path, source)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return _as_for_a_run(path, source) if source.protocol else _read_manifest(path, source)
    return _listed([path], path.absolute().parent)


def _as_for_a_run(path: Path, source: DataSource) -> Samples:
    return load_samples(source.model_copy(update={"paths": (path,), "where": ()}))


def _read_manifest(path: Path, source: DataSource) -> Samples:
    return read_manifest(
        path, columns=source.columns, bona_fide_label=source.bona_fide_label, need_labels=False
    )


def _read_folder(folder: Path, source: DataSource) -> Samples:
    """As a run would read it, or else as a plain list of captures."""
    names = list_captures(folder)
    asked = bool(source.path_pattern or source.protocol)
    if (folder / MANIFEST_NAME).is_file() and not asked:
        samples = _read_manifest(folder / MANIFEST_NAME, source)
        note = f"Scoring the captures that {folder / MANIFEST_NAME} lists."
        if unlisted := len(set(names) - set(samples.table["path"])):
            note += f" It leaves out {unlisted:,} of those in the folder."
        return samples.changed(samples.table, note)
    if not names:
        raise PadlabError(f"{folder} holds no images or videos.")
    try:
        return _as_for_a_run(folder, source)
    except PadlabError as error:
        if asked:
            raise
        files = [folder / name for name in names]
        if any(label_of(part) for name in names for part in name.split("/")[:-1]):
            return replace(_listed(files, None), notes=(f"No labels were read: {error}",))
        return _listed(files, folder.absolute())


def _listed(files: list[Path], folder: Path | None) -> Samples:
    """Labelled by their folder's own name. A name further up may mean something else."""
    table = pl.DataFrame({"path": [file.as_posix() for file in files], ROOT: str(Path.cwd())})
    if folder is None or (label := label_of(folder.name)) is None:
        return Samples(table, "captures")
    attack_type = pl.lit(attack_type_of(folder.name), pl.String)
    table = table.with_columns(label=pl.lit(label), attack_type=attack_type)
    return Samples(table, "captures", (f"Captures in '{folder.name}' are labelled {label}.",))


def _from_here(table: pl.DataFrame) -> pl.DataFrame:
    here = Path.cwd()
    files = map(file_of, table.select(ROOT, "path").iter_rows(named=True))
    paths = [(f.relative_to(here) if f.is_relative_to(here) else f).as_posix() for f in files]
    return table.with_columns(pl.Series("path", paths), pl.lit(str(here)).alias(ROOT))
