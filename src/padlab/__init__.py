"""Train, audit and ship presentation attack detectors."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# Both libraries report usage by default, and read these variables when first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from padlab.auditing.audit import audit as audit
    from padlab.auditing.compare import Candidate as Candidate
    from padlab.auditing.compare import compare as compare
    from padlab.detector.detector import Detector as Detector
    from padlab.detector.results import Result as Result
    from padlab.errors import PadlabError as PadlabError

# Loaded on first use, so that a command pays only for the libraries it needs.
_HOMES = {
    "Candidate": "padlab.auditing.compare",
    "Detector": "padlab.detector.detector",
    "PadlabError": "padlab.errors",
    "Result": "padlab.detector.results",
    "audit": "padlab.auditing.audit",
    "compare": "padlab.auditing.compare",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("padlab")
    if name not in _HOMES:
        raise AttributeError(f"module 'padlab' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
