"""Names the work in hand, so that an interface can show how far it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
"""Receives the name of a stage, the steps done and the steps in all."""

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
reader: ContextVar[Callable[..., None] | None] = ContextVar("reader", default=None)
"""Receives the lines of ``tell``."""
on_first_compile: Callable[[], None] | None = None
"""Called once, when a kernel is missing from Numba's cache."""
_stage: ContextVar[str] = ContextVar("stage", default="Working")
_part: ContextVar[tuple[int, int]] = ContextVar("part", default=(0, 1))


@contextmanager
def stage(name: str) -> Iterator[None]:
    token = _stage.set(name)
    try:
        report(0, 0)
        yield
    finally:
        _stage.reset(token)


@contextmanager
def part(number: int, parts: int) -> Iterator[None]:
    """Progress inside the block counts as that of one part of the stage."""
    token = _part.set((number, parts))
    try:
        report(0, 1)
        yield
    finally:
        _part.reset(token)


def report(done: int, total: int) -> None:
    if (notify := listener.get()) is not None:
        number, parts = _part.get()
        notify(_stage.get(), number * total + done, parts * total)


def counted(count: int, noun: str) -> str:
    """Such as "1 node" or "1,200 nodes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tell(*lines: str) -> None:
    """Say what was found or decided."""
    if (notify := reader.get()) is not None:
        notify(*lines)
