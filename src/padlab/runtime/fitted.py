"""The record of the captures that a detector was fitted on.

It would let anyone confirm that a given photo trained the detector. So it lies beside the
detector's folder and not in it, and only its owner can read it.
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
    """The SHA-256 of the detector's classifier, since another detector may take its place."""
    captures: dict[str, FittedRole]


def capture_digest(path: Path) -> str:
    """Identifies a file's content. 96 bits keep a detector's list of them small."""
    if path.stat().st_size == 0:  # empty files are no copies of one capture
        return bytes_digest(os.fsencode(path.absolute()))[:24]
    return file_digest(path)[:24]


def _beside(folder: Path) -> Path:
    own = folder.resolve()
    return own.with_name(f"{own.name}.fitted.json")


def write_fitted(folder: Path, classifier: str, captures: Mapping[str, FittedRole]) -> None:
    if not captures:
        _beside(folder).unlink(missing_ok=True)
        return
    record = _Record(classifier=classifier, captures=dict(sorted(captures.items())))
    write_file(_beside(folder), record.model_dump_json(), private=True)


def read_fitted(folder: Path, classifier: str) -> dict[str, FittedRole]:
    """Empty for a detector that was passed on, or that another user opens."""
    path = _beside(folder)
    if not os.access(path, os.R_OK):
        return {}
    with validating(f"{path} is damaged", "Restore it, or delete it."):
        record = _Record.model_validate_json(path.read_bytes())
    return record.captures if record.classifier == classifier else {}
