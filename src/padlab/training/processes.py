"""The processes that torchrun starts.

The main one runs the command as it would alone: it reads, checks, scores, writes and prints. The
others wait for it to hand out a training, and join in that.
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
_SECONDS_BETWEEN_LOOKS = 0.1
_handed_out = itertools.count()


class CommonError(PadlabError):
    """One that all processes meet at the same step, so they are still fit for the next training."""


def is_main() -> bool:
    return process_count() == 1 or os.environ["RANK"] == "0"


@functools.cache
def shared_store() -> Any:
    """A key-value store for the processes. Unlike a collective operation, it can wait for hours."""
    store, _, _ = next(rendezvous("env://"))
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    prefixed = distributed.PrefixStore(f"padlab/{attempt}", store)  # type: ignore[attr-defined]
    atexit.register(_leave, prefixed)
    return prefixed


def hand_out(task: str) -> None:
    shared_store().set(f"task/{next(_handed_out)}", task)


def tasks() -> Iterator[str]:
    """What the main process hands out, until it ends."""
    for number in itertools.count():
        while not shared_store().check([f"task/{number}"]):
            if shared_store().check([_OVER]):
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        yield shared_store().get(f"task/{number}").decode()


@contextmanager
def in_step() -> Iterator[None]:
    """Work that the processes do together. An error on one ends all, and only that one tells it.

    It ends the process outright: a caller that went on would find the others out of step.
    """
    try:
        yield
    except CommonError:
        raise
    except Exception as error:
        if shared_store().add(_FAILED, 1) > 1:
            # torchrun ends everything at the first exit, so let the one that failed speak first.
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
