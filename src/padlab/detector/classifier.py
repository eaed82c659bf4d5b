"""A classifier graph on ONNX Runtime.

A graph takes one capture at a time, so no score can depend on its batch mates. Its output `logit`
is the log odds of bona fide. One with a linear head also outputs `embedding`, the head's input.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from padlab.errors import PadlabError, listing
from padlab.imaging.preparation import GraphInputs

LOGIT, EMBEDDING = "logit", "embedding"
_GPU_PROVIDERS = ("cuda", "migraphx", "rocm", "dml")
_MOST_THREADS_A_CAPTURE = 4
_MOST_WORKERS = 16  # each may hold a decoded photo
# On the CPU, the fused operator is several times slower than the two that it replaces.
_SLOW_OPTIMISERS = ["SkipLayerNormFusion"]

Item = TypeVar("Item")
Done = TypeVar("Done")


@dataclass(frozen=True)
class Outputs:
    logit: float
    embedding: NDArray[np.float32] | None


def probability(logit: float) -> float:
    """In double precision, since single precision would tie all confident scores at 1."""
    return float(np.exp(-np.logaddexp(0.0, -logit)))


def usable_cores() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS where that is set."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit):
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(
    graph: bytes, threads: int, providers: Sequence[str] = ("CPUExecutionProvider",)
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Threads spin between operators, but between calls they would starve the decoder.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        graph, options, providers, disabled_optimizers=_SLOW_OPTIMISERS
    )


class Classifier:
    """Safe to share between threads. Its scores do not depend on `threads`."""

    def __init__(self, graph: bytes, *, threads: int | None = None, provider: str = "cpu") -> None:
        self._graph, self._providers = graph, _providers(provider)
        self._workers = threads or min(usable_cores(), _MOST_WORKERS)
        on_cpu = len(self._providers) == 1
        threads = (threads or min(usable_cores(), _MOST_THREADS_A_CAPTURE)) if on_cpu else 1
        self._session = open_session(graph, threads, self._providers)
        self._for_workers = self._session if threads == 1 else None
        self._local = threading.local()
        self._names = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: GraphInputs) -> Outputs:
        session = getattr(self._local, "session", self._session)
        outputs = dict(zip(self._names, session.run(None, inputs), strict=True))
        embedding = outputs[EMBEDDING][0] if EMBEDDING in outputs else None
        return Outputs(float(outputs[LOGIT].item()), embedding)

    def map(self, work: Callable[[Item], Done], items: Sequence[Item]) -> Iterator[Done]:
        """Do work that calls `run` on several items at once, and yield the results in order.

        Each item gets one core, so that one's decoding overlaps another's inference.
        """
        if self._workers == 1 or len(items) <= self._workers:
            yield from map(work, items)
            return
        session = self._for_workers or open_session(self._graph, 1, self._providers)
        self._for_workers = session
        pool = ThreadPoolExecutor(
            self._workers, initializer=setattr, initargs=(self._local, "session", session)
        )
        waiting: deque[Future[Done]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) > 4 * self._workers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _providers(typed: str) -> list[str]:
    """The CPU comes last, for the operators that another provider lacks."""
    installed = {_short(name): name for name in onnxruntime.get_available_providers()}
    installed.pop("azure", None)  # it calls a remote service, and computes nothing
    name = _short(typed)
    if name == "auto":
        name = next((gpu for gpu in _GPU_PROVIDERS if gpu in installed), "cpu")
    if name not in installed:
        raise PadlabError(
            f"ONNX Runtime has no provider '{typed}' here. Choose {listing(['auto', *installed])}, "
            "or install a build that has it, such as onnxruntime-gpu for cuda."
        )
    return list(dict.fromkeys([installed[name], installed["cpu"]]))


def _short(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")
