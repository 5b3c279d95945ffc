"""The decorators that every kernel is compiled with."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from nodebits.runtime import progress


class _CompileListener(event.Listener):
    def on_start(self, started: Any) -> None:
        notify, progress.on_first_compile = progress.on_first_compile, None
        if notify is not None:
            notify()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Serial and free of the GIL: threads come from ``threads.run_tasks``, never ``prange``."""
    return _compile(function)


def float_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums the compiler may regroup into vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract"})


def inlined(function: Callable[..., Any]) -> Any:
    """A helper of kernels. Numba's cache misses edits to a helper in another file."""
    options: dict[str, Any] = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    return numba.njit(**options)(function)
