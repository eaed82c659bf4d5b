"""Opening an ONNX Runtime session with padlab's settings."""

from collections.abc import Sequence

import onnxruntime

# On the CPU, the fused operator is several times slower than the two that it replaces.
_SLOW_OPTIMISERS = ["SkipLayerNormFusion"]


def open_session(
    graph: bytes,
    threads: int = 1,
    providers: Sequence[str | tuple[str, dict[str, str]]] = ("CPUExecutionProvider",),
    *,
    keep_memory: bool = True,
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Errors are raised, so they need not be printed too.
    options.enable_cpu_mem_arena = keep_memory
    # Idle threads may spin between operators, but must stop between calls, or they would take the
    # cores from the image decoder.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # On some Arm processors, KleidiAI quantises each row separately, which changes int8 scores.
    options.add_session_config_entry("mlas.disable_kleidiai", "1")
    return onnxruntime.InferenceSession(
        graph, options, providers, disabled_optimizers=_SLOW_OPTIMISERS, enable_fallback=False
    )
