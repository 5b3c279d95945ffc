"""One job from files to a saved model: in memory, in a work folder, or on a cluster."""

import os
import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sklearn.base import clone

from nodebits.codes.embedding import MAX_DIMENSIONS, Embedding
from nodebits.errors import InputError, check_integer
from nodebits.io.atomic import check_writable
from nodebits.io.reading import input_files, read_graph
from nodebits.large import sizes
from nodebits.large.folder import DiskRunner, fingerprint, work_folder
from nodebits.large.sharding import in_shards
from nodebits.loading import SavedModel
from nodebits.models import tuning
from nodebits.models.embedder import Embedder
from nodebits.models.pipeline import PipelineModel
from nodebits.runtime import progress
from nodebits.runtime.runner import Runner


def embed(
    edges: Any,
    nodes: Any = None,
    *,
    output: str | os.PathLike[str],
    model: Any = None,
    memory: int | str | None = None,
    client: Any = None,
    work: str | os.PathLike[str] | None = None,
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
        happens only if the graph would not fit in memory. On a cluster, each worker's budget
    client : a Dask ``Client``, or a scheduler's address
    work : the folder to make the work folder in, by default that of ``output``
    tune : choose settings by validation on the labels
    codes_only : save no edges, labels or features

    Returns
    -------
    The codes.
    """
    model = Embedder() if model is None else clone(model)
    check_integer("dimensions", model.dimensions, 1, MAX_DIMENSIONS)
    budget = sizes.machine_memory() if memory is None else sizes.parse_size(memory)
    can_shard = isinstance(model, PipelineModel)
    if not can_shard and (memory is not None or client is not None):
        raise InputError(
            f"{type(model).__name__} runs in memory only. "
            "--memory and --scheduler are for embedder, bane and lqanr."
        )
    given = [nodes, options.get("source_nodes"), options.get("target_nodes")]
    edge_file, node_files = input_files(edges, given)
    files = [edge_file, *node_files]
    check_writable(output, *(file.path for file in files if file))

    with ExitStack() as stack:
        runner: Runner | None = None

        def place(size: sizes.Size) -> Runner | None:
            """Move to a work folder if this size calls for one, and check its disk."""
            if runner is None and not (can_shard and (memory or size.memory(model) > budget)):
                return None
            chosen = runner
            if chosen is None:
                repeatable = model.random_state is not None and all(
                    f and f.is_lasting for f in files
                )
                job = (type(model), model.get_params(), options, tune, codes_only, budget)
                key = fingerprint(files, job) if repeatable else secrets.token_hex()
                chosen = stack.enter_context(work_folder(Path(output), work, key, budget))
            folder = chosen.folder if isinstance(chosen, DiskRunner) else None
            size.check_disks(model, folder, Path(output), codes_only)
            return chosen

        if client is not None:
            from nodebits.large.cluster import cluster_runner

            runner = stack.enter_context(cluster_runner(client, budget if memory else None))
        runner = place(sizes.Size.of_files(edge_file, node_files))
        graph = read_graph(edges, nodes, runner=runner, **options)
        progress.tell(*graph.describe())
        size = sizes.Size.of_graph(graph)
        if (runner := place(size)) is not None:
            graph = in_shards(graph, runner, size.row_bytes(model))
            if isinstance(runner, DiskRunner) and size.least_memory > budget:
                least = sizes.format_size(size.least_memory)
                progress.tell(f"The program and the nodes' ids need about {least} at the least.")
        model = tuning.tune(model, graph) if tune else model.fit(graph)
        with progress.stage("Saving"):
            model.save(output, codes_only)
        progress.tell(*model.summary_)
    return model.embedding_ if runner is None else SavedModel(output).embedding
