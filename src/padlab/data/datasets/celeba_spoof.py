"""Read CelebA-Spoof, which has its labels in JSON lists and a face box beside each image."""

import math
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import Field, TypeAdapter

from padlab.data.datasets.layout import DataSet, Found
from padlab.data.samples import Samples
from padlab.runtime.imaging.decode import image_header
from padlab.support.advice import CodedWarning
from padlab.support.errors import CaptureError, PadlabError
from padlab.support.progress import track
from padlab.support.validation import validating
from padlab.tables.columns import BOX_COLUMNS
from padlab.tables.labels import ATTACK, BONA_FIDE

_PROTOCOLS = {
    "1": "protocol1",
    **{
        f"2-{quality}": f"protocol2/test_on_{quality}_quality_device"
        for quality in ("low", "middle", "high")
    },
}
_TYPE_INDEX, _LIGHTING_INDEX, _ENVIRONMENT_INDEX, _SPOOF_INDEX = range(40, 44)
_LIGHTING = {1: "normal", 2: "strong", 3: "back", 4: "dark"}
_ENVIRONMENTS = {1: "indoor", 2: "outdoor"}
_ATTACK_TYPES = dict(
    enumerate(
        (
            *("photo", "poster", "a4", "face_mask", "upper_body_mask", "region_mask"),
            *("pc", "pad", "phone", "3d_mask"),
        ),
        start=1,
    )
)
_BOX_SCALE = 224
_LIST = TypeAdapter(dict[str, Annotated[list[int], Field(min_length=44, max_length=44)]])


def _metas(found: Found) -> Path:
    return found.folder_above(4) / "metas"


def _read(found: Found, protocol: str) -> Samples:
    folder = _metas(found) / _PROTOCOLS.get(protocol, "intra_test")
    listed = pl.concat(_labels(folder, split) for split in ("train", "test"))
    table = found.names.join(listed, on="name").select(
        "path", "label", "attack_type", "subject", "lighting", "environment", "split"
    )
    notes: list[str] = []
    if unlisted := found.names.height - table["path"].n_unique():
        notes.append(
            CodedWarning(
                f"{unlisted:,} images have no label in this protocol and are left out.",
                "rows_left_out",
            )
        )
    if absent := listed.height - table.height:
        notes.append(
            CodedWarning(
                f"{absent:,} images in this protocol's lists are missing.", "partial_data_set"
            )
        )
    files = track(table["path"], "Reading face boxes", table.height)
    boxes = [_box(found.root / path) or (None,) * 4 for path in files]
    columns = pl.DataFrame(boxes, dict.fromkeys(BOX_COLUMNS, pl.String), orient="row")
    if boxless := columns[BOX_COLUMNS[0]].null_count():
        notes.append(
            f"{boxless:,} images have no usable _BB.txt, so padlab finds their faces itself."
        )
    return found.samples(table.hstack(columns), *notes)


def _labels(folder: Path, split: str) -> pl.DataFrame:
    path = folder / f"{split}_label.json"
    if not path.is_file():
        raise PadlabError(
            f"{path} is missing. Unpack all of CelebA-Spoof's metas folder.", "missing_file"
        )
    with validating(f"{path} is damaged", "Restore the data set's list.", "bad_data_set"):
        entries = _LIST.validate_json(path.read_bytes())
    rows = []
    for name, numbers in entries.items():
        spoof = numbers[_SPOOF_INDEX]
        if spoof not in (0, 1):
            raise PadlabError(
                f"{path}, entry {name}: the last number is {spoof}, not 0 or 1. Restore the data "
                "set's list.",
                "bad_data_set",
            )
        kind = _ATTACK_TYPES.get(numbers[_TYPE_INDEX]) if spoof else None
        # Only attacks are annotated with lighting and environment.
        lighting = _LIGHTING.get(numbers[_LIGHTING_INDEX]) if spoof else None
        environment = _ENVIRONMENTS.get(numbers[_ENVIRONMENT_INDEX]) if spoof else None
        label = ATTACK if spoof else BONA_FIDE
        rows.append((name.partition("/")[2], label, kind, lighting, environment, split))
    columns = ("name", "label", "attack_type", "lighting", "environment", "split")
    schema = dict.fromkeys(columns, pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def _box(image: Path) -> tuple[str, ...] | None:
    """Return the face box in pixels, or None. The file gives it as if the image were 224 × 224."""
    try:
        fields = image.with_name(f"{image.stem}_BB.txt").read_bytes().split()
        x, y, width, height = (float(field) / _BOX_SCALE for field in fields[:4])
        columns, rows, _ = image_header(image)
    except (OSError, ValueError, CaptureError):
        return None
    box = (x * columns, y * rows, width * columns, height * rows)
    usable = all(map(math.isfinite, box)) and min(box[2:]) >= 1
    return tuple(str(round(value, 1)) for value in box) if usable else None


DATA_SET = DataSet(
    key="celeba-spoof",
    title="CelebA-Spoof",
    pattern=r"Data/(?P<name>(?:train|test)/(?P<subject>[0-9]+)/(?:live|spoof)/[^/]+)",
    read=_read,
    subject=pl.col("subject"),
    protocols=tuple(_PROTOCOLS),
    confirm=lambda found: _metas(found).is_dir(),
)
