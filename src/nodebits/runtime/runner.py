"""The contract between work on shards and whatever runs it: a work folder or a cluster."""

import copy
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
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


def evaluate(
    root: object, open_result: Callable[[Any], object], most_open: int = sys.maxsize
) -> Any:
    """Make a tree's calls in this process. A branch that occurs twice is evaluated once.

    A list of over ``most_open`` items is made an item at a time. Each is copied, which lets go
    of the held results that it came from.
    """
    return _Evaluation(open_result, most_open).value_of(root)


@dataclass
class _Evaluation:
    open_result: Callable[[Any], object]
    most_open: int
    known: dict[int, object] = field(default_factory=dict)

    def value_of(self, node: object) -> object:
        if type(node) is list:
            if len(node) > self.most_open:
                return list(map(self._detached_value_of, node))
            return list(map(self.value_of, node))
        if id(node) not in self.known:
            if isinstance(node, Call):
                self.known[id(node)] = node.function(*map(self.value_of, node.arguments))
            elif isinstance(node, HeldResult):
                self.known[id(node)] = self.open_result(node)
        return self.known.get(id(node), node)

    def _detached_value_of(self, node: object) -> object:
        apart = _Evaluation(self.open_result, self.most_open, dict(self.known))
        return copy.deepcopy(apart.value_of(node))


class Runner:
    """Runs lists of jobs. Job i of n runs on the worker ``home(i, n)``."""

    workers = 1
    memory: int
    """The bytes that one job may use."""
    most_open = sys.maxsize
    """How many shards one job may use in place. From more, it gets copies of what it takes."""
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
