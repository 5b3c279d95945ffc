"""Runs jobs on Dask's workers, which keep the results and pass each other only what jobs name.

Nothing is scattered: Dask can then make any lost result again from the jobs that led to it.
"""

import itertools
import time
import uuid
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import getitem
from typing import TYPE_CHECKING, Any

import numpy as np

from nodebits import __version__
from nodebits.errors import InputError, import_extra
from nodebits.graph.table import Table, Tokens
from nodebits.runtime import progress
from nodebits.runtime.runner import Call, HeldResult, Runner, Shard, evaluate
from nodebits.runtime.threads import thread_limit

if TYPE_CHECKING:
    from distributed import Client, Future

distributed = import_extra("distributed", "cluster")
sizeof = import_extra("dask.sizeof", "cluster").sizeof
sizeof.register(Table)(lambda table: sum(map(sizeof, table.columns.values())))
sizeof.register(Tokens)(lambda tokens: sizeof(tokens.counts))

_JOB_SHARE = 4  # a job may use this part of a worker's memory; the rest holds results
_UNLIMITED_WORKER = 2**33
_WAIT_FOR_WORKERS = 60  # seconds


class _Held(HeldResult):
    def __init__(self, future: "Future", home: int | None) -> None:
        self.future, self.home = future, home


class _Input(HeldResult):
    """Stands for one of a task's futures."""

    def __init__(self, place: int) -> None:
        self.place = place


def _work(job: Call, threads: int, *inputs: object) -> object:
    token = thread_limit.set(threads)
    try:
        return evaluate(job, lambda held: inputs[held.place])
    finally:
        thread_limit.reset(token)


def _task_key(job: Call) -> str:
    """Dask times tasks by name, and moves one to an idle worker only if that repays the transfer.

    So a task is named after its function. With one name for all, a quick one would look slow.
    """
    function = job.function
    while isinstance(function, partial):
        function = function.func
    name = getattr(function, "__name__", type(function).__name__).strip("_<>")
    return f"nodebits_{name}-{uuid.uuid4().hex}"


def _version() -> str:
    return __version__


def _home_of(value: object) -> int | None:
    """Where a call's first kept argument is. One that takes a list of pieces runs anywhere."""
    if isinstance(value, Call):
        return next((h for h in map(_home_of, value.arguments) if h is not None), None)
    return value.home if isinstance(value, _Held) else None


