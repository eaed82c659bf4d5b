"""The credits, licences and warnings that go with a detector wherever it is written.

They follow from detector.json alone, so a detector from an earlier release gets them too when it is
calibrated or exported. `licences/parts.toml` lists the parts.
"""

import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from importlib.resources import files

from padlab.runtime.spec import DetectorSpec

NOTICES_FILE = "NOTICES.txt"

_PACKAGE = files("padlab")
_LICENCES = _PACKAGE / "runtime" / "licences"
_FULL_TEXTS = ("MIT", "BSD-3-Clause", "Apache-2.0")
_SYNTHETIC = "It was trained on synthetic captures. Do not rely on it for real ones."


def notices(spec: DetectorSpec) -> list[str]:
    """Return what the detector says of itself, then its parts' notices, then their licences."""
    about = (spec.notice, spec.caution, spec.synthetic and _SYNTHETIC, spec.taught)
    parts = list(_of_parts(spec))
    named = " ".join([spec.notice or "", *parts])
    licences = [
        (_LICENCES / f"{name}.txt").read_text("utf-8").rstrip()
        for name in _FULL_TEXTS
        if re.search(rf"\b{re.escape(name)}\b", named, re.IGNORECASE)
    ]
    return [*(str(own) for own in about if own), *parts, *licences]


def notices_file(spec: DetectorSpec) -> bytes:
    opening = f"Notices for the detector {spec.model}. Keep this file with it."
    return (f"\n\n{'-' * 80}\n\n".join([opening, *notices(spec)]) + "\n").encode()


def _of_parts(spec: DetectorSpec) -> Iterator[str]:
    for part in tomllib.loads((_LICENCES / "parts.toml").read_text("utf-8"))["part"]:
        has_model = any(fnmatchcase(spec.model, pattern) for pattern in part.get("models", ()))
        if has_model or spec.finder in part.get("finders", ()):
            yield part.get("notice") or (_PACKAGE / part["file"]).read_text("utf-8").rstrip()
