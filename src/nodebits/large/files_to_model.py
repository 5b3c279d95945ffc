"""One job from files to a saved model: in memory, in a work folder, or on a cluster."""

import secrets
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sklearn.base import clone

from nodebits.codes.codecs import MAX_DIMENSIONS
from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError, check_integer
from nodebits.io.output_checks import check_model_name, check_writable
from nodebits.io.reading import input_files, read_graph
from nodebits.large import machine
from nodebits.large.folder import DiskRunner, earlier_budget, fingerprint, work_folder
from nodebits.large.sharding import in_shards
from nodebits.large.sizes import Size
from nodebits.models import tuning
from nodebits.models.base import Model
from nodebits.models.embedder import Embedder
from nodebits.models.saved_model import SavedModel
from nodebits.runtime import progress
from nodebits.runtime.aliases import FilePath
from nodebits.runtime.node_bytes import ShardableModel
from nodebits.runtime.runner import Runner

if TYPE_CHECKING:
    from distributed import Client


def embed(
    edges: object,
    nodes: object = None,
    *,
    output: FilePath,
    model: Model | None = None,
    memory: int | str | None = None,
    client: "Client | str | None" = None,
    work: FilePath | None = None,
    tune: bool = False,
    codes_only: bool = False,
    **options: Any,
) -> Embedding:
    """Read a graph of any size, fit a model, and save it. Every way gives the same codes.

    Parameters
    ----------
    edges, nodes, **options : as for ``read_graph``
    output : where to save the model, which ``load`` opens
    model : an unfitted method, by default ``Embedder()``. It is not changed
    memory : a budget such as "4GB", which keeps the graph in a work folder. Without one, that
        happens only if the graph would not fit in the free memory. On a cluster, each
        worker's budget
    client : a Dask ``Client``, or a scheduler's address
    work : the folder to make the work folder in, by default that of ``output``
    tune : choose settings by validation on the labels
    codes_only : save no edges, labels or features

    Returns
    -------
    The codes.
    """
    method: Model = Embedder() if model is None else clone(model)
    check_integer("dimensions", method.dimensions, 1, MAX_DIMENSIONS)
    budget = None if memory is None else machine.parse_size(memory)
    shardable = method if isinstance(method, ShardableModel) else None
    if shardable is None and (memory is not None or client is not None):
        raise InputError(
            f"{type(method).__name__} runs in memory only. "
            "--memory and --scheduler are for embedder, bane and lqanr."
        )
    given = [nodes, options.get("source_nodes"), options.get("target_nodes")]
    edge_file, node_files = input_files(edges, given)
    files = [file for file in (edge_file, *node_files) if file]
    check_writable(output, *(file.path for file in files))
    check_model_name(output)

    key = secrets.token_hex()  # a run that could not be repeated is never resumed
    only_files = len(files) == 1 + len(node_files) and all(file.is_lasting for file in files)
    if only_files and method.random_state is not None:
        settings = (type(method), method.get_params(), options, tune, codes_only, budget)
        key = fingerprint(files, settings)

    with ExitStack() as stack:
        place = _Place(stack, shardable, Path(output), work, key, codes_only, budget)
        if client is not None:
            from nodebits.large.cluster import cluster_runner

            place.runner = stack.enter_context(cluster_runner(client, budget))
        place.make_room(Size.of_files(edge_file, node_files))
        graph = read_graph(edges, nodes, runner=place.runner, **options)
        progress.tell(*graph.describe())
        place.make_room(size := Size.of_graph(graph))
        if place.runner is not None and shardable is not None:
            graph = in_shards(graph, place.runner, shardable.node_bytes(size.features).propagated)
            if isinstance(place.runner, DiskRunner) and size.least_memory > place.budget:
                least = machine.format_size(size.least_memory)
                progress.tell(f"The program and the nodes' ids need about {least} at the least.")
        fitted = tuning.tune(method, graph) if tune else method.fit(graph)
        with progress.stage("Saving"):
            fitted.save(output, codes_only)
        progress.tell(*fitted.summary_)
    return fitted.embedding_ if place.runner is None else SavedModel(output).embedding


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
