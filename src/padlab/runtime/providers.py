"""Choosing an ONNX Runtime execution provider.

If the user names a provider that cannot be used, that is an error: it is never silently replaced.
"""

import sys
import threading
from contextlib import AbstractContextManager, nullcontext, redirect_stdout

import onnxruntime

from padlab.runtime.versions import REQUIREMENT
from padlab.support.advice import CodedWarning
from padlab.support.devices import chosen_device
from padlab.support.errors import PadlabError, listing
from padlab.support.progress import log
from padlab.support.sessions import open_session

CPU = "CPUExecutionProvider"
_GPUS = ("cuda", "migraphx", "rocm", "dml")
_SETTINGS = {"cuda": {"use_tf32": "0"}}
"""TF32 is turned off: it keeps only 10 bits of precision, which would change fp32 scores."""
_ONE_RUN_AT_A_TIME = ("DmlExecutionProvider",)
_INSTALL = (
    "For cuda, run `pip uninstall onnxruntime` first, since the two packages share their files, "
    f'and then `pip install "onnxruntime-gpu[cuda,cudnn]{REQUIREMENT}"`.'
)


def provider_for(typed: str, precision: str) -> str:
    """Return the provider to use for a detector of this precision.

    An int8 detector is refused on a GPU, which would leave most of its operators to the CPU.
    """
    if precision == "int8" and _short(typed) in _GPUS:
        raise PadlabError(
            f"An int8 detector runs on the CPU, not on '{typed}'. To use a GPU, export an fp32 "
            "detector with `padlab export RUN --precision fp32 --out FOLDER`.",
            "unsupported",
        )
    return "cpu" if precision == "int8" and _short(typed) == "auto" else typed


def open_on(graph: bytes, typed: str, cpu_threads: int) -> onnxruntime.InferenceSession:
    """Open a session on the named provider. The CPU runs any operator that the provider lacks."""
    installed = {_short(name): name for name in onnxruntime.get_available_providers()}
    installed.pop("azure", None)  # Azure only calls a remote service, and computes nothing.
    name = _short(typed)
    if name == "auto":
        allowed = () if chosen_device() == "cpu" else _GPUS
        name = next((gpu for gpu in allowed if gpu in installed), "cpu")
    if name not in installed:
        raise PadlabError(
            f"ONNX Runtime has no provider '{typed}' here. Choose {listing(['auto', *installed])}, "
            f"or install a build that has it. {_INSTALL}",
            "device_failed",
        )
    if name == "cpu":
        return open_session(graph, cpu_threads)
    try:
        if name == "cuda":
            # The system's loader does not look where pip puts NVIDIA's libraries. The call prints
            # its complaints, which must not end up among a command's results.
            with redirect_stdout(sys.stderr):
                onnxruntime.preload_dlls()
        session = open_session(graph, 1, [(installed[name], _SETTINGS.get(name, {})), CPU])
        if session.get_providers()[0] == installed[name]:
            return session
        cause = "it fell back to the CPU"
    except Exception as error:  # ONNX Runtime's errors have no common base class.
        cause = " ".join(str(error).split())
    problem = f"ONNX Runtime could not start the provider '{name}' ({cause})."
    if _short(typed) != "auto":
        raise PadlabError(f"{problem} Check its driver and libraries. {_INSTALL}", "device_failed")
    log.warning(CodedWarning(f"{problem} The CPU is used instead.", "cpu_instead"))
    return open_session(graph, cpu_threads)


def run_guard(session: onnxruntime.InferenceSession) -> AbstractContextManager[object]:
    """Return a context to enter around each run, which is a lock for DirectML.

    DirectML forbids concurrent runs on one session.
    """
    return threading.Lock() if session.get_providers()[0] in _ONE_RUN_AT_A_TIME else nullcontext()


def _short(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")
