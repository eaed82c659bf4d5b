"""The record of the captures that a detector was fitted on.

Anyone who has the record can confirm that a given photo trained the detector. It is therefore kept
beside the detector's folder rather than in it, and only its owner can read it.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from padlab.runtime.spec import FittedRole
from padlab.support.files import bytes_digest, file_digest, write_file
from padlab.support.validation import validating


class _Record(BaseModel):
    classifier: str
    """The classifier's SHA-256, which shows if the detector has since been replaced."""
    captures: dict[str, FittedRole]


def capture_digest(path: Path) -> str:
    """Return a hash of a file's content, cut to 96 bits to keep the record small."""
    # Empty files are hashed by their path, so that they do not count as copies of each other.
    if path.stat().st_size == 0:
        return bytes_digest(os.fsencode(path.absolute()))[:24]
    return file_digest(path)[:24]


def _record_path(folder: Path) -> Path:
    own = folder.resolve()
    return own.with_name(f"{own.name}.fitted.json")


def write_fitted(folder: Path, classifier: str, captures: Mapping[str, FittedRole]) -> None:
    if not captures:
        _record_path(folder).unlink(missing_ok=True)
        return
    record = _Record(classifier=classifier, captures=dict(sorted(captures.items())))
    write_file(_record_path(folder), record.model_dump_json(), private=True)


def read_fitted(folder: Path, classifier: str) -> dict[str, FittedRole]:
    """Return the role of each capture that the detector was fitted on, by the capture's digest.

    The result is empty if the detector was copied without its record, or another user opens it.
    """
    path = _record_path(folder)
    if not os.access(path, os.R_OK):
        return {}
    with validating(f"{path} is damaged", "Restore it, or delete it."):
        record = _Record.model_validate_json(path.read_bytes())
    return record.captures if record.classifier == classifier else {}
