"""The contract between work on shards and whatever runs it: a work folder or a cluster."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any


class Kept:
    """The result of a job, which a runner holds for as long as this object lives."""


class Call:
    """``function(*arguments)``, made whenever a job needs it and never kept.

    An argument may be a Kept, another Call, or a list of those.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments


def evaluate(node: Any, open_kept: Callable[[Any], Any], known: Any = None) -> Any:
    """Make a tree's calls in this process. A branch that occurs twice is evaluated once."""
    known = {} if known is None else known
    if type(node) is list:
        return [evaluate(item, open_kept, known) for item in node]
    if isinstance(node, Call | Kept) and id(node) not in known:
        known[id(node)] = (
            node.function(*evaluate(list(node.arguments), open_kept, known))
            if isinstance(node, Call)
            else open_kept(node)
        )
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

    def run(self, jobs: Sequence[Call]) -> list[Kept]:
        """Finish the jobs, and keep their results."""
        raise NotImplementedError

    def gather(self, jobs: Sequence[Call]) -> list[Any]:
        """Finish the jobs, and bring their results, which should be small, to this process."""
        raise NotImplementedError

    def stream(self, value: Any, pieces: list[slice]) -> Iterator[Any]:
        """Bring a large array to this process, a piece at a time."""
        raise NotImplementedError

    def share(self, value: Any) -> Any:
        """An argument that stands for ``value`` in many jobs."""
        return value

    def staged(self, write: Callable[[Path], None]) -> Path:
        """A file that jobs can read, which ``write`` makes. Only a runner with scratch has any."""
        raise NotImplementedError
