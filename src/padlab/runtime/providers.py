"""The ONNX Runtime provider that a user asks for, which is either honoured or refused."""

import threading
from contextlib import AbstractContextManager, nullcontext

import onnxruntime

from padlab.support.devices import chosen_device
from padlab.support.errors import PadlabError, listing
from padlab.support.progress import log
from padlab.support.sessions import open_session

CPU = "CPUExecutionProvider"
_GPUS = ("cuda", "migraphx", "rocm", "dml")
_SETTINGS = {"cuda": {"use_tf32": "0"}}
"""TF32 keeps 10 bits of each number, so it would move the scores of an fp32 detector."""
_ONE_RUN_AT_A_TIME = ("DmlExecutionProvider",)
_INSTALL = (
    "For cuda, run `pip uninstall onnxruntime` first, since the two packages share their files, "
    "and then `pip install onnxruntime-gpu`."
)


def provider_for(typed: str, precision: str) -> str:
    """A GPU would leave most of an int8 graph's operators to the CPU."""
    if precision == "int8" and _short(typed) in _GPUS:
        raise PadlabError(
            f"An int8 detector runs on the CPU, not on '{typed}'. Write one for a GPU with "
            "`padlab export RUN --precision fp32 --out FOLDER`."
        )
    return "cpu" if precision == "int8" and _short(typed) == "auto" else typed


def open_on(graph: bytes, typed: str, cpu_threads: int) -> onnxruntime.InferenceSession:
    """The CPU comes last, for the few operators that another provider lacks."""
    installed = {_short(name): name for name in onnxruntime.get_available_providers()}
    installed.pop("azure", None)  # it calls a remote service, and computes nothing
    name = _short(typed)
    if name == "auto":
        allowed = () if chosen_device() == "cpu" else _GPUS
        name = next((gpu for gpu in allowed if gpu in installed), "cpu")
    if name not in installed:
        raise PadlabError(
            f"ONNX Runtime has no provider '{typed}' here. Choose {listing(['auto', *installed])}, "
            f"or install a build that has it. {_INSTALL}"
        )
    if name == "cpu":
        return open_session(graph, cpu_threads)
    try:
        session = open_session(graph, 1, [(installed[name], _SETTINGS.get(name, {})), CPU])
        if session.get_providers()[0] == installed[name]:
            return session
        cause = "it fell back to the CPU"
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        cause = " ".join(str(error).split())
    problem = f"ONNX Runtime could not start the provider '{name}' ({cause})."
    if _short(typed) != "auto":
        raise PadlabError(f"{problem} Check its driver and libraries. {_INSTALL}")
    log.warning(f"{problem} The CPU is used.")
    return open_session(graph, cpu_threads)


def run_guard(session: onnxruntime.InferenceSession) -> AbstractContextManager[object]:
    """To hold around each run. DirectML forbids concurrent runs on one session."""
    return threading.Lock() if session.get_providers()[0] in _ONE_RUN_AT_A_TIME else nullcontext()


def _short(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")
