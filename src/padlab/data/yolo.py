"""YOLO's label files, with one box per line, and exports whose classes are PAD labels."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl
import yaml

from padlab.data.samples import Samples
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import image_header
from padlab.support.advice import CodedWarning
from padlab.support.errors import CaptureError, PadlabError
from padlab.support.progress import track
from padlab.tables.columns import BOX_COLUMNS, ROOT, ROW
from padlab.tables.labels import LabelWords, parse_labels, parse_splits, split_of
from padlab.tables.read import Table
from padlab.tables.text import read_text

YOLO_SUFFIXES = (".yaml", ".yml")


def read_yolo_boxes(path: Path) -> list[tuple[str, Box]]:
    """Return each line's class and box, with the box in fractions of the photo's size."""
    boxes = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if not line.strip():
            continue
        kind, *cells = line.split()
        try:
            x, y, width, height = map(float, cells)
            if not all(0 <= value <= 1.01 for value in (x, y, width, height)):
                raise ValueError
        except ValueError:
            raise PadlabError(
                f"{path}, line {number}: this is not a YOLO box. On each line, write the class, "
                "then the centre's x and y, the width and the height as fractions of the photo.",
                "bad_annotation",
            ) from None
        boxes.append((kind, Box(x - width / 2, y - height / 2, width, height)))
    return boxes


def yolo_text(boxes: Iterable[Box], width: float, height: float) -> str:
    """Return a label file's text for boxes of the class 0, which are in pixels of a photo."""
    shares = (np.divide((*box.centre, *box[2:]), (width, height) * 2) for box in boxes)
    return "".join("0 {:.6f} {:.6f} {:.6f} {:.6f}\n".format(*values) for values in shares)


def read_yolo_export(
    root: Path, paths: list[str], words: LabelWords, *, labelled: bool
) -> Samples | None:
    """Read a YOLO export as one row per box.

    Return None for another kind of folder, or for an export whose classes are not PAD labels if the
    labels can come from elsewhere or are not needed.
    """
    images = [path for path in paths if "images/" in path and "images" in path.split("/")]
    if not images or not (classes := _class_names(root)):
        return None
    if not all(map(words.label_of, classes.values())):
        in_class_folders = any(words.label_of(part) for part in images[0].split("/")[:-1])
        if in_class_folders or not labelled:
            return None
    rows = [
        row
        for path in track(images, "Reading boxes", len(images))
        for row in _rows(root, path, classes)
    ]
    if not rows:
        raise PadlabError(
            f"No image in {root} has a box. Put YOLO's labels folder beside images.",
            "bad_annotation",
        )
    schema = dict.fromkeys(("path", "label", "split", *BOX_COLUMNS), pl.String)
    frame = pl.DataFrame(rows, schema, orient="row").with_row_index(ROW, offset=1)
    frame = parse_splits(parse_labels(Table(frame, str(root)), words)).frame
    samples = Samples(frame.with_columns(pl.lit(str(root.absolute())).alias(ROOT)), str(root))
    if left_out := len(paths) - frame["path"].n_unique():
        return samples.noted(
            CodedWarning(
                f"{left_out:,} images have no box, and so no label, and are left out.",
                "rows_left_out",
            )
        )
    return samples


def _class_names(root: Path) -> dict[str, str]:
    """Map each class number to its name, from data.yaml or else classes.txt."""
    for path in sorted(path for path in root.iterdir() if path.suffix.lower() in YOLO_SUFFIXES):
        try:
            content = yaml.load(
                path.read_bytes(), yaml.BaseLoader
            )  # It keeps `no` and `1` as text.
        except yaml.YAMLError:
            raise PadlabError(
                f"{path} is not readable YAML in UTF-8. Export it again.", "bad_file"
            ) from None
        names = content.get("names") if isinstance(content, dict) else None
        if isinstance(names, list | dict):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {str(number): str(name) for number, name in pairs}
    listed = root / "classes.txt"
    lines = read_text(listed).strip().splitlines() if listed.is_file() else []
    return {str(number): line.strip() for number, line in enumerate(lines)}


def _rows(root: Path, path: str, classes: dict[str, str]) -> list[tuple[str | None, ...]]:
    above, _, below = f"/{path}".rpartition("/images/")
    text = root / PurePosixPath(above.lstrip("/"), "labels", below).with_suffix(".txt")
    boxes = read_yolo_boxes(text) if text.is_file() else []
    if unknown := [kind for kind, _ in boxes if kind not in classes]:
        raise PadlabError(
            f"{text} has the class {unknown[0]}, which has no name. Add it to data.yaml or "
            f"classes.txt in {root}.",
            "bad_annotation",
        )
    split = next(filter(None, map(split_of, path.split("/")[:-1])), None)
    try:
        width, height, _ = image_header(root / path)
    except CaptureError:  # The row has no box, and is reported as unreadable later.
        return [(path, classes[kind], split, *[None] * 4) for kind, _ in boxes]
    scale = (width, height, width, height)
    return [
        (
            path,
            classes[kind],
            split,
            *(str(round(v * s, 1)) for v, s in zip(box, scale, strict=True)),
        )
        for kind, box in boxes
    ]
