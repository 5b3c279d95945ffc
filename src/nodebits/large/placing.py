"""Reads a graph to where its job will run: memory, a work folder, or a cluster."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.io.output_checks import check_writable
from nodebits.io.reading import input_files, read_graph
from nodebits.large import machine
from nodebits.large.folder import DiskRunner, earlier_budget, fingerprint, work_folder
from nodebits.large.sharding import in_shards
from nodebits.large.sizes import Size
from nodebits.runtime import progress
from nodebits.runtime.aliases import FilePath
from nodebits.runtime.node_bytes import ShardableModel
from nodebits.runtime.runner import Runner

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Run:
    """``memory``, ``client`` and ``work`` are as for ``embed``."""

    model: object
    job: object | None
    """All that decides the result beside the files. None if a second run would differ."""
    output: Path
    memory: int | str | None
    client: "Client | str | None"
    work: FilePath | None
    codes_only: bool


@contextmanager
def placed_graph(
    run: Run, edges: object, nodes: object, options: dict[str, Any], outputs: Sequence[Path] = ()
) -> Iterator[tuple[Graph, bool]]:
    """The graph, and whether it is in memory. ``outputs`` are any files beside ``run.output``."""
    budget = None if run.memory is None else machine.parse_size(run.memory)
    shardable = run.model if isinstance(run.model, ShardableModel) else None
    if shardable is None and (run.memory is not None or run.client is not None):
        raise InputError(
            f"{type(run.model).__name__} runs in memory only. "
            "--memory and --scheduler are for embedder, bane and lqanr."
        )
    given = [nodes, options.get("source_nodes"), options.get("target_nodes")]
    edge_file, node_files = input_files(edges, given)
    files = [file for file in (edge_file, *node_files) if file]
    for output in (run.output, *outputs):
        check_writable(output, *(file.path for file in files))

    key = secrets.token_hex()  # a run that could not be repeated is never resumed
    only_files = len(files) == 1 + len(node_files) and all(file.is_lasting for file in files)
    if only_files and run.job is not None:
        key = fingerprint(files, (run.job, options, budget))

    with ExitStack() as stack:
        place = _Place(stack, shardable, run.output, run.work, key, run.codes_only, budget)
        if run.client is not None:
            from nodebits.large.cluster import cluster_runner

            place.runner = stack.enter_context(cluster_runner(run.client, budget))
        place.make_room(Size.of_files(edge_file, node_files))
        graph = read_graph(edges, nodes, runner=place.runner, **options)
        progress.tell(*graph.describe())
        place.make_room(size := Size.of_graph(graph))
        if place.runner is not None and shardable is not None:
            graph = in_shards(graph, place.runner, shardable.node_bytes(size.features).propagated)
            if isinstance(place.runner, DiskRunner) and size.least_memory > place.budget:
                least = machine.format_size(size.least_memory)
                progress.tell(f"The program and the nodes' ids need about {least} at the least.")
        yield graph, place.runner is None


@dataclass
class _Place:
    """Where a run takes place. It starts in memory, unless it is given a runner."""

    stack: ExitStack
    model: ShardableModel | None
    output: Path
    work: FilePath | None
    key: str
    codes_only: bool
    given_budget: int | None
    runner: Runner | None = None

    @cached_property
    def budget(self) -> int:
        if self.given_budget is not None:
            return self.given_budget
        # Free memory is never the same twice, and only a run with the same budget can resume.
        # A job takes half of a budget, so the earlier one holds while half of it is free.
        free = machine.free_budget()
        earlier = earlier_budget(self.output, self.work, self.key)
        return earlier if earlier is not None and earlier <= 2 * free else free

    def make_room(self, size: Size) -> None:
        """Move to a work folder if this size calls for one, and check the disks."""
        if self.model is None:
            return
        each = self.model.node_bytes(size.features)
        if self.runner is None:
            if self.given_budget is None and size.memory(each) <= self.budget:
                return
            opening = work_folder(self.output, self.work, self.key, self.budget)
            self.runner = self.stack.enter_context(opening)
        folder = self.runner.folder if isinstance(self.runner, DiskRunner) else None
        size.check_disks(each, folder, self.output, self.codes_only)
