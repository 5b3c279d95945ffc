"""Cuts a graph into shards whose hops fit a runner's memory."""

from typing import Any

import numpy as np

from nodebits.graph.core import Graph
from nodebits.graph.sharded_adjacency import ShardedAdjacency, shard_bounds
from nodebits.graph.table import Table
from nodebits.runtime.row_stores import cut
from nodebits.runtime.rows import BLOCK_ROWS
from nodebits.runtime.runner import Runner
from nodebits.runtime.shards import is_sharded, plan_bounds

_HOP_ENTRY_BYTES = 8


def in_shards(graph: Graph, runner: Runner, row_bytes: int) -> Graph:
    """The graph with its edges and features sharded, for hops over rows of ``row_bytes``."""
    adjacency: Any = graph.adjacency
    count = graph.node_count
    entries = np.diff(adjacency.indptr[[*range(0, count, BLOCK_ROWS), count]]).astype(np.int64)
    given = adjacency.shards.bounds if is_sharded(adjacency) else None
    bounds = shard_bounds(runner, entries, count) if given is None else given

    # A hop holds its result and the rows that its entries name: at most all there are.
    named = np.diff(adjacency.indptr[bounds]).astype(np.int64)
    held = (np.minimum(named, count) + np.diff(bounds)) * row_bytes + named * _HOP_ENTRY_BYTES
    if held.max() > runner.memory:
        own = entries * _HOP_ENTRY_BYTES + BLOCK_ROWS * row_bytes
        plans = [plan_bounds(runner, own + entries * row_bytes, count, runner.memory)]
        if (left := runner.memory - count * row_bytes) > 0:
            plans.append(plan_bounds(runner, own, count, left))
        bounds = min(plans, key=len)
    if bounds is not given:
        adjacency = ShardedAdjacency.of_shards(cut(adjacency, runner, bounds))

    def sharded(rows: Any) -> Any:
        return rows if rows is None or is_sharded(rows) else cut(rows, runner, bounds)

    features: Any = graph.features
    if isinstance(features, Table):
        features = Table({name: sharded(column) for name, column in features.columns.items()})
    return graph.replace(adjacency=adjacency, features=sharded(features), edge_times=None)
