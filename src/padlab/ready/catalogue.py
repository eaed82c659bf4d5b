"""Finding a detector by its folder or by its name."""

from dataclasses import replace
from pathlib import Path

from padlab.ready.names import READY
from padlab.ready.padlab_face import padlab_face
from padlab.runtime.folder import read_detector, spec_file
from padlab.runtime.spec import StoredDetector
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
    # This is the hash that it has when it is exported to a folder.
    return replace(stored, sha256=bytes_digest(spec_file(stored, stored.spec.files)))
