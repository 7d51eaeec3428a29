"""Thread pools for array operations, sized by the thread limits of the numerical libraries."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
T = TypeVar("T")

_get_controller = cache(ThreadpoolController)
_limit_lock = threading.Lock()  # thread limits are process-wide, so only one caller may set them


def map_in_threads(function: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    """Apply `function` to `items` in a thread pool, and return the results in order."""
    items = list(items)
    with limit_blas_threads() if len(items) > 1 else nullcontext(1) as thread_count:
        if thread_count == 1:
            return list(map(function, items))
        with ThreadPoolExecutor(thread_count) as pool:
            return list(pool.map(function, items))


@contextmanager
def limit_blas_threads() -> Iterator[int]:
    """Limit BLAS to one thread, and yield the number of threads that the caller may use instead.

    More BLAS threads slow a small matrix product down, and busy-wait after it.
    """
    limits = [library["num_threads"] for library in _get_controller().info()]
    thread_count = min(limits, default=os.cpu_count() or 1)
    if thread_count < 2 or not _limit_lock.acquire(blocking=False):
        yield 1
        return
    try:
        with _get_controller().limit(limits=1, user_api="blas"):
            yield thread_count
    finally:
        _limit_lock.release()
