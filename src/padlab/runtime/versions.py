"""The versions of ONNX Runtime that give an int8 detector the same scores.

Its float kernels change in their last bits now and then, as LayerNormalization's did in 1.30.
Rounding to 8 bits turns such a change into a whole step, and each later layer adds more.
"""

import onnxruntime

RUNNING: str = onnxruntime.__version__
_SUPPORTED = ("1.30.", "1.31.", "1.32.")
"""As in pyproject.toml. Run benchmarks/runtime_versions.py before widening them."""


def is_supported(version: str) -> bool:
    return version.startswith(_SUPPORTED)


def drift_caution(precision: str, fixed_with: str | None) -> str | None:
    versions = {RUNNING, fixed_with or RUNNING}
    if precision != "int8" or fixed_with == RUNNING or all(map(is_supported, versions)):
        return None
    other = f"ONNX Runtime {fixed_with}" if fixed_with else "another ONNX Runtime"
    return (
        f"This int8 detector's threshold was fixed with {other}, and this is {RUNNING}. Decisions "
        "near it may differ. Install that version, or fix a new threshold with `padlab export`."
    )
