"""`padlab roi train`: training a fingertip finder on the training subjects' photos."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import torch
from pydantic import BaseModel, ConfigDict, Field

from padlab.data.captures import FileRows, decode_rows, map_files
from padlab.data.file_facts import with_files_examined
from padlab.data.samples import DataSource, Row, Samples, file_of
from padlab.data.splitting.splits import DEFAULT_SHARES, SplitRule, split_samples
from padlab.runtime.imaging.decode import Pixels, image_header
from padlab.runtime.imaging.fingertips.by_network import NetworkFinder, letterbox
from padlab.runtime.imaging.fingertips.by_outline import OutlineFinder
from padlab.runtime.imaging.fingertips.cues import floats
from padlab.runtime.imaging.fingertips.folder import FinderRecord, check_finder_output, write_finder
from padlab.support.errors import CaptureError, PadlabError
from padlab.support.files import bytes_digest
from padlab.support.progress import log
from padlab.tables.columns import DIGEST
from padlab.tables.values import Conditions
from padlab.training.fingertips.annotations import (
    Annotation,
    check_boxes_output,
    no_boxes,
    read_annotations,
    save_annotations,
)
from padlab.training.fingertips.cutouts import cutouts_for
from padlab.training.fingertips.export import export_finder
from padlab.training.fingertips.fit import BoxedPhoto, fit
from padlab.training.fingertips.network import build_network
from padlab.training.fingertips.survey import count_misses, survey

_CHECKED_PHOTOS = 8


class FinderSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    data: DataSource = DataSource()
    boxes: Path | None = None
    labelled: bool = True
    hold_out: Conditions = ()
    seed: int = Field(default=0, ge=0, lt=2**32)
    backbone: str
    random_weights: bool = False
    size: int = Field(ge=64, le=2048, multiple_of=32)
    epochs: int | None = Field(default=None, ge=1)


def train_finder(
    samples: Samples,
    settings: FinderSettings,
    out: Path,
    *,
    save_boxes: Path | None = None,
    overwrite: bool = False,
) -> FinderRecord:
    """Train and write a finder. Return its record, with its results on the dev and test photos."""
    check_finder_output(out, overwrite=overwrite)
    if save_boxes:
        check_boxes_output(save_boxes)
        if out.resolve() in (save_boxes.resolve(), *save_boxes.resolve().parents):
            raise PadlabError(
                f"The finder replaces all of {out}. Put --save-boxes outside it.", "bad_output"
            )
    samples = _split(samples, settings)
    table = samples.table
    for note in samples.notes:
        log.info(note)
    annotations = _annotations(samples, settings.boxes, save_boxes)
    train, train_boxes = _annotated(table, annotations, ("train",))
    held_out, held_out_boxes = _annotated(table, annotations, ("dev", "test"))

    torch.manual_seed(settings.seed)
    size = settings.size
    network = build_network(settings.backbone, size, pretrained=not settings.random_weights)
    _require_valid_boxes(held_out, held_out_boxes)
    with tempfile.TemporaryFile() as scratch:
        squares = np.memmap(scratch, np.uint8, "w+", shape=(train.height + 1, size, size, 3))
        examples = _examples(train, train_boxes, squares)
        # The generated scenes are too varied for a network with random weights to learn in time.
        cutouts = [] if settings.random_weights else cutouts_for(train, train_boxes, settings.seed)
        fit(network, examples, cutouts, size=size, epochs=settings.epochs, seed=settings.seed)
        log.info("Exporting to ONNX")
        checked = [letterbox(example.photo, size)[0] for example in examples[:_CHECKED_PHOTOS]]
        graph = export_finder(network, checked)

    result = count_misses(survey(NetworkFinder(graph), held_out, held_out_boxes))
    record = FinderRecord(
        sha256=bytes_digest(graph),
        synthetic=samples.synthetic,
        settings=settings.model_dump(mode="json"),
        held_out=result._asdict(),
        subjects=_distinct(train, "subject"),
        videos=_distinct(train, "video"),
        captures=_distinct(train, DIGEST),
    )
    check_finder_output(out, overwrite=overwrite)
    write_finder(graph, record, out)
    return record


def _annotations(
    samples: Samples, source: Path | None, save_to: Path | None
) -> list[Annotation | None]:
    """Return the boxes that the user gave or, if there are none, those of the default finder."""
    table, rows = samples.table, samples.table.to_dicts()
    annotations = read_annotations(rows, source)
    if any(annotation and annotation.boxes for annotation in annotations):
        if save_to:
            raise PadlabError(
                "--save-boxes saves the default finder's boxes, which are not used when you give "
                "your own. Drop --save-boxes.",
                "unused_option",
            )
    elif source:
        raise no_boxes(samples.name, source)
    else:
        log.info("No boxes were given, so the default finder draws them for training and testing.")
        annotations = [found.annotation for found in survey(OutlineFinder(), table, annotations)]
        if not any(annotations):
            raise PadlabError(
                f"The default finder found no fingertip in {samples.name}. Photograph one finger "
                "in front of a plain background, or draw the boxes yourself and pass --boxes.",
                "too_few_captures",
            )
        if save_to:
            save_annotations(rows, annotations, save_to)
    if without := annotations.count(None):
        log.info(f"{without:,} of {table.height:,} captures have no box and are left out.")
    return annotations


def _split(samples: Samples, settings: FinderSettings) -> Samples:
    """Split the samples. With labels, `padlab run` splits the same data and options alike."""
    if settings.hold_out and not settings.labelled:
        raise PadlabError(
            "--hold-out needs photos that are labelled as bona fide or attack, and no --no-labels. "
            "You can give a split column in the manifest instead.",
            "unknown_label",
        )
    shares = DEFAULT_SHARES if settings.labelled else (0.8, 0.0, 0.2)
    rule = SplitRule(settings.hold_out, shares=shares, seed=settings.seed)
    return split_samples(with_files_examined(samples), rule).samples


def _annotated(
    table: pl.DataFrame, annotations: Sequence[Annotation | None], splits: Sequence[str]
) -> tuple[pl.DataFrame, list[Annotation]]:
    rows = enumerate(zip(table["split"], annotations, strict=True))
    kept = {i: annotation for i, (split, annotation) in rows if annotation and split in splits}
    return table[list(kept)], list(kept.values())


def _require_valid_boxes(table: pl.DataFrame, annotations: Sequence[Annotation]) -> None:
    """Check every box now, so that a faulty one stops the command before training."""
    for row, annotation in zip(table.iter_rows(named=True), annotations, strict=True):
        with suppress(CaptureError):  # An unreadable photo is counted later.
            annotation.in_pixels(row["path"], *image_header(file_of(row))[:2])


def _examples(
    table: pl.DataFrame, annotations: Sequence[Annotation], squares: np.memmap
) -> list[BoxedPhoto]:
    """Read the photos into `squares`, which is on disk, so that memory use does not grow."""

    def read(position: int, row: Row, picture: Pixels | CaptureError) -> BoxedPhoto | None:
        if isinstance(picture, CaptureError):
            log.info(f"Left out {row['path']}: {picture}")
            return None
        height, width = picture.shape[:2]
        boxes = annotations[position].in_pixels(row["path"], width, height)
        squares[position], scale = letterbox(picture, squares.shape[1])
        corners = floats([(x, y, x + w, y + h) for x, y, w, h in boxes]).reshape(-1, 4)
        rows, columns = (max(1, round(side * scale)) for side in (height, width))
        return BoxedPhoto(squares[position, :rows, :columns], corners * scale)

    def of_file(rows: FileRows) -> Iterator[tuple[int, BoxedPhoto | None]]:
        return ((decoded[0], read(*decoded)) for decoded in decode_rows(rows))

    examples = [photo for photo in map_files(of_file, table, "Reading photos") if photo]
    if not any(len(example.corners) for example in examples):
        raise PadlabError(
            "No readable photo of a training subject has a box. Add boxes for more subjects.",
            "too_few_captures",
        )
    return examples


def _distinct(table: pl.DataFrame, column: str) -> list[str]:
    return table[column].drop_nulls().unique().sort().to_list()
