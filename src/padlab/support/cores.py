"""How many cores this process has, and working on several at once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")


def usable_cores(most: int = 16) -> int:
    """Those that this process may use, or OMP_NUM_THREADS where that is set.

    Each worker may hold a decoded photo, hence the default for `most`.
    """
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit):
        return min(int(limit), most)
    return min(_cores(), most)


@cache
def _cores() -> int:
    """joblib knows a container's quota, which the operating system's count ignores."""
    from joblib import cpu_count

    return int(cpu_count())


def parallel_map(
    work: Callable[[Item], Done],
    items: Iterable[Item],
    workers: int | None = None,
    start_worker: Callable[[], None] | None = None,
) -> Iterator[Done]:
    """In order, on threads. Only a few results wait in memory, however many items there are."""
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
    """In order, on processes. Unlike multiprocessing, joblib does not rerun the main script."""
    from joblib import Parallel, delayed

    yield from Parallel(usable_cores(), return_as="generator")(map(delayed(work), items))


def process_count() -> int:
    """How many processes torchrun started, or 1 without it."""
    # Schedulers set WORLD_SIZE for jobs of their own; LOCAL_RANK shows a launcher like torchrun.
    return int(os.environ.get("WORLD_SIZE", "1")) if "LOCAL_RANK" in os.environ else 1
