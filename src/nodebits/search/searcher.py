"""Answers questions about a collection, for Python and the command line alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from nodebits.codes.codecs import FloatCodec
from nodebits.codes.embedding import Embedding
from nodebits.codes.hits import Hits
from nodebits.collection.encoding import Encoder
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError, check_integer
from nodebits.runtime import progress
from nodebits.runtime.aliases import Ids
from nodebits.runtime.blocks import map_rows
from nodebits.runtime.threads import single_threaded_blas
from nodebits.search.grouping import hits_by_kind
from nodebits.search.selection import matching_nodes

if TYPE_CHECKING:
    from nodebits.search.ranker import Ranker

Finder = Callable[[np.ndarray], Hits]
"""The results for some rows."""


@dataclass(frozen=True)
class Searcher:
    """It changes nothing, and answers from one state of the nodes whatever is edited meanwhile."""

    nodes: Collection
    get_encoder: Callable[[], Encoder | None]
    """Called only to rerank or explain, since opening an encoder is slower than most searches."""
    get_ranker: Callable[[], "Ranker | None"]

    def rows(self, ids: Ids | None) -> np.ndarray:
        """The rows of one node, of several, or of all for None. A name serves as an id does."""
        return self.nodes.embedding.query_rows(ids)

    def described(self, finder: Finder, why: bool = False) -> Finder:
        """A finder whose results carry names, kinds and labels, and with ``why`` their reasons."""
        directory, explainer = self.nodes.embedding.directory, None
        if why:
            from nodebits.search.reasons import Explainer

            explainer = Explainer(self.nodes, self.get_encoder())
            for line in explainer.caveats():
                progress.tell(line)

        def find(rows: np.ndarray) -> Hits:
            hits = finder(rows).described(directory, directory.take(rows))
            return hits if explainer is None else explainer.explained(hits, rows)

        return find

    def answer(self, finder: Finder, ids: Ids | None, why: bool = False) -> Hits:
        hits = self.described(finder, why)(self.rows(ids))
        return hits[0] if np.isscalar(ids) else hits

    def where(self, rules: Sequence[str], kind: str | None = None) -> np.ndarray:
        """A mask of the nodes that pass rules such as "country=US", and are of the kind."""
        return matching_nodes(self.nodes, rules, kind)

    def neighbor_finder(
        self,
        k: int = 10,
        allowed: Ids | None = None,
        rerank: int | None = None,
        radius: float | None = None,
        recall: float | None = None,
    ) -> Finder:
        """Shortlist by the codes, exactly or to a ``recall``, then ``rerank`` that many.

        Unless ``allowed`` says otherwise, a node's results are of its own kind.
        """
        codes, k = self.nodes.embedding, check_integer("k", k, 1)
        if allowed is None and (kinds := self.nodes.column("kinds")) is not None:

            @cache
            def finder_of(kind: str) -> Finder:
                return self.neighbor_finder(k, kinds == kind, rerank, radius, recall)

            return partial(hits_by_kind, codes.ids, kinds, lambda kind, rows: finder_of(kind)(rows))
        if radius is not None:
            if rerank is not None or recall is not None:
                raise InputError("A radius cannot be combined with reranking or an index.")
            return partial(self._within, radius, allowed)
        length = k if rerank is None else max(check_integer("rerank", rerank, 0), k)
        shortlist: Callable[[np.ndarray], Hits] = partial(
            codes.neighbors, k=length, allowed=allowed
        )
        if recall is not None:
            from nodebits.search.approximate import ApproximateIndex

            index = ApproximateIndex(codes, length, recall, allowed=allowed)
            progress.tell(index.describe())
            shortlist = index.neighbors
        if rerank is None:
            return lambda rows: shortlist(codes.ids[rows])
        return lambda rows: self.rerank(shortlist(codes.ids[rows]), k)

    def _within(self, radius: float, allowed: Ids | None, rows: np.ndarray) -> Hits:
        if len(rows) != 1:
            raise InputError("A radius is for one node. For several, use embedding_.within.")
        codes = self.nodes.embedding
        (inside,) = codes.within(codes.take(rows), radius, allowed=allowed)
        others = (inside.rows != rows[0]).nonzero()[0][None]
        return Hits.of_rows(
            codes.ids, inside.rows[others], inside.distances[others], inside.queries
        )

    def link_finder(
        self,
        k: int = 10,
        allowed: Ids | None = None,
        rerank: bool = True,
        relation: str | None = None,
    ) -> Finder:
        from nodebits.search.recommend import Recommender

        return Recommender.of(self.nodes, self.get_ranker(), k, allowed, rerank, relation).links

    def basket(
        self, ids: Ids, k: int = 10, allowed: Ids | None = None, rerank: bool = True
    ) -> Hits:
        """Links for a visitor who is linked to these nodes."""
        from nodebits.search.recommend import Recommender

        codes = self.nodes.embedding
        recommender = Recommender.of(self.nodes, self.get_ranker(), k, allowed, rerank)
        return replace(recommender.basket(codes.rows(ids)), directory=codes.directory)

    def vectors(self, rows: np.ndarray) -> Embedding:
        """The float vectors that the codes in these rows were cut from."""
        if (encoder := self.get_encoder()) is None:
            raise InputError(
                "Reranking by float vectors needs a whole model of the default method."
            )
        distinct, places = np.unique(rows, return_inverse=True)
        with single_threaded_blas():
            values = encoder.vectors(self.nodes.graph, self.nodes.state, distinct)
        values = values if np.array_equal(distinct, rows) else values[places]
        codes = self.nodes.embedding.take(rows)
        return Embedding.unchecked(values, FloatCodec(values.shape[1]), codes.ids, codes.directory)

    def rerank(self, shortlist: Hits, k: int) -> Hits:
        """The best k of each query's results, by the cosine distance of the float vectors."""
        rows = np.atleast_2d(shortlist.rows)
        both = np.column_stack([self.rows(shortlist.queries), rows])
        needed, places = np.unique(both.clip(0), return_inverse=True)
        vectors = self.vectors(needed).data
        distances = map_rows(
            lambda block: 1 - np.einsum("qd,qkd->qk", vectors[block[:, 0]], vectors[block[:, 1:]]),
            places.reshape(both.shape),
            size=max(2**15 // both.shape[1], 1),
        ).clip(0)
        distances[rows < 0] = np.inf
        order = np.argsort(distances, axis=1, kind="stable")[:, : check_integer("k", k, 1)]
        rows, distances = (np.take_along_axis(part, order, axis=1) for part in (rows, distances))
        hits = Hits.of_rows(self.nodes.ids, rows, distances, shortlist.queries)
        hits = hits.described(shortlist.directory, shortlist.query_directory)
        return hits[0] if shortlist.rows.ndim == 1 else hits
