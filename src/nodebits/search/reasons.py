"""Why two nodes are close: the telling links, words and values that they share.

Only what the codes were made from is shown, so never a label or a column that was left out.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from nodebits.codes.hits import Hits
from nodebits.collection.encoding import Encoder
from nodebits.collection.kept_columns import ATTRIBUTE
from nodebits.collection.nodes import Collection
from nodebits.graph.ids import object_array
from nodebits.kernels.shared_links import meeting_points, telling_links
from nodebits.runtime.aliases import Ids
from nodebits.runtime.rows import row_blocks
from nodebits.search.traits import Traits

MOST_LINKS, MOST_WORDS, MOST_VALUES = 3, 4, 3
_MOST_STEPS = 3
_PAIRS_AT_ONCE = 2**16
_NO_REASON = "no single reason stands out"


@dataclass(frozen=True)
class Reasons:
    """What two nodes share, the most telling first. Nodes are given by name, or else by id."""

    linked: bool
    shared_count: int
    """How many nodes are linked to both."""
    shared: list[str]
    """Those of them that have fewest links."""
    through: list[str]
    """With no closer tie: the first node's links that share most links with the second."""
    near: str | None
    """With none of those: the node where short walks from the two meet most."""
    words: list[str]
    values: list[str]

    def __str__(self) -> str:
        parts = ["linked to each other"] if self.linked else []
        if self.shared:
            rest = self.shared_count - len(self.shared)
            more = f" and {rest:,} more" if rest else ""
            parts.append(f"both linked to {_quoted(self.shared)}{more}")
        if self.through:
            parts.append(f"through {_quoted(self.through)}")
        if self.near is not None:
            parts.append(f"both near '{self.near}'")
        if self.words:
            parts.append(f"words: {', '.join(self.words)}")
        return "; ".join(parts + self.values) or _NO_REASON


class Explainer:
    """A model with no encoder cannot say which words and values it used, so it shows links only."""

    def __init__(self, nodes: Collection, encoder: Encoder | None) -> None:
        nodes.check_has_graph()
        self.nodes, self.encoder = nodes, encoder
        blocks = [] if encoder is None else encoder.attribute_blocks
        self.words, self.values = Traits.words(nodes, blocks), Traits.values(nodes, blocks)
        self.steps = _MOST_STEPS if encoder is None else int(min(encoder.reach, _MOST_STEPS))
        """How far from a node the edges are known to have shaped its code."""

    @cached_property
    def adjacency(self) -> sp.csr_array:
        """The edges that the codes used, in both directions."""
        if not self.steps:
            return sp.csr_array((len(self.nodes),) * 2, dtype=np.float32)
        return self.nodes.graph.undirected()

    def caveats(self) -> list[str]:
        """What the codes may have used that no reason can show."""
        kept = set(self.nodes.names_after(ATTRIBUTE))
        if self.encoder is None:
            unknown = "This model does not record which words and values its codes used"
            return [f"{unknown}, so reasons show only links."] if kept else []
        unseen = [name for name in self.encoder.column_names if name not in kept]
        if not unseen:
            return []
        some = _quoted(unseen) if len(unseen) <= 3 else f"{len(unseen):,} columns"
        return [f"The codes also used {some}. The model keeps no copy, so reasons leave that out."]

    def reasons(self, pairs: np.ndarray) -> list[Reasons]:
        """For each of some (pairs, 2) rows."""
        if not len(pairs):
            return []
        offsets, ends = self.adjacency.indptr, self.adjacency.indices
        linked, counts, rows = telling_links(offsets, ends, pairs, MOST_LINKS)
        points = np.full(len(pairs), -1)
        if self.steps < 2:
            rows[counts == 0] = -1
        elif len(far := np.flatnonzero(~linked & (rows[:, 0] < 0))):
            points[far] = meeting_points(offsets, ends, pairs[far], self.steps)
        titles = self._titles(np.union1d(rows[rows >= 0], points[points >= 0]))
        near = map(titles.get, points.tolist())
        links = [[titles[row] for row in own if row >= 0] for own in rows.tolist()]
        words, values = self.words.shared(pairs, MOST_WORDS), self.values.shared(pairs, MOST_VALUES)
        return [
            Reasons(is_linked, count, own if count else [], [] if count else own, *others)
            for is_linked, count, own, *others in zip(
                linked.tolist(), counts.tolist(), links, near, words, values, strict=True
            )
        ]

    def explained(self, hits: Hits, query_rows: np.ndarray) -> Hits:
        """The same results, each with its reasons as a sentence."""
        is_found = hits.rows >= 0
        queries = np.broadcast_to(query_rows[:, None], hits.rows.shape)
        pairs = np.column_stack([queries[is_found], hits.rows[is_found]]).astype(np.int64)
        why = np.full(hits.rows.shape, None)
        blocks = row_blocks(len(pairs), _PAIRS_AT_ONCE)
        why[is_found] = [str(found) for block in blocks for found in self.reasons(pairs[block])]
        return replace(hits, why=why)

    def explained_by_examples(self, hits: Hits, examples: Ids) -> Hits:
        """The results for a group of nodes, each with its reasons beside the nearest of those."""
        codes = self.nodes.embedding
        rows = np.unique(codes.rows(examples))
        if not len(rows) or not len(hits):
            return replace(hits, why=np.full(len(hits), _NO_REASON, object))
        distances = (
            codes.codec.pair_distances(codes.data[rows], codes.data[np.full(len(rows), result)])
            for result in hits.rows
        )
        nearest = rows[[own.argmin() for own in distances]]
        titles, reasons = self._titles(nearest), self.reasons(np.column_stack([nearest, hits.rows]))
        why = (f"like '{titles[row]}': {own}" for row, own in zip(nearest, reasons, strict=True))
        return replace(hits, why=object_array(why))

    def _titles(self, rows: np.ndarray) -> dict[int, str]:
        names = self.nodes.column("names")
        return {
            row: (names is not None and names[row]) or str(self.nodes.ids[row])
            for row in rows.tolist()
        }


def _quoted(titles: list[str]) -> str:
    return ", ".join(f"'{title}'" for title in titles)
