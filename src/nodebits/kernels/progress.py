"""Names the work in hand, so that an interface can show how far it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
"""Receives the name of a stage, the steps done and the steps in all."""

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
on_first_compile: Callable[[], None] | None = None
"""Called once, when a kernel is missing from Numba's cache."""
_stage: ContextVar[str] = ContextVar("stage", default="Working")


@contextmanager
def stage(name: str) -> Iterator[None]:
    token = _stage.set(name)
    try:
        report(0, 0)
        yield
    finally:
        _stage.reset(token)


def report(done: int, total: int) -> None:
    if (notify := listener.get()) is not None:
        notify(_stage.get(), done, total)
