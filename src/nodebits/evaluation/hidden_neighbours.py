"""A score for a fitted encoder that needs no labels, and no refit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.evaluation.recommendation import RankingTest
from nodebits.evaluation.results import Result
from nodebits.graph.core import Graph
from nodebits.graph.splits import split_edges
from nodebits.runtime.blocks import sample_rows


def hidden_neighbours(
    encode: Callable[[Graph], Embedding], graph: Graph, k: int, queries: int, seed: int
) -> list[Result]:
    """Recall@k of a hidden tenth of the edges among the nearest nodes that are not still linked.

    ``encode`` gives codes to the graph without those edges. The free baselines follow its result.
    """
    split = split_edges(graph, 0.1, random_state=seed)
    test = RankingTest.of(split.train, split.test_edges, [], k, seed)
    kept = sample_rows(len(test.queries), queries, np.random.default_rng(seed))
    test, codes = replace(test, queries=test.queries[kept]), encode(split.train)
    if not len(test.queries):
        return []
    skipped = split.train.undirected()[test.queries].tolil()
    skipped[np.arange(len(kept)), test.queries] = 1
    skipped = skipped.tocsr()
    asked = codes.take(test.queries)
    nearest = codes.nearest(asked, k, test.is_target, (skipped.indptr, skipped.indices)).rows
    protocol = "10% of the edges hidden, random split"
    results = [
        Result("links", protocol, "codes", codes.bytes_per_node).add([test.scores(nearest, False)])
    ]
    for name, lists in test.baselines().items():
        results.append(
            Result("links", protocol, name, None, free=True).add([test.scores(lists, False)])
        )
    return results