class ClusterRunner(Runner):
    def __init__(self, client: "Client", budget: int | None) -> None:
        self.client = client
        self.scheduler_address: str = client.scheduler_info(n_workers=-1)["address"]
        self._threads: dict[str, int] = {}
        found = self._live_workers()
        self.addresses, self.workers = sorted(found), len(found)
        limit = min(worker["memory_limit"] or _UNLIMITED_WORKER for worker in found.values())
        self.memory = (budget or limit) // _JOB_SHARE

    def _live_workers(self) -> dict[str, dict[str, Any]]:
        deadline = time.monotonic() + _WAIT_FOR_WORKERS
        while not (found := self.client.scheduler_info(n_workers=-1)["workers"]):
            if time.monotonic() > deadline:
                address = self.scheduler_address
                raise InputError(
                    f"{address} has no workers. Start some with: dask worker {address}"
                )
            time.sleep(0.2)
        self._threads |= {address: worker["nthreads"] for address, worker in found.items()}
        return found

    def _replace_lost_workers(self) -> None:
        """A lost worker's shards go to a new worker, or else to one of the others."""
        live = sorted(self._live_workers())
        spare = itertools.cycle([a for a in live if a not in self.addresses] or live)
        self.addresses = [a if a in live else next(spare) for a in self.addresses]

    def _submit(self, job: Call, home: int, priority: int = 0) -> "Future":
        futures: list[Future] = []
        task = Call(job.function, *self._localise(list(job.arguments), home, priority, futures, {}))
        address = self.addresses[home]
        return self.client.submit(
            _work,
            task,
            self._threads[address],
            *futures,
            key=_task_key(job),
            priority=priority,
            workers=[address],
            allow_other_workers=True,  # or a lost worker's results could never be made again
        )

    def _localise(
        self, node: Any, home: int, priority: int, futures: list["Future"], known: dict[int, object]
    ) -> Any:
        """A call on another worker's result becomes a task there, so that only its result moves."""
        if type(node) is list:
            return [self._localise(item, home, priority, futures, known) for item in node]
        if not isinstance(node, Call | _Held) or id(node) in known:
            return known.get(id(node), node)
        if isinstance(node, _Held):
            futures.append(node.future)
        elif (there := _home_of(node)) is not None and there != home:
            futures.append(self._submit(node, there, priority + 1))
        else:
            arguments = self._localise(list(node.arguments), home, priority, futures, known)
            return known.setdefault(id(node), Call(node.function, *arguments))
        return known.setdefault(id(node), _Input(len(futures) - 1))

    def _wait(self, futures: list["Future"]) -> None:
        for future in futures:
            while future.status != "finished":
                try:
                    if (error := future.exception(timeout=5)) is not None:
                        raise error
                    if future.cancelled():
                        raise CancelledError(future.key)
                except TimeoutError:
                    self._live_workers()

    def _finish(self, jobs: Sequence[Call], homes: list[int]) -> list["Future"]:
        """In rounds of a job for each worker, which bounds what a worker is sent at once."""
        queues = [[n for n, home in enumerate(homes) if home == w] for w in range(self.workers)]
        futures: dict[int, Future] = {}
        for numbers in itertools.zip_longest(*queues):
            self._replace_lost_workers()
            progress.report(len(futures), len(jobs))
            started = {n: self._submit(jobs[n], homes[n]) for n in numbers if n is not None}
            self._wait(list(started.values()))
            futures |= started
        return [futures[number] for number in range(len(jobs))]

    def run(self, jobs: Sequence[Call]) -> list[HeldResult]:
        homes = [self.home(number, len(jobs)) for number in range(len(jobs))]
        return list(map(_Held, self._finish(jobs, homes), homes))

    def _submit_at_home(self, jobs: Sequence[Call]) -> Iterator["Future"]:
        for number, job in enumerate(jobs):
            home = _home_of(job)
            yield self._submit(job, self.home(number, len(jobs)) if home is None else home)

    def gather(self, jobs: Sequence[Call]) -> list[Any]:
        futures = list(self._submit_at_home(jobs))
        self._wait(futures)
        return self.client.gather(futures)

    def stream(self, shard: Shard, pieces: list[slice]) -> Iterator[np.ndarray]:
        with ThreadPoolExecutor(1) as fetcher:  # fetches a piece while the last one is written
            coming = []
            for rows in pieces:
                coming.append(fetcher.submit(self.gather, [Call(getitem, shard, rows)]))
                if len(coming) > 1:
                    yield from coming.pop(0).result()
            for last in coming:
                yield from last.result()

    def share(self, value: object) -> HeldResult:
        return _Held(self._submit(Call(_itself, value), 0), None)


def _itself(value: object) -> object:
    return value


@contextmanager
def cluster_runner(given: "Client | str", budget: int | None) -> Iterator[ClusterRunner]:
    """``given`` is a Client, which stays open, or a scheduler's address."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")  # a node's degree or place
        client = stack.enter_context(_connect(given)) if isinstance(given, str) else given
        runner = ClusterRunner(client, budget)
        try:
            versions = set(client.run(_version).values())
        except Exception as error:
            versions = {f"none ({error})"}
        if versions != {__version__}:
            raise InputError(
                f"Each worker needs nodebits {__version__}, and they have: {', '.join(versions)}."
            )
        progress.tell(f"Working on {runner.workers} workers of {runner.scheduler_address}.")
        try:
            yield runner
        except distributed.KilledWorker as error:
            raise InputError(
                "A job stopped every worker that tried it, which suggests too little memory. "
                "Give a smaller --memory, or the workers more."
            ) from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise InputError(f"The cluster cancelled the work: {error}") from error


def _connect(address: str) -> "Client":
    try:
        return distributed.Client(address, timeout=10, set_as_default=False, direct_to_workers=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one with: dask scheduler"
        ) from error
