"""Running a classifier graph on ONNX Runtime.

A graph takes one capture at a time, so a score never depends on other captures in a batch. The
output `logit` is the log odds of bona fide. A graph with a linear head also outputs `embedding`,
which is the head's input. padlab-face also outputs `ceiling` and `covered`: see `Outputs`.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from padlab.runtime.imaging.preparation import GraphInputs
from padlab.runtime.providers import CPU, open_on, run_guard
from padlab.support.cores import Done, Item, parallel_map, usable_cores
from padlab.support.sessions import open_session

LOGIT, EMBEDDING, CEILING, COVERED = "logit", "embedding", "ceiling", "covered"
_MOST_THREADS_A_CAPTURE = 4


@dataclass(frozen=True)
class Outputs:
    """The classifier's outputs for one region."""

    logit: float
    embedding: NDArray[np.float32] | None
    ceiling: float = math.inf
    """The log odds of bona fide from a second test, for masks. It caps `logit`."""
    covered: float = -math.inf
    """The log odds that the mouth and nose are covered."""


def probability(logit: float) -> float:
    """Return the sigmoid in float64, since float32 would round all confident scores to 1."""
    return float(np.exp(-np.logaddexp(0.0, -logit)))


class Classifier:
    """A classifier is safe to share between threads. Its scores do not depend on `threads`."""

    def __init__(self, graph: bytes, *, threads: int | None = None, provider: str = "cpu") -> None:
        self._graph, self._workers = graph, threads or usable_cores()
        threads = threads or usable_cores(_MOST_THREADS_A_CAPTURE)
        self._session = open_on(graph, provider, threads)
        on_cpu = self._session.get_providers()[0] == CPU
        self._for_workers = None if on_cpu and threads > 1 else self._session
        self._local, self._guard = threading.local(), run_guard(self._session)
        shapes = {output.name: output.shape for output in self._session.get_outputs()}
        self._names = list(shapes)
        self.width: int | None = shapes[EMBEDDING][-1] if EMBEDDING in shapes else None

    def run(self, inputs: GraphInputs) -> Outputs:
        session = getattr(self._local, "session", self._session)
        with self._guard:
            outputs = dict(zip(self._names, session.run(None, inputs), strict=True))
        embedding = outputs[EMBEDDING][0] if EMBEDDING in outputs else None
        numbers = {n: float(outputs[n].item()) for n in (LOGIT, CEILING, COVERED) if n in outputs}
        return Outputs(embedding=embedding, **numbers)

    def map(self, work: Callable[[Item], Done], items: Sequence[Item]) -> Iterator[Done]:
        """Apply `work`, which calls `run`, to the items in parallel. Yield the results in order.

        Each item gets one core, so that one item is decoded while another is classified.
        """
        if self._workers == 1 or len(items) <= self._workers:
            return map(work, items)
        session = self._for_workers or open_session(self._graph)
        self._for_workers = session
        use_session = partial(setattr, self._local, "session", session)
        return parallel_map(work, items, self._workers, use_session)
