"""The relations that a graph's edges belong to, such as "bought" and "viewed".

Between two kinds of node, one relation is the usual one: it has every edge that no relation
lists. So a relation that follows from its ends' kinds lists nothing, and another takes 8 bytes
an edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.pairs import is_among, pair_keys, rows_of_keys
from nodebits.runtime.saved_forms import saved_as

NO_PAIRS = np.empty(0, np.int64)


@saved_as("relation", "name source_kind target_kind weight is_key is_usual pairs")
@dataclass(frozen=True, eq=False)
class Relation:
    name: str
    source_kind: str | None
    target_kind: str | None
    weight: float
    """What its edges' own weights were multiplied by."""
    is_key: bool
    """Whether it is a foreign key, so that a source's new edge replaces its old one."""
    is_usual: bool
    pairs: np.ndarray
    """Ascending keys, source row << 32 | target row. The usual relation lists only those of its
    edges that another relation has too."""

    @property
    def title(self) -> str:
        """Unlike the name, which may serve several pairs of kinds, no other relation has it."""
        ends = f" ({self.source_kind} to {self.target_kind})" if self.source_kind else ""
        return self.name + ends

    def lists(self, sources: np.ndarray, targets: np.ndarray, directed: bool) -> np.ndarray:
        listed = is_among(pair_keys(sources, targets), self.pairs)
        return listed if directed else listed | is_among(pair_keys(targets, sources), self.pairs)

    def joins(self, source_kinds: np.ndarray, target_kinds: np.ndarray) -> np.ndarray:
        return (source_kinds == self.source_kind) & (target_kinds == self.target_kind)

    def renumbered(self, places: np.ndarray) -> "Relation":
        """With node i in row ``places[i]``, and without the edges of those at -1."""
        sources, targets = places[rows_of_keys(self.pairs).T]
        inside = (sources >= 0) & (targets >= 0)
        return replace(self, pairs=np.sort(pair_keys(sources[inside], targets[inside])))

    def without(self, pairs: np.ndarray, directed: bool) -> "Relation":
        """Without the edges in ``pairs``, which is (edges, 2) rows."""
        pairs = pairs if directed else np.concatenate([pairs, pairs[:, ::-1]])
        return replace(self, pairs=self.pairs[~np.isin(self.pairs, pair_keys(*pairs.T))])


def find_relations(relations: Sequence[Relation], name: str) -> list[Relation]:
    """Those of this name, in any letter case."""
    found = [relation for relation in relations if name in (relation.name, relation.title)]
    found = found or [r for r in relations if r.name.casefold() == name.casefold()]
    if not found:
        known = ", ".join(dict.fromkeys(relation.name for relation in relations))
        raise InputError(
            f"There is no relation {name!r}. This graph has {known or 'no named relations'}."
        )
    return found


def with_pairs(relations: Sequence[Relation], gains: Sequence[Relation]) -> list[Relation]:
    """The relations with the pairs of the ``gains`` of the same title, and then any new ones."""
    alike: dict[str, list[Relation]] = {}
    for relation in (*relations, *gains):
        alike.setdefault(relation.title, []).append(relation)
    return [
        replace(first, pairs=np.sort(np.concatenate([r.pairs for r in (first, *more)])))
        if more
        else first
        for first, *more in alike.values()
    ]


def partner_kinds(relations: Sequence[Relation], kind: str) -> list[str]:
    """The kinds that these relations join a kind to, from either end. No kind is ""."""
    ends = [(r.source_kind or "", r.target_kind or "") for r in relations]
    return sorted({far for pair in ends for near, far in (pair, pair[::-1]) if near == kind})


def memberships(
    relations: Sequence[Relation],
    wanted: Sequence[Relation],
    edges: tuple[np.ndarray, np.ndarray],
    kinds: np.ndarray | tuple[np.ndarray, np.ndarray] | None,
    directed: bool,
) -> list[np.ndarray]:
    """For each ``wanted`` one of a graph's ``relations``, a mask of the ``edges`` that it has.

    ``kinds`` are those of all nodes, or of the edges' two ends.
    """
    if isinstance(kinds, np.ndarray):
        kinds = kinds[edges[0]], kinds[edges[1]]
    listed = {r: r.lists(*edges, directed) for r in relations if len(r.pairs) or r in wanted}
    unlisted = ~np.logical_or.reduce([np.zeros(len(edges[0]), bool), *listed.values()])
    masks = []
    for relation in wanted:
        implied = unlisted & relation.is_usual
        if kinds is not None and relation.is_usual:
            fits = relation.joins(*kinds)
            implied &= fits if directed else fits | relation.joins(*kinds[::-1])
        masks.append(listed[relation] | implied)
    return masks
