"""Cuts a graph into shards whose hops fit a runner's memory."""

import numpy as np

from nodebits.graph.adjacency import Adjacency
from nodebits.graph.core import Graph
from nodebits.graph.sharded_adjacency import ShardedAdjacency, shard_bounds
from nodebits.graph.table import Table
from nodebits.runtime.row_stores import cut, shards_of
from nodebits.runtime.rows import BLOCK_ROWS, Rows
from nodebits.runtime.runner import Runner
from nodebits.runtime.shards import plan_bounds

_HOP_ENTRY_BYTES = 8


def in_shards(graph: Graph, runner: Runner, row_bytes: int) -> Graph:
    """The graph with its edges and features sharded, for hops over rows of ``row_bytes``."""
    adjacency: Adjacency = graph.adjacency
    count = graph.node_count
    entries = np.diff(adjacency.indptr[[*range(0, count, BLOCK_ROWS), count]]).astype(np.int64)
    given = None if (shards := shards_of(adjacency)) is None else shards.bounds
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

    def sharded(rows: Rows) -> Rows:
        return cut(rows, runner, bounds) if shards_of(rows) is None else rows

    features: Rows | None = graph.features
    if isinstance(features, Table):
        features = Table({name: sharded(column) for name, column in features.columns.items()})
    elif features is not None:
        features = sharded(features)
    return graph.replace(adjacency=adjacency, features=features, edge_times=None)
