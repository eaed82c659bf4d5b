"""Calling a user's function as a detector. It takes a path, and returns a score or a decision."""

import math
import numbers
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from padlab.runtime.results import Result
from padlab.support.errors import PadlabError
from padlab.support.user_code import load_function, name_function, short_name
from padlab.tables.columns import LAB_FAILURE
from padlab.tables.decisions import decision_score
from padlab.tables.labels import ATTACK, BONA_FIDE

Function: TypeAlias = Callable[[Path], Any]

NO_DECISION = "no_decision"
DEFAULT_RETRIES = 3
FIRST_WAIT = 0.5
"""The first retry waits this many seconds. Each further retry waits twice as long."""
_KEYS = ("score", "decision", "code", "reason")


@dataclass(frozen=True)
class Answer:
    """An answer holds the cells that one capture adds to the score table."""

    score: float | None = None
    decision: str | None = None
    code: str | None = None
    reason: str | None = None
    seconds: float | None = None
    answered_at: str | None = None

    @property
    def is_lab_failure(self) -> bool:
        return self.code == LAB_FAILURE


def lab_failure(reason: str) -> Answer:
    return Answer(decision=NO_DECISION, code=LAB_FAILURE, reason=reason)


@dataclass(frozen=True)
class UserDetector:
    function: Function
    name: str
    retries: int = DEFAULT_RETRIES

    @classmethod
    def of(cls, given: Function | str, retries: int = DEFAULT_RETRIES) -> "UserDetector":
        name = name_function(given) if callable(given) else given
        return cls(load_function(name), short_name(name), retries)

    def ask(self, file: Path) -> Answer:
        """Call the function on a file, retrying after an exception.

        If the last try also raises, the answer has the code `lab_failure`.
        """
        for tries in range(self.retries + 1):
            time.sleep(FIRST_WAIT * 2 ** (tries - 1) if tries else 0)
            started = time.perf_counter()
            try:
                returned = self.function(file)
            except (Exception, SystemExit) as error:
                answer = lab_failure(" ".join(f"{type(error).__name__}: {error}".split())[:300])
            else:
                answer = self._parse_answer(returned, file)
                break
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return replace(answer, seconds=round(time.perf_counter() - started, 4), answered_at=now)

    def _parse_answer(self, returned: object, file: Path) -> Answer:
        try:
            return _as_answer(returned)
        except (TypeError, ValueError):
            raise PadlabError(
                f"{self.name} returned {returned!r:.200} for {file}. Return a number, a decision "
                "(True, False, 'bona_fide', 'attack' or 'no_decision'), a pair of those, or a dict "
                f"with any of the keys {', '.join(_KEYS)}."
            ) from None


def _as_answer(returned: object) -> Answer:
    parts = _parts(returned)
    score, word = parts.get("score"), parts.get("decision")
    if isinstance(score, bool | np.bool_) or (score is not None and math.isinf(float(score))):
        raise TypeError
    score = None if score is None or math.isnan(float(score)) else float(score)
    code, reason = (None if parts.get(key) is None else str(parts[key]) for key in _KEYS[2:])
    if word is None:
        return Answer(score, None, code, reason)
    meaning = float(word) if isinstance(word, bool | np.bool_) else decision_score(str(word))
    if meaning is None:
        raise ValueError
    if math.isnan(meaning):
        return Answer(None, NO_DECISION, code, reason or (None if code else str(word)))
    return Answer(score, BONA_FIDE if meaning else ATTACK, code, reason)


def _parts(returned: object) -> Mapping[str, Any]:
    if returned is None:
        return {}
    if isinstance(returned, Result):
        return {key: getattr(returned, key) for key in _KEYS}
    if isinstance(returned, Mapping) and not set(returned).isdisjoint(_KEYS):
        return returned
    if isinstance(returned, str | bool | np.bool_):
        return {"decision": returned}
    if isinstance(returned, numbers.Real):
        return {"score": returned}
    if isinstance(returned, tuple | list) and len(returned) == 2:
        first, second = (_parts(part) for part in returned)
        if first.keys().isdisjoint(second):
            return {**first, **second}
    raise TypeError
