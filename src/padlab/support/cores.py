"""Counting the cores that this process may use, and running work on them in parallel."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")


def usable_cores(most: int = 16) -> int:
    """Return the number of cores that this process may use, or OMP_NUM_THREADS if that is set.

    The number is capped at `most`, because each worker may hold a decoded photo in memory.
    """
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit):
        return min(int(limit), most)
    return min(_cores(), most)


@cache
def _cores() -> int:
    """Count the cores with joblib, which respects a container's quota, unlike `os.cpu_count`."""
    from joblib import cpu_count

    return int(cpu_count())


def parallel_map(
    work: Callable[[Item], Done],
    items: Iterable[Item],
    workers: int | None = None,
    start_worker: Callable[[], None] | None = None,
) -> Iterator[Done]:
    """Apply `work` to the items on threads, and yield the results in order.

    Only a few results wait in memory, however many items there are.
    """
    workers = workers or usable_cores()
    pool = ThreadPoolExecutor(workers, initializer=start_worker)
    waiting: deque[Future[Done]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 3 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def process_map(work: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """Apply `work` to the items in other processes, and yield the results in order.

    It uses joblib, which does not rerun the main script as multiprocessing does.
    """
    from joblib import Parallel, delayed

    yield from Parallel(usable_cores(), return_as="generator")(map(delayed(work), items))


def process_count() -> int:
    """Return the number of processes that torchrun started, or 1 without torchrun."""
    # Schedulers also set WORLD_SIZE for their own jobs. Only LOCAL_RANK shows that a launcher such
    # as torchrun started this process.
    return int(os.environ.get("WORLD_SIZE", "1")) if "LOCAL_RANK" in os.environ else 1
