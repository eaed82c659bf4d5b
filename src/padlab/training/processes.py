"""Coordinating the processes that torchrun starts.

The main process runs the command as it would alone: it reads, checks, scores, writes and prints.
The others wait until it hands out a training task, and join in that.
"""

import atexit
import functools
import itertools
import os
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import distributed
from torch.distributed.rendezvous import rendezvous

from padlab.support.cores import process_count
from padlab.support.errors import PadlabError
from padlab.support.progress import log

_FAILED, _OVER = "failed", "over"
_SECONDS_BETWEEN_POLLS = 0.1
_handed_out = itertools.count()


class CollectiveError(PadlabError):
    """An error that all processes raise at the same step, so they can all start the next task."""


def is_main() -> bool:
    return process_count() == 1 or os.environ["RANK"] == "0"


@functools.cache
def shared_store() -> Any:
    """Return the processes' key-value store. Unlike a collective operation, it can wait hours."""
    store, _, _ = next(rendezvous("env://"))
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    prefixed = distributed.PrefixStore(f"padlab/{attempt}", store)  # type: ignore[attr-defined]
    atexit.register(_leave, prefixed)
    return prefixed


def hand_out(task: str) -> None:
    shared_store().set(f"task/{next(_handed_out)}", task)


def tasks() -> Iterator[str]:
    """Yield each task that the main process hands out, until that process ends."""
    for number in itertools.count():
        while not shared_store().check([f"task/{number}"]):
            if shared_store().check([_OVER]):
                return
            time.sleep(_SECONDS_BETWEEN_POLLS)
        yield shared_store().get(f"task/{number}").decode()


@contextmanager
def in_step() -> Iterator[None]:
    """Guard work that the processes do together. An error in one of them ends them all.

    Only the first process to fail prints its error. It exits instead of raising the error, because
    a caller that carried on would find the other processes out of step.
    """
    try:
        yield
    except CollectiveError:
        raise
    except Exception as error:
        if shared_store().add(_FAILED, 1) > 1:
            # torchrun stops all processes at the first exit. Let the first to fail print its error.
            time.sleep(2)
        elif isinstance(error, PadlabError | OSError):
            log.error(f"Error: process {os.environ['RANK']}: {error}")
        else:
            traceback.print_exc()
            raise SystemExit(1) from None
        raise SystemExit(2) from None


def _leave(store: Any) -> None:
    if is_main():
        store.set(_OVER, "")
    if distributed.is_initialized():
        distributed.destroy_process_group()
