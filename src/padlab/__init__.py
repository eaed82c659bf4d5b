"""Train, audit and ship presentation attack detectors."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# Both libraries report usage by default, and read these variables when first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from padlab import metrics as metrics
    from padlab.auditing.audit import audit as audit
    from padlab.auditing.compare import Candidate as Candidate
    from padlab.auditing.compare import compare as compare
    from padlab.auditing.result import Audit as Audit
    from padlab.data.samples import Samples as Samples
    from padlab.data.sources import load_samples as load_samples
    from padlab.detector.calibration.calibrate import calibrate as calibrate
    from padlab.detector.detector import Detector as Detector
    from padlab.detector.importing.import_model import import_model as import_model
    from padlab.detector.results import Region as Region
    from padlab.detector.results import Result as Result
    from padlab.errors import PadlabError as PadlabError
    from padlab.explaining.explain import explain as explain
    from padlab.metrics.sample_size import plan as plan
    from padlab.runs.run import Run as Run
    from padlab.runs.train import train as train

# Loaded on first use, so that a command pays only for the libraries it needs.
_HOMES = {
    "Audit": "padlab.auditing.result",
    "Candidate": "padlab.auditing.compare",
    "Detector": "padlab.detector.detector",
    "PadlabError": "padlab.errors",
    "Region": "padlab.detector.results",
    "Result": "padlab.detector.results",
    "Run": "padlab.runs.run",
    "Samples": "padlab.data.samples",
    "audit": "padlab.auditing.audit",
    "calibrate": "padlab.detector.calibration.calibrate",
    "compare": "padlab.auditing.compare",
    "explain": "padlab.explaining.explain",
    "import_model": "padlab.detector.importing.import_model",
    "load_samples": "padlab.data.sources",
    "plan": "padlab.metrics.sample_size",
    "train": "padlab.runs.train",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("padlab")
    if name == "metrics":
        return importlib.import_module("padlab.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'padlab' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*_HOMES, "metrics", "__version__"]
