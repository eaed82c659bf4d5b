"""Exporting a finished run again, in another precision."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
from pydantic import BaseModel, ValidationError

from padlab.data.captures import require_files, with_digests
from padlab.data.samples import Samples, file_of
from padlab.data.splitting.splits import fitted_rows
from padlab.detector.folder import check_detector_output, read_detector, write_detector
from padlab.detector.heads import LinearHead, head_of, with_head
from padlab.errors import PadlabError, listing
from padlab.export import Precision
from padlab.export.precision import Exported, Exporter, Settled
from padlab.files import bytes_digest, write_file
from padlab.runs.folder import RunFolder
from padlab.runs.record import read_settings
from padlab.tables.columns import BOX_COLUMNS, DIGEST, FOLD, FRAME, PROCESSED_AS, ROOT, ROW, visible
from padlab.tables.read import read_table
from padlab.training.job import Trained
from padlab.training.probe.adaptation import ready_form

_SOURCE = "export.json"


class _Source(BaseModel):
    """What an export needs beside the fp32 graph, and what shows that nothing has changed."""

    graph: str | None
    """None for a run that started from padlab-face, which keeps no graph of its own."""
    rows: str
    captures: list[str]
    fold_heads: list[tuple[list[float], float]]
    per_group: bool
    fitted_on_detector: bool = False
    """The heads were fitted on the features of the run's own detector."""


def keep_for_export(
    folder: RunFolder, table: pl.DataFrame, trained: Trained, exported: Exported
) -> None:
    rows = fitted_rows(table)
    source = _Source(
        graph=bytes_digest(trained.graph) if trained.graph else None,
        rows=_fingerprint(fitted_rows(visible(table))),
        captures=rows[DIGEST].to_list(),
        fold_heads=[(head.weight.tolist(), head.bias) for head in trained.fold_heads],
        per_group=bool(exported.detector.spec.threshold.by_group),
        fitted_on_detector=trained.settled is not None,
    )
    write_file(folder.model / _SOURCE, source.model_dump_json())


def export_run(run: Path, precision: Precision, out: Path, *, overwrite: bool = False) -> Exported:
    """Write a new detector. Its threshold is fixed on its own scores of the run's dev rows."""
    if precision not in get_args(Precision):
        raise PadlabError(
            f"There is no precision '{precision}'. Choose {listing(get_args(Precision))}."
        )
    folder = RunFolder(run)
    read_settings(folder)
    check_detector_output(out, overwrite=overwrite)
    source, graph = _read_source(folder)
    heads = [LinearHead(np.array(weight, np.float32), bias) for weight, bias in source.fold_heads]
    own = read_detector(folder.detector)
    stored = replace(own, classifier=graph)
    exporter = Exporter(stored, _unchanged_rows(folder, source), heads, per_group=source.per_group)
    same = own.spec.precision == ("int8" if precision == "auto" else precision)
    if source.graph is None and (head := head_of(own.classifier)):
        form = ready_form(precision)
        exported = exporter.export_settled(replace(form, graph=with_head(form.graph, head)))
    elif source.fitted_on_detector and same:
        note = f"The head was fitted on the run's own {own.spec.precision} form, which is kept."
        exported = exporter.export_settled(Settled(own.spec.precision, own.classifier, (note,)))
    else:
        exported = exporter.export(precision)
    write_detector(exported.detector, out)
    return exported


def _fingerprint(rows: pl.DataFrame) -> str:
    """Of the columns in samples.csv. It leaves the paths out, so that captures may move."""
    names = ("label", "attack_type", "split", FOLD, FRAME, PROCESSED_AS, *BOX_COLUMNS)
    return bytes_digest(repr([rows[n].to_list() for n in names if n in rows.columns]).encode())


def _read_source(folder: RunFolder) -> tuple[_Source, bytes]:
    mend = "Restore the run folder, or train again."
    try:
        source = _Source.model_validate_json((folder.model / _SOURCE).read_bytes())
        graph = folder.graph.read_bytes() if source.graph else b""
    except FileNotFoundError as error:
        raise PadlabError(f"{error.filename} is missing. {mend}") from None
    except ValidationError:
        raise PadlabError(f"{folder.model / _SOURCE} is damaged. {mend}") from None
    if source.graph and bytes_digest(graph) != source.graph:
        raise PadlabError(f"{folder.graph} is not the graph that the run trained. {mend}")
    return source, graph


def _unchanged_rows(folder: RunFolder, source: _Source) -> pl.DataFrame:
    table = read_table(folder.samples, expect=("path",))
    rows = fitted_rows(table.frame) if {"path", "split", ROOT} <= {*table.frame.columns} else None
    if rows is None or _fingerprint(rows) != source.rows:
        raise PadlabError(
            f"The labels, splits or boxes in {folder.samples} have changed since the run. "
            "Restore the file, or train again."
        )
    samples = Samples(rows, table.name)
    require_files(samples)
    rows = with_digests(samples).table
    changed = rows.filter(rows[DIGEST] != pl.Series(source.captures))
    if changed.height:
        first = changed.row(0, named=True)
        raise PadlabError(
            f"{folder.samples}, row {first[ROW]}: {file_of(first)} has changed since the run "
            f"({changed.height:,} rows in all). Restore the captures, or train again."
        )
    return rows
