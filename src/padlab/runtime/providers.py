"""The ONNX Runtime provider that a user asks for, which is either honoured or refused."""

import onnxruntime

from padlab.support.errors import PadlabError, listing
from padlab.support.progress import log
from padlab.support.sessions import open_session

CPU = "CPUExecutionProvider"
_GPUS = ("cuda", "migraphx", "rocm", "dml")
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
        name = next((gpu for gpu in _GPUS if gpu in installed), "cpu")
    if name not in installed:
        raise PadlabError(
            f"ONNX Runtime has no provider '{typed}' here. Choose {listing(['auto', *installed])}, "
            f"or install a build that has it. {_INSTALL}"
        )
    if name == "cpu":
        return open_session(graph, cpu_threads)
    try:
        session = open_session(graph, 1, [installed[name], CPU])
        if session.get_providers()[0] == installed[name]:
            return session
        cause = "it fell back to the CPU"
    except RuntimeError as error:
        cause = " ".join(str(error).split())
    problem = f"ONNX Runtime could not start the provider '{name}' ({cause})."
    if _short(typed) != "auto":
        raise PadlabError(f"{problem} Check its driver and libraries. {_INSTALL}")
    log.warning(f"{problem} The CPU is used.")
    return open_session(graph, cpu_threads)


def _short(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")
