"""The service's Prometheus metrics.

Clients set only the label `device`, whose values are capped.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from padlab.runtime.classifier import probability
from padlab.runtime.results import Decision, Result
from padlab.scoring.detector import Detector
from padlab.support.errors import Code
from padlab.support.version import padlab_version

_RECENT = 1000
_REFUSALS = (400, 401, 403, 404, 408, 409, 410, 413, 415, 422, 429, 503)
MOST_DEVICES = 50
"""Any further device counts as "other", so that a client cannot fill the memory with new names."""
_LONGEST_DEVICE = 64
_SCORE_BUCKETS = [probability(log_odds) for log_odds in range(-26, 27, 2)]
"""Even steps of the log odds. Even steps of the score would put most live captures in the last."""


class Metrics:
    def __init__(self, detector: Detector, admitted: Callable[[], int]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Info("padlab_detector", "The detector that is served.", registry=registry).info(
            {
                "sha256": detector.sha256 or "",
                "model": detector.spec.model,
                "threshold": str(detector.spec.threshold.value),
                "version": padlab_version(),
            }
        )
        self._recent: deque[Decision] = deque(maxlen=_RECENT)
        self._decisions = Counter(
            "padlab_decisions", "Captures by decision.", ["decision"], registry=registry
        )
        self._devices: set[str] = set()
        self._codes = Counter(
            "padlab_no_decisions",
            "Captures with no decision, by code.",
            ["code"],
            registry=registry,
        )
        self._by_device = Counter(
            "padlab_device_decisions",
            "Captures by the caller's device label, the decision and its code.",
            ["device", "decision", "code"],
            registry=registry,
        )
        self._refusals = Counter(
            "padlab_refusals", "Refused requests by HTTP status.", ["status"], registry=registry
        )
        self._opened = Counter("padlab_sessions_opened", "Opened sessions.", registry=registry)
        self._ended = Counter(
            "padlab_sessions",
            "Finished sessions by decision and code. The other opened ones were abandoned.",
            ["decision", "code"],
            registry=registry,
        )
        self._seconds = Histogram(
            "padlab_check_seconds",
            "Seconds from the end of an upload to its decision.",
            registry=registry,
        )
        self._scores = Histogram(
            "padlab_score",
            "Scores of the captures that got a decision.",
            buckets=_SCORE_BUCKETS,
            registry=registry,
        )
        self._session_scores = Histogram(
            "padlab_session_score",
            "Scores of the finished sessions that have one.",
            buckets=_SCORE_BUCKETS,
            registry=registry,
        )
        Gauge(
            "padlab_checks_in_progress",
            "Captures that are uploading, waiting or being judged.",
            registry=registry,
        ).set_function(admitted)
        ratios = Gauge(
            "padlab_decision_ratio",
            f"Each decision's share of the last {_RECENT} captures.",
            ["decision"],
            registry=registry,
        )
        # Each series starts at 0, since rate() misses the first event of a series that appears with
        # it.
        for decision in get_args(Decision):
            self._decisions.labels(decision)
            ratios.labels(decision).set_function(partial(self._share, decision))
        for decision in ("bona_fide", "attack"):
            self._ended.labels(decision, "")
        for code in (*detector.spec.checks, detector.modality.not_found.code, "unreadable"):
            self._codes.labels(code)
        for status in _REFUSALS:
            self._refusals.labels(status)

    def decided(self, result: Result, seconds: float, device: str | None) -> None:
        if result.code:
            self._codes.labels(result.code).inc()
        if device:
            device = "".join(filter(str.isprintable, device))[:_LONGEST_DEVICE]
            if len(self._devices) < MOST_DEVICES:
                self._devices.add(device)
            label = device if device in self._devices else "other"
            self._by_device.labels(label, result.decision, result.code or "").inc()
        self._recent.append(result.decision)
        self._decisions.labels(result.decision).inc()
        self._seconds.observe(seconds)
        if result.score is not None:
            self._scores.observe(result.score)

    def session_opened(self) -> None:
        self._opened.inc()

    def session_ended(self, decision: Decision, code: Code | None, score: float | None) -> None:
        self._ended.labels(decision, code or "").inc()
        if score is not None:
            self._session_scores.observe(score)

    def refused(self, status: int) -> None:
        if status in _REFUSALS:
            self._refusals.labels(status).inc()

    def _share(self, decision: Decision) -> float:
        return self._recent.count(decision) / len(self._recent) if self._recent else float("nan")
