"""Finding a detector by its folder or by its name."""

from dataclasses import replace
from pathlib import Path

from padlab.ready.names import READY
from padlab.ready.padlab_face import padlab_face
from padlab.runtime.folder import read_detector
from padlab.runtime.spec import CLASSIFIER_FILE, StoredDetector
from padlab.support.files import bytes_digest


def find_detector(folder: Path) -> StoredDetector:
    """Read a detector folder, or build the ready detector of that name.

    If a folder has the same name as a ready detector, the folder is used.
    """
    if str(folder) not in READY or folder.is_dir():
        return read_detector(folder)
    if str(folder) == "silent-face":
        from padlab.ready.silent_face import silent_face  # ONNX is slow to import.

        stored = silent_face()
    else:
        stored = padlab_face(str(folder))
    graph = b"" if CLASSIFIER_FILE in stored.spec.files else stored.classifier
    return replace(stored, sha256=bytes_digest(stored.spec.model_dump_json().encode() + graph))
