"""Calling a user's function as a detector. It takes a path, and returns a score or a decision."""

import math
import numbers
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from padlab.runtime.results import Result
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.support.user_code import function_digest, load_function, name_function, short_name
from padlab.support.user_thread import OverdueError, UserThread
from padlab.tables.columns import LAB_FAILURE
from padlab.tables.decisions import decision_score
from padlab.tables.formats import flattened
from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK, BONA_FIDE

Function: TypeAlias = Callable[[Path], Any]

NO_DECISION = "no_decision"
TIMEOUT = "timeout"
"""The code of a call that passed its time limit, which may be the product's fault or the lab's."""
DEFAULT_RETRIES = 3
DEFAULT_TIMEOUT = 300.0
FIRST_WAIT = 0.5
"""The first retry waits this many seconds. Each further retry waits twice as long."""
_KEYS = ("score", "decision", "code", "reason")


def check_timeout(timeout: float) -> None:
    if not (0 <= timeout <= threading.TIMEOUT_MAX):
        raise PadlabError(
            f"{option('timeout')} takes a number of seconds, or 0 for no limit.", "bad_option"
        )


@dataclass(frozen=True)
class Answer:
    """An answer holds the cells that one capture adds to the score table."""

    score: float | None = None
    decision: str | None = None
    code: str | None = None
    reason: str | None = None
    seconds: float | None = None
    answered_at: str | None = None
    others: Mapping[str, str | None] = field(default_factory=dict)
    """The function's other keys, with their values as text."""
    failed: bool = False
    """Whether the call raised an exception or was given up on, so that it may be made again."""


def failure(reason: str, code: str = LAB_FAILURE) -> Answer:
    return Answer(decision=NO_DECISION, code=code, reason=reason, failed=True)


@dataclass(frozen=True)
class UserDetector:
    function: Function
    name: str
    digest: str
    retries: int
    timeout: float
    thread: UserThread | None
    """The thread that runs the function. With no time limit, the caller's own thread does."""

    @classmethod
    def of(
        cls, given: Function | str, retries: int = DEFAULT_RETRIES, timeout: float = 0
    ) -> "UserDetector":
        name = name_function(given) if callable(given) else given
        thread = UserThread() if timeout else None
        # What a file opens when it is loaded may work only on the thread that loaded it.
        function = thread.call(partial(load_function, name)) if thread else load_function(name)
        return cls(function, short_name(name), function_digest(name), retries, timeout, thread)

    def ask(self, file: Path) -> Answer:
        """Call the function on a file, retrying after an exception.

        If the last try also raises, the answer has the code `lab_failure`. A call that passes the
        time limit is not retried, since it is still running.
        """
        call = partial(self.function, file)
        for tries in range(self.retries + 1):
            time.sleep(FIRST_WAIT * 2 ** (tries - 1) if tries else 0)
            started = time.perf_counter()
            try:
                returned = self.thread.call(call, self.timeout) if self.thread else call()
            except OverdueError:
                answer = failure(f"No answer within {self.timeout:g} seconds", TIMEOUT)
                break
            except (Exception, SystemExit) as error:
                answer = failure(" ".join(f"{type(error).__name__}: {error}".split())[:300])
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
                f"with any of the keys {', '.join(_KEYS)}.",
                "bad_function",
            ) from None


def _as_answer(returned: object) -> Answer:
    parts = _parts(returned)
    score, word = parts.get("score"), parts.get("decision")
    if isinstance(score, bool | np.bool_) or (score is not None and math.isinf(float(score))):
        raise TypeError
    score = None if score is None or math.isnan(float(score)) else float(score)
    code, reason = (None if parts.get(key) is None else str(parts[key]) for key in _KEYS[2:])
    others = dict(flattened({key: value for key, value in parts.items() if key not in _KEYS}))
    answer = Answer(score, None, code, reason, others=others, failed=code == LAB_FAILURE)
    if word is None:
        return answer
    meaning = float(word) if isinstance(word, bool | np.bool_) else decision_score(str(word))
    if meaning is None:
        raise ValueError
    if not math.isnan(meaning):
        return replace(answer, decision=BONA_FIDE if meaning else ATTACK)
    if not code:
        # An audit knows a non-response by its code, so the function's own words stand in for one.
        code = reason if column_name(str(word)) == NO_DECISION else str(word)
        reason = reason or str(word)
    return replace(answer, score=None, decision=NO_DECISION, code=code, reason=reason)


def _parts(returned: object) -> Mapping[str, Any]:
    if returned is None:
        return {}
    if isinstance(returned, Result):
        return {key: getattr(returned, key) for key in _KEYS}
    if isinstance(returned, Mapping) and not set(returned).isdisjoint((*_KEYS, "error")):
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
