"""The contract between work on shards and whatever runs it: a work folder or a cluster."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from nodebits.runtime.rows import Rows


class HeldResult:
    """The result of a job, which a runner holds for as long as this object lives."""


class Call:
    """``function(*arguments)``, made whenever a job needs it and never kept.

    An argument may be a plain value, a HeldResult, another Call, or a list of those.
    """

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self.function, self.arguments = function, arguments


Shard: TypeAlias = HeldResult | Call | Rows
"""Some rows, or what stands for them in a job's arguments."""


def evaluate(root: object, open_result: Callable[[Any], object]) -> Any:
    """Make a tree's calls in this process. A branch that occurs twice is evaluated once."""
    return _evaluate(root, open_result, {})


def _evaluate(
    node: object, open_result: Callable[[Any], object], known: dict[int, object]
) -> object:
    if type(node) is list:
        return [_evaluate(item, open_result, known) for item in node]
    if id(node) not in known:
        if isinstance(node, Call):
            arguments = [_evaluate(item, open_result, known) for item in node.arguments]
            known[id(node)] = node.function(*arguments)
        elif isinstance(node, HeldResult):
            known[id(node)] = open_result(node)
    return known.get(id(node), node)


class Runner:
    """Runs lists of jobs. Job i of n runs on the worker ``home(i, n)``."""

    workers = 1
    memory: int
    """The bytes that one job may use."""
    scratch: Path | None = None
    """A folder that every job may spill to, if the jobs run on this machine."""

    def home(self, job: int, jobs: int) -> int:
        return job * self.workers // jobs

    def run(self, jobs: Sequence[Call]) -> Sequence[HeldResult]:
        """Finish the jobs, and keep their results."""
        raise NotImplementedError

    def gather(self, jobs: Sequence[Call]) -> list[Any]:
        """Finish the jobs, and bring their results, which should be small, to this process."""
        raise NotImplementedError

    def stream(self, shard: Shard, pieces: list[slice]) -> Iterator[np.ndarray]:
        """Bring a large array to this process, a piece at a time."""
        raise NotImplementedError

    def share(self, value: object) -> object:
        """An argument that stands for ``value`` in many jobs."""
        return value

    def staged(self, write: Callable[[Path], None]) -> Path:
        """A file that jobs can read, which ``write`` makes. Only a runner with scratch has any."""
        raise NotImplementedError
