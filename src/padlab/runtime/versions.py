"""The versions of ONNX Runtime that give an int8 detector the same scores.

ONNX Runtime's float kernels sometimes change in their last bits, as LayerNormalization did in 1.30.
Rounding to 8 bits turns such a change into a whole quantisation step, and each later layer adds to
the difference.
"""

import onnxruntime

from padlab.support.advice import CodedWarning

INSTALLED_VERSION: str = onnxruntime.__version__
_SUPPORTED = ("1.30.", "1.31.", "1.32.")
"""Run benchmarks/runtime_versions.py before adding a version."""
REQUIREMENT = ">=1.30,<1.33"
"""The supported versions as pip reads them, which must match pyproject.toml."""


def is_supported(version: str) -> bool:
    return version.startswith(_SUPPORTED)


def drift_caution(precision: str, chosen_with: str | None) -> str | None:
    """Return a warning if scores may differ from those that the threshold was chosen on."""
    versions = {INSTALLED_VERSION, chosen_with or INSTALLED_VERSION}
    if precision != "int8" or chosen_with == INSTALLED_VERSION or all(map(is_supported, versions)):
        return None
    other = f"ONNX Runtime {chosen_with}" if chosen_with else "another ONNX Runtime"
    return CodedWarning(
        f"This int8 detector's threshold was chosen with {other}, but {INSTALLED_VERSION} is "
        "installed. Decisions on scores near the threshold may differ. Install the version that "
        "it was chosen with, or choose a new threshold with `padlab export`.",
        "other_runtime",
    )
