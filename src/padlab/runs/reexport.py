"""Exports a finished run again, in another precision."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
from pydantic import BaseModel

from padlab.data.captures import require_files, with_digests
from padlab.data.samples import Samples, file_of
from padlab.data.splitting.splits import fitted_rows
from padlab.export import Precision
from padlab.export.deployed import Exported, export
from padlab.export.precision import ChosenForm
from padlab.graphs.heads import LinearHead, head_of, with_head
from padlab.ready import padlab_face
from padlab.runs.folder import RunFolder
from padlab.runs.record import read_settings
from padlab.runtime.folder import check_detector_output, read_detector, write_detector
from padlab.runtime.spec import StoredDetector
from padlab.support.errors import PadlabError, listing
from padlab.support.files import bytes_digest, write_file
from padlab.support.validation import validating
from padlab.tables.columns import BOX_COLUMNS, DIGEST, FOLD, FRAME, PROCESSED_AS, ROOT, ROW, visible
from padlab.tables.read import read_table
from padlab.training.job import Trained
from padlab.training.probe.adaptation import ready_form

_INPUTS_FILE = "export.json"


class _ExportInputs(BaseModel):
    """What a later export needs beside the fp32 graph, with digests that reveal any change."""

    graph: str | None
    """The fp32 graph's digest, or None if the run started from padlab-face and so stores none."""
    rows: str
    captures: list[str]
    fold_heads: list[tuple[list[float], float]]
    per_group: bool
    fitted_on_detector: bool = False
    """Whether the heads were fitted on features from the run's own exported detector."""


def keep_for_export(
    folder: RunFolder, table: pl.DataFrame, trained: Trained, exported: Exported
) -> None:
    rows = fitted_rows(table)
    inputs = _ExportInputs(
        graph=bytes_digest(trained.graph) if trained.graph else None,
        rows=_fingerprint(fitted_rows(visible(table))),
        captures=rows[DIGEST].to_list(),
        fold_heads=[(head.weight.tolist(), head.bias) for head in trained.fold_heads],
        per_group=bool(exported.detector.spec.threshold.by_group),
        fitted_on_detector=trained.form is not None,
    )
    write_file(folder.model / _INPUTS_FILE, inputs.model_dump_json(), private=True)


def export_detector(
    source: Path, precision: Precision, out: Path, *, overwrite: bool
) -> StoredDetector:
    """Export a run, or padlab-face, to `out`. `source` is the run's folder or the ready name."""
    if source.exists() or str(source) not in padlab_face.card().thresholds:
        return export_run(source, precision, out, overwrite=overwrite).detector
    check_detector_output(out, overwrite=overwrite)
    form, ready = ready_form(precision), padlab_face.padlab_face(str(source))
    spec = ready.spec.model_copy(update={"precision": form.precision})
    stored = replace(ready, spec=spec, classifier=form.graph)
    write_detector(stored, out)
    return stored


def export_run(run: Path, precision: Precision, out: Path, *, overwrite: bool = False) -> Exported:
    """Write a new detector, and set its threshold from its own scores on the run's dev rows."""
    if precision not in get_args(Precision):
        raise PadlabError(
            f"There is no precision '{precision}'. Choose {listing(get_args(Precision))}.",
            "unknown_name",
        )
    folder = RunFolder(run)
    read_settings(folder)
    check_detector_output(out, overwrite=overwrite)
    inputs, graph = _read_inputs(folder)
    heads = [LinearHead(np.array(weight, np.float32), bias) for weight, bias in inputs.fold_heads]
    own = read_detector(folder.detector)
    rows = _unchanged_rows(folder, inputs)
    same = own.spec.precision == ("int8" if precision == "auto" else precision)
    form: ChosenForm | Precision = precision
    if inputs.graph is None and (head := head_of(own.classifier)):
        ready = ready_form(precision)
        form = replace(ready, graph=with_head(ready.graph, head))
    elif inputs.fitted_on_detector and same:
        note = (
            f"The run's own {own.spec.precision} graph is kept, because the head was fitted on "
            "its features."
        )
        form = ChosenForm(own.spec.precision, own.classifier, (note,))
    stored = replace(own, classifier=graph)
    exported = export(stored, form, rows, heads, per_group=inputs.per_group)
    write_detector(exported.detector, out)
    return exported


def _fingerprint(rows: pl.DataFrame) -> str:
    """Return a digest of the columns of samples.csv that an export depends on.

    It leaves out the paths, so that the captures may be moved.
    """
    names = ("label", "attack_type", "split", FOLD, FRAME, PROCESSED_AS, *BOX_COLUMNS)
    return bytes_digest(repr([rows[n].to_list() for n in names if n in rows.columns]).encode())


def _read_inputs(folder: RunFolder) -> tuple[_ExportInputs, bytes]:
    fix = "Restore the run folder, or train again."
    try:
        with validating(f"{folder.model / _INPUTS_FILE} is damaged", fix):
            inputs = _ExportInputs.model_validate_json((folder.model / _INPUTS_FILE).read_bytes())
        graph = folder.graph.read_bytes() if inputs.graph else b""
    except FileNotFoundError as error:
        raise PadlabError(f"{error.filename} is missing. {fix}", "missing_file") from None
    if inputs.graph and bytes_digest(graph) != inputs.graph:
        raise PadlabError(
            f"{folder.graph} has changed: it is not the graph that the run trained. {fix}",
            "input_changed",
        )
    return inputs, graph


def _unchanged_rows(folder: RunFolder, inputs: _ExportInputs) -> pl.DataFrame:
    table = read_table(folder.samples, expect=("path",))
    rows = fitted_rows(table.frame) if {"path", "split", ROOT} <= {*table.frame.columns} else None
    if rows is None or _fingerprint(rows) != inputs.rows:
        raise PadlabError(
            f"The labels, splits or boxes in {folder.samples} have changed since the run. "
            "Restore the file, or train again.",
            "input_changed",
        )
    samples = Samples(rows, table.name)
    require_files(samples)
    rows = with_digests(samples).table
    changed = rows.filter(rows[DIGEST] != pl.Series(inputs.captures))
    if changed.height:
        first = changed.row(0, named=True)
        raise PadlabError(
            f"{folder.samples}, row {first[ROW]}: {file_of(first)} has changed since the run "
            f"({changed.height:,} rows in all). Restore the captures, or train again.",
            "input_changed",
        )
    return rows
