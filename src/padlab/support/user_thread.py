"""A thread for a user's code, so that padlab can give up on a call that never returns."""

import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

_Result = TypeVar("_Result")
_Calls: TypeAlias = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class OverdueError(Exception):
    """A call has not returned within its time limit."""


class UserThread:
    """Runs every call on the same thread, since many SDKs and databases require that.

    Python cannot stop a thread, so an overdue call is left running and a new thread takes over.
    The standard thread pool would wait for that call when the program ends.
    """

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._calls: _Calls = SimpleQueue()
        self._stop = weakref.finalize(self, self._calls.put, None)
        threading.Thread(target=_work, args=(self._calls,), daemon=True).start()

    def call(self, function: Callable[[], _Result], seconds: float | None = None) -> _Result:
        outcome: Future[_Result] = Future()
        self._calls.put((function, outcome))
        if not wait([outcome], seconds).done:
            self._stop()
            self._start()
            raise OverdueError
        return outcome.result()


def _work(calls: _Calls) -> None:
    for function, outcome in iter(calls.get, None):
        try:
            outcome.set_result(function())
        except BaseException as error:  # The caller gets it, even if it is SystemExit.
            outcome.set_exception(error)
