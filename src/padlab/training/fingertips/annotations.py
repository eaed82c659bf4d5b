"""Reading fingertip boxes from the manifest, COCO JSON or YOLO text files, and saving them."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pydantic import BaseModel, FiniteFloat

from padlab.data.samples import Row, box_of, file_of, frame_of
from padlab.data.yolo import read_yolo_boxes, yolo_text
from padlab.runtime.imaging.boxes import Box
from padlab.support.errors import PadlabError, listing
from padlab.support.files import staged_folder, write_file
from padlab.support.progress import log
from padlab.support.validation import validating
from padlab.tables.text import read_text

Value = TypeVar("Value")
_Parts = tuple[str, ...]
_CLASSES = "classes.txt"


@dataclass(frozen=True)
class Annotation:
    boxes: tuple[Box, ...]
    """The fingertips' boxes. A photo that shows no fingertip has none."""
    drawn_on: tuple[float, float] | None = None
    """The width and height of the image that the boxes were drawn on, if the file gives them.

    YOLO's coordinates are fractions, so both are 1 there.
    """

    def in_pixels(self, name: str, width: int, height: int) -> list[Box]:
        """Return the boxes in pixels of the upright photo, clipped to its edges."""
        their_width, their_height = self.drawn_on or (width, height)
        across, down = width / their_width, height / their_height
        if self.drawn_on != (1, 1) and not math.isclose(across, down, rel_tol=0.02):
            raise PadlabError(
                f"{name} is {width}×{height} when upright, but its boxes were drawn on "
                f"{their_width:g}×{their_height:g}. Draw them with the EXIF orientation applied.",
                "bad_annotation",
            )
        boxes = []
        for x, y, box_width, box_height in self.boxes:
            left, right = max(x * across, 0), min((x + box_width) * across, width)
            top, bottom = max(y * down, 0), min((y + box_height) * down, height)
            if min(right - left, bottom - top) < 1:
                raise PadlabError(
                    f"A box of {name} covers no pixel of the {width}×{height} photo. Fix the "
                    "box's coordinates, or remove it.",
                    "bad_annotation",
                )
            boxes.append(Box(left, top, right - left, bottom - top))
        return boxes


def read_annotations(rows: Sequence[Row], source: Path | None) -> list[Annotation | None]:
    """Return each row's annotation, or None for a row that has none.

    Without a `source`, the boxes come from the rows' own box columns.
    """
    if source is None:
        boxes = [box_of(row) for row in rows]
        return [Annotation((box,)) if box else None for box in boxes]
    if not source.exists():
        raise PadlabError(
            f"{source} does not exist. Give a COCO JSON file or a YOLO folder.", "missing_file"
        )
    photos = [None if frame_of(row) is not None else file_of(row) for row in rows]
    if source.is_dir():
        return _read_yolo(source, photos)
    return _matched(
        source, _read_coco(source), [photo.parts if photo else None for photo in photos]
    )


def no_boxes(name: str, source: Path) -> PadlabError:
    return PadlabError(
        f"{source} has no box for any photo of {name}. Check that the file names in the two match.",
        "bad_annotation",
    )


