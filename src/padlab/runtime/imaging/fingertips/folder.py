"""The folder that `padlab roi train` writes: a graph, and a record of what it was trained on."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from padlab.support.errors import PadlabError
from padlab.support.files import bytes_digest, staged_folder, write_file
from padlab.support.graph_safety import is_self_contained
from padlab.support.outputs import check_folder
from padlab.support.validation import validating

_GRAPH, _RECORD = "finder.onnx", "finder.json"


class FinderRecord(BaseModel):
    """A finder's training record. It names subjects, so it stays in the finder's folder.

    Detectors copy only the graph.
    """

    format: Literal[1] = 1
    sha256: str
    synthetic: bool
    settings: dict[str, object]
    held_out: dict[str, int]
    subjects: list[str]
    videos: list[str]
    captures: list[str]
    """The digest of each capture that the finder was trained on."""


def check_finder_output(folder: Path, *, overwrite: bool) -> None:
    check_folder(folder, (_GRAPH, _RECORD), overwrite=overwrite, replaced_as="a finder")


def write_finder(graph: bytes, record: FinderRecord, folder: Path) -> None:
    with staged_folder(folder) as scratch:
        (scratch / _GRAPH).write_bytes(graph)
        write_file(scratch / _RECORD, record.model_dump_json(indent=2), private=True)


def read_finder(folder: Path) -> tuple[bytes, FinderRecord]:
    for name in (_RECORD, _GRAPH):
        if not (folder / name).is_file():
            raise PadlabError(
                f"{folder} is not a finder folder: it has no {name}. Give the --out folder of "
                "`padlab roi train`.",
                "missing_file",
            )
    with validating(
        f"{folder / _RECORD} is damaged, or from a newer padlab", "Copy it again.", "bad_detector"
    ):
        record = FinderRecord.model_validate_json((folder / _RECORD).read_bytes())
    graph = (folder / _GRAPH).read_bytes()
    if bytes_digest(graph) != record.sha256:
        raise PadlabError(
            f"{folder / _GRAPH} is damaged: its hash is not the one in {_RECORD}. "
            "Copy the finder again.",
            "bad_detector",
        )
    if not is_self_contained(graph):
        raise PadlabError(
            f"The finder in {folder} takes weights from other files (ONNX external data), which a "
            "finder may not do. Train it again.",
            "bad_detector",
        )
    return graph, record
