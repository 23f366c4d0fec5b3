"""Work spread over the cores, with results that do not depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_MOST_THREADS = 8
_worker = threading.local()


def in_order[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Map on threads. A call made from inside another runs on its caller's thread."""
    items = list(items)
    threads = min(len(items), _cores(), _MOST_THREADS)
    if threads < 2 or hasattr(_worker, "busy"):
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True))
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS rounds differently on different numbers of threads, and a sampler amplifies that."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def _cores() -> int:
    return os.process_cpu_count() or 1
