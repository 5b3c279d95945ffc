"""Shares tasks between threads, and holds BLAS to one so that they are the only parallel work."""

import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from nodebits.errors import check_integer
from nodebits.runtime import progress

Task = TypeVar("Task")
Result = TypeVar("Result")

thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
"""Set on a cluster's worker, whose own thread count holds."""


def thread_count() -> int:
    """NODEBITS_THREADS, else NUMBA_NUM_THREADS, else the CPUs that this process may use."""
    if (limit := thread_limit.get()) is not None:
        return limit
    for variable in ("NODEBITS_THREADS", "NUMBA_NUM_THREADS"):
        if value := os.environ.get(variable):
            return check_integer(variable, int(value) if value.isdecimal() else value, 1, 4096)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process: a forked child inherits its parent's pool, but none of its threads.
    return ThreadPoolExecutor(workers, thread_name_prefix="nodebits")


@cache
def _blas_libraries(scipy_loaded: bool) -> Any:
    # The search is slow, so it is repeated only once SciPy has brought its own BLAS.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """BLAS's thread count is global, so it is restored when its last holder leaves."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limits: dict[bool, Any] = {}


@cache
def _blas_limit(process: int) -> _BlasLimit:
    return _BlasLimit()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    state = _blas_limit(os.getpid())
    with state.lock:
        scipy_loaded = "scipy.linalg" in sys.modules
        if scipy_loaded not in state.limits:
            state.limits[scipy_loaded] = _blas_libraries(scipy_loaded).limit(limits=1)
        state.holders += 1
    try:
        yield
    finally:
        with state.lock:
            state.holders -= 1
            while not state.holders and state.limits:
                state.limits.popitem()[1].restore_original_limits()


def run_tasks(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """``[function(task) for task in tasks]``, shared between this thread and the pool."""
    results: list[Any] = [None] * len(tasks)
    tickets = itertools.count()
    failed = False

    def work() -> None:
        nonlocal failed
        try:
            while not failed and (index := next(tickets)) < len(tasks):
                results[index] = function(tasks[index])
                progress.report(index + 1, len(tasks))
        except BaseException:
            failed = True
            raise

    threads = thread_count()
    helpers = [
        _pool(threads - 1, os.getpid()).submit(work) for _ in range(min(threads, len(tasks)) - 1)
    ]
    try:
        work()
    finally:
        # A helper that has not started is not waited for, so nested calls cannot deadlock.
        started = [helper for helper in helpers if not helper.cancel()]
        for helper in started:
            helper.result()
    return results
