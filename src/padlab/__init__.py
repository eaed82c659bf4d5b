"""Train, audit and ship presentation attack detectors."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# Both libraries report usage by default, and read these variables when first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from padlab import metrics as metrics
    from padlab.adapting.calibration.calibrate import calibrate as calibrate
    from padlab.adapting.importing.import_model import import_model as import_model
    from padlab.auditing.compare import Candidate as Candidate
    from padlab.data.datasets.known import register_data_set as register_data_set
    from padlab.data.datasets.layout import DataSet as DataSet
    from padlab.data.samples import Samples as Samples
    from padlab.data.sources import load_samples as load_samples
    from padlab.diagnosis.describing import describe as describe
    from padlab.diagnosis.explain import explain as explain
    from padlab.diagnosis.stress import stress as stress
    from padlab.export.portable.exporting import export_portable as export_portable
    from padlab.metrics.sample_size import plan as plan
    from padlab.models.registry import register_model as register_model
    from padlab.report.results import Audit as Audit
    from padlab.report.results import audit as audit
    from padlab.report.results import compare as compare
    from padlab.runs.finished_run import Run as Run
    from padlab.runs.train import train as train
    from padlab.runtime.checking.checks import Check as Check
    from padlab.runtime.checking.checks import register_check as register_check
    from padlab.runtime.results import Region as Region
    from padlab.runtime.results import Result as Result
    from padlab.scoring.by_function import score_with as score_with
    from padlab.scoring.detector import Detector as Detector
    from padlab.sessions.session import LivenessSession as LivenessSession
    from padlab.sessions.verdict import SessionResult as SessionResult
    from padlab.support.errors import PadlabError as PadlabError

# Each name is imported on first use, so that a command loads only the libraries that it needs.
_MODULE_OF = {
    "Audit": "padlab.report.results",
    "Candidate": "padlab.auditing.compare",
    "Check": "padlab.runtime.checking.checks",
    "DataSet": "padlab.data.datasets.layout",
    "Detector": "padlab.scoring.detector",
    "LivenessSession": "padlab.sessions.session",
    "PadlabError": "padlab.support.errors",
    "Region": "padlab.runtime.results",
    "Result": "padlab.runtime.results",
    "Run": "padlab.runs.finished_run",
    "Samples": "padlab.data.samples",
    "SessionResult": "padlab.sessions.verdict",
    "audit": "padlab.report.results",
    "calibrate": "padlab.adapting.calibration.calibrate",
    "compare": "padlab.report.results",
    "describe": "padlab.diagnosis.describing",
    "explain": "padlab.diagnosis.explain",
    "export_portable": "padlab.export.portable.exporting",
    "import_model": "padlab.adapting.importing.import_model",
    "load_samples": "padlab.data.sources",
    "plan": "padlab.metrics.sample_size",
    "register_check": "padlab.runtime.checking.checks",
    "register_data_set": "padlab.data.datasets.known",
    "register_model": "padlab.models.registry",
    "score_with": "padlab.scoring.by_function",
    "stress": "padlab.diagnosis.stress",
    "train": "padlab.runs.train",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("padlab")
    if name == "metrics":
        return importlib.import_module("padlab.metrics")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'padlab' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return [*_MODULE_OF, "metrics", "__version__"]
