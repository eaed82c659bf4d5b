"""Read the labels that CVAT and Label Studio export, as a table with a row for each label."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote
from xml.etree import ElementTree

import polars as pl

from padlab.data.samples import DataSource
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError, listing
from padlab.tables.columns import BOX_COLUMNS, OPTIONAL, ROW
from padlab.tables.formats import flattened, json_records
from padlab.tables.other_names import with_own_names
from padlab.tables.read import Table, read_table

CVAT_NAME = "annotations.xml"

_EXPORTS = (
    "From CVAT, export tags or boxes as 'CVAT for images 1.1'. From Label Studio, export choices "
    "as JSON or CSV, or boxes as YOLO."
)
_STUDIO_ADDRESS = r"^/data/(?:local-files/\?d=(.*)|(upload/.*))"
"""Label Studio serves local files and uploads under these addresses."""
_STUDIO_RECORDS = ("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time")


_Rows: TypeAlias = tuple[list[dict[str, str | None]], Counter[str]]
"""An export's rows, and how many things of each kind it holds that give no row."""


def read_capture_list(path: Path, source: DataSource) -> Table:
    """Read a file that lists captures, which is a plain table or a labelling tool's export."""
    read = partial(read_table, expect=("path",), columns=source.columns, encoding=source.encoding)
    suffix = path.suffix.lower() if path.is_file() else None
    tasks = json_records(path, source.encoding) if suffix == ".json" else []
    is_studio = bool(tasks) and {"data", "annotations"} <= tasks[0].keys()
    if suffix != ".xml" and not is_studio:
        table = read(path)
        is_studio = {"annotation_id", "annotator", "lead_time"} <= table.headers.keys()
        return _from_studio(table) if is_studio else table
    try:
        rows, unread = _studio_rows(tasks) if is_studio else _cvat_rows(path)
    except (ElementTree.ParseError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise PadlabError(
            f"{path} is not a readable export ({error}). {_EXPORTS}", "bad_file"
        ) from None
    if not rows:
        raise PadlabError(f"{path} holds no label that padlab reads. {_EXPORTS}", "unknown_label")
    counts = listing(f"{count:,} {kind}" for kind, count in (+unread).items())
    notes = (
        (CodedWarning(f"Some of the export is left out: {counts}.", "rows_left_out"),)
        if counts
        else ()
    )
    frame = pl.DataFrame(rows, infer_schema_length=None)
    table = replace(read(frame), name=str(path), notes=notes)
    return _from_studio(table) if is_studio else table


def _cvat_rows(path: Path) -> _Rows:
    """Give each picture a row for its tag, or else one for each of its boxes."""
    rows: list[dict[str, str | None]] = []
    unread = Counter[str]()
    for image in ElementTree.parse(path).iterfind("image"):
        name, subset = image.attrib["name"], image.get("subset", "")
        # An export that includes the pictures has them in images/, and a project's by subset.
        places = [f"images/{subset}/{name}".replace("//", "/"), f"images/{name}", name]
        file = next((own for own in places if (path.parent / own).is_file()), name)
        part = None if subset == "default" else subset
        marks = image.findall("tag") or image.findall("box")
        if len(image.findall("tag")) > 1:
            raise PadlabError(
                f"{path}: {name} has several tags, so its class is unclear. In CVAT, keep one tag "
                "for the class, and make the others attributes of it.",
                "conflicting_labels",
            )
        unread["pictures with no tag or box"] += not marks
        unread["shapes"] += len(image) - len(marks)
        for mark in marks:
            row = {own.attrib["name"]: own.text for own in mark.iterfind("attribute")}
            row |= {"path": file, "label": mark.get("label"), "subset": part}
            if mark.tag == "box":
                x, y, right, bottom = (float(mark.attrib[n]) for n in ("xtl", "ytl", "xbr", "ybr"))
                box = (str(round(number, 2)) for number in (x, y, right - x, bottom - y))
                row |= dict(zip(BOX_COLUMNS, box, strict=True))
            rows.append(row)
    return rows, unread


def _studio_rows(tasks: list[dict[str, Any]]) -> _Rows:
    """Give each annotation's choices a row, as Label Studio's own CSV export does."""
    rows: list[dict[str, str | None]] = []
    unread = Counter[str]()
    for task in tasks:
        before = len(rows)
        for annotation in task["annotations"]:
            results = [] if annotation.get("was_cancelled") else annotation["result"]
            chosen = [result for result in results if result["type"] == "choices"]
            unread["answers that are not choices"] += len(results) - len(chosen)
            cells = [(own["from_name"], ", ".join(own["value"]["choices"])) for own in chosen]
            if len(dict(cells)) < len(cells):
                raise ValueError("it has choices for single regions, and not for whole pictures")
            if cells:
                rows.append(dict(flattened(task["data"] | dict(cells))))
        unread["tasks with no choice"] += len(rows) == before
    return rows, unread


def _from_studio(table: Table) -> Table:
    """Turn Label Studio's addresses into paths, and keep one row for each capture."""
    table = table.with_frame(table.frame.drop(_STUDIO_RECORDS, strict=False))
    texts = table.frame.select(pl.selectors.string())
    served = [own.name for own in texts if own.str.contains(_STUDIO_ADDRESS).any()]
    if len(served) == 1 and "path" not in texts.columns:
        table = table.renamed({served[0]: "path"})
    table = with_own_names(table)
    table.require("path")
    others = [name for name in table.frame.columns if name not in ("path", ROW, *OPTIONAL)]
    if len(others) == 1 and "label" not in table.frame.columns:
        table = table.renamed({others[0]: "label"})
    if "label" in table.frame.columns:
        boxes = pl.col("label").str.starts_with("[{")
        table.refuse(boxes, "path", f"is labelled with regions. {_EXPORTS}", "bad_file")
    paths = [own and re.sub(_STUDIO_ADDRESS, _relative, own) for own in table.frame["path"]]
    frame = table.frame.with_columns(pl.Series("path", paths, pl.String))
    table = table.with_frame(frame.unique(pl.exclude(ROW), keep="first", maintain_order=True))
    table.refuse(
        pl.col("path").is_duplicated(),
        "path",
        "has annotations that disagree. In Label Studio, keep one of them, and export again.",
        "conflicting_labels",
    )
    return table


def _relative(address: re.Match[str]) -> str:
    return unquote(address[1] or address[2] or "")
