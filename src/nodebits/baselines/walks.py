"""DeepWalk (Perozzi et al., 2014) and node2vec (Grover and Leskovec, 2016)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.baselines.transductive import Transductive
from nodebits.errors import check_integer, check_number, import_extra
from nodebits.graph.core import Graph
from nodebits.kernels.random_walks import random_walks, running_weights
from nodebits.runtime import progress
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.threads import thread_count

_WALKS_AT_ONCE = 2**16


class Walker:
    def __init__(self, adjacency: sp.csr_array, length: int, p: float = 1, q: float = 1) -> None:
        weighted = adjacency.nnz and adjacency.data.min() < adjacency.data.max()
        running = running_weights(adjacency.indptr, adjacency.data) if weighted else np.empty(0)
        self._walk = partial(random_walks, adjacency.indptr, adjacency.indices, running)
        self._settings = (length, float(p), float(q))

    def walks(self, starts: np.ndarray, seed: int) -> np.ndarray:
        """One walk from each start, as rows that are padded with -1 where a walk stopped."""
        return map_rows(lambda block: self._walk(block, *self._settings, seed), starts)


class DeepWalk(Transductive):
    """Skip-gram on uniform random walks. Ignores features. Needs the ``baselines`` extra.

    gensim trains on several threads without locks, so a seed repeats exactly only on one.
    """

    p: float = 1
    q: float = 1

    def __init__(
        self,
        dimensions: int = 128,
        walks: int = 10,
        length: int = 80,
        window: int = 10,
        random_state: int | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.walks = walks
        self.length = length
        self.window = window
        self.random_state = random_state

    def _vectors(self, graph: Graph, y: Any, rng: np.random.Generator) -> np.ndarray:
        gensim = import_extra("gensim.models", "baselines")
        for name in ("walks", "length", "window"):
            check_integer(name, getattr(self, name), 1, 10_000)
        biases = (check_number(name, getattr(self, name), 1e-3, 1e3) for name in "pq")
        walker, count = Walker(graph.adjacency, self.length, *biases), graph.node_count
        seeds = rng.integers(2**31, size=self.walks).tolist()

        def batches() -> Iterator[np.ndarray]:
            """The same walks each time, made as they are needed."""
            for seed in seeds:
                starts = np.random.default_rng(seed).permutation(count)
                yield from (
                    walker.walks(starts[part], seed) for part in row_blocks(count, _WALKS_AT_ONCE)
                )

        def sentences() -> Iterator[list[int]]:
            for batch in batches():
                yield from (
                    walk[:end].tolist()
                    for walk, end in zip(batch, (batch >= 0).sum(axis=1), strict=True)
                )

        visits = sum(np.bincount(batch[batch >= 0], minlength=count) for batch in batches())
        model = gensim.Word2Vec(
            vector_size=self.dimensions,
            window=self.window,
            min_count=0,
            sg=1,
            workers=thread_count(),
            seed=seeds[0],
        )
        model.build_vocab_from_freq(dict(enumerate(np.asarray(visits).tolist())))
        with progress.stage("Training skip-gram"):
            model.train(_Once(sentences()), total_examples=count * self.walks, epochs=1)
        return model.wv.vectors[[model.wv.key_to_index[node] for node in range(count)]]


class _Once:
    """gensim refuses a generator, although one epoch reads it only once."""

    def __init__(self, sentences: Iterator[list[int]]) -> None:
        self.sentences = sentences

    def __iter__(self) -> Iterator[list[int]]:
        return self.sentences


class Node2Vec(DeepWalk):
    """DeepWalk on biased walks: a low ``p`` favours going back, and a low ``q`` going outward."""

    def __init__(
        self,
        dimensions: int = 128,
        walks: int = 10,
        length: int = 80,
        window: int = 10,
        p: float = 1,
        q: float = 0.5,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(dimensions, walks, length, window, random_state)
        self.p = p
        self.q = q