def check_boxes_output(folder: Path) -> None:
    """Refuse a folder that is in use, even with --overwrite, since it may hold corrections."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PadlabError(
            f"{folder} already exists, and may hold boxes that you corrected. To use those, pass "
            "it as --boxes. Otherwise delete it, or choose another --save-boxes.",
            "output_exists",
        )


def save_annotations(
    rows: Sequence[Row], annotations: Sequence[Annotation | None], folder: Path
) -> None:
    """Write a YOLO text file for each photo that has an annotation, in folders like the photos'.

    Other photos get no file, because an empty one would say that they show no fingertip.
    """
    photos = [Path(os.path.abspath(file_of(row))) for row in rows]  # noqa: PTH100 - links must stay
    root = os.path.commonpath([photo.parent for photo in photos])
    owners, texts = {Path(_CLASSES): Path(_CLASSES)}, {Path(_CLASSES): "fingertip\n"}
    for row, photo, annotation in zip(rows, photos, annotations, strict=True):
        name = photo.relative_to(root).with_suffix(".txt")
        if annotation and annotation.drawn_on and frame_of(row) is None:
            if owners.setdefault(name, photo) != photo:
                raise PadlabError(
                    f"{photo} and {owners[name]} would both be saved as {name}. Rename the first.",
                    "repeated_name",
                )
            texts[name] = yolo_text(annotation.boxes, *annotation.drawn_on)
    with staged_folder(folder) as scratch:
        for name, text in texts.items():
            write_file(scratch / name, text)
    log.info(f"Wrote the boxes of {len(texts) - 1:,} photos to {folder}, as YOLO text files.")


class _CocoImage(BaseModel):
    id: int | str
    file_name: str
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None


class _CocoBox(BaseModel):
    image_id: int | str
    category_id: int | str = 1
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Coco(BaseModel):
    images: list[_CocoImage]
    annotations: list[_CocoBox]


def _read_coco(path: Path) -> list[tuple[_Parts, Annotation]]:
    with validating(f"{path} is not COCO JSON", "For YOLO labels, give their folder instead."):
        coco = _Coco.model_validate_json(read_text(path))
    boxes: dict[str, list[Box]] = {str(image.id): [] for image in coco.images}
    if len(boxes) < len(coco.images):
        raise PadlabError(
            f"{path} gives two images the same id. Give each image its own id.", "bad_annotation"
        )
    for number, annotation in enumerate(coco.annotations):
        if str(annotation.image_id) not in boxes:
            raise PadlabError(
                f"{path}, annotations.{number}: no image has the id {annotation.image_id}. Fix "
                "that annotation's image_id, or remove the annotation.",
                "bad_annotation",
            )
        boxes[str(annotation.image_id)].append(Box(*annotation.bbox))
    _require_one_class(path, (str(annotation.category_id) for annotation in coco.annotations))
    return [
        (
            PurePosixPath(image.file_name.replace("\\", "/")).parts,
            Annotation(
                tuple(boxes[str(image.id)]),
                (image.width, image.height) if image.width and image.height else None,
            ),
        )
        for image in coco.images
    ]


def _read_yolo(folder: Path, photos: Sequence[Path | None]) -> list[Annotation | None]:
    texts = [(_stem(path.relative_to(folder)), path) for path in sorted(folder.rglob("*.txt"))]
    classes: set[str] = set()
    annotations = [
        _read_yolo_file(path, classes) if path else None
        for path in _matched(folder, texts, [_stem(photo) if photo else None for photo in photos])
    ]
    _require_one_class(folder, classes)
    return annotations


def _stem(path: Path) -> _Parts:
    """Return the part of a path that a photo and its YOLO text file have in common.

    YOLO keeps the two at the same relative path, under `images` and under `labels`.
    """
    return tuple(part for part in path.with_suffix("").parts if part not in ("images", "labels"))


def _read_yolo_file(path: Path, classes: set[str]) -> Annotation:
    boxes = read_yolo_boxes(path)
    classes.update(kind for kind, _ in boxes)
    return Annotation(tuple(box for _, box in boxes), (1, 1))


def _require_one_class(source: Path, classes: Iterable[str]) -> None:
    names = sorted(set(classes))
    if len(names) > 1:
        raise PadlabError(
            f"{source} has boxes of the classes {listing(names)}, but a finder learns only one "
            "class. Keep only the fingertips' boxes, and give them all the same class.",
            "bad_annotation",
        )


def _matched(
    source: Path, entries: Sequence[tuple[_Parts, Value]], photos: Sequence[_Parts | None]
) -> list[Value | None]:
    """Return, for each photo, the entry whose name matches the longest ending of its path."""
    values: dict[_Parts, Value] = {}
    for name, value in entries:
        if name in values:
            raise PadlabError(
                f"{source} names '{'/'.join(name)}' twice. Keep one of them.", "repeated_name"
            )
        values[name] = value
    owners: dict[_Parts, _Parts] = {}
    found: list[Value | None] = []
    for photo in (photo or () for photo in photos):
        endings = (photo[start:] for start in range(len(photo)))
        ending = next((ending for ending in endings if ending in values), None)
        if ending and owners.setdefault(ending, photo) != photo:
            raise PadlabError(
                f"In {source}, '{'/'.join(ending)}' could be {Path(*photo)} or "
                f"{Path(*owners[ending])}. Include the photo's folders in the name.",
                "bad_annotation",
            )
        found.append(values[ending] if ending else None)
    return found
