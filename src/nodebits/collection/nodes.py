"""The nodes that a model holds: their codes, ids, labels, columns, edges and encoder's state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from nodebits.codes.codecs import Codec
from nodebits.codes.embedding import Embedding
from nodebits.collection.changes import Change, Patch
from nodebits.collection.drift import Drift
from nodebits.collection.encoding import Encoded, State
from nodebits.collection.filtered_ids import NO_HASHES, filtered_hashes
from nodebits.collection.kept_columns import (
    ATTRIBUTE,
    BLANK,
    CODES,
    ROLES,
    SERVING,
    STATE,
    described_columns,
    encoded_columns,
    laid_over,
)
from nodebits.collection.kept_edges import KeptEdges
from nodebits.errors import InputError
from nodebits.graph.directory import Directory
from nodebits.graph.ids import IdIndex, join_ids
from nodebits.graph.relations import Relation, with_pairs
from nodebits.io.archive.saved_arrays import SavedArray, loaded

if TYPE_CHECKING:
    from nodebits.graph.core import Graph

Stored: TypeAlias = np.ndarray | SavedArray


@dataclass(frozen=True, eq=False)
class Collection:
    """A base, and the changes since. It is never altered: an edit gives another Collection.

    So reading one is safe beside a writer, and what a read joins and caches changes no result.
    """

    codec: Codec
    base_ids: Stored
    base_columns: Mapping[str, Stored]
    kept_edges: KeptEdges | None
    """None in a model that was saved with codes only."""
    reading: dict[str, Any]
    """The options of ``read_graph`` that read a later file as the first was read."""
    drift: Drift
    filtered_out: Stored
    """The ``id_hashes`` of the nodes that the node filter dropped."""
    base_relations: Sequence[Relation] = ()
    changes: tuple[Change, ...] = ()

    @classmethod
    def of_graph(
        cls, graph: "Graph", codec: Codec, encoded: Encoded, attributes: list[str]
    ) -> "Collection":
        """A graph's nodes, with those ``attributes`` that filters can use."""
        columns = encoded_columns(encoded) | described_columns(graph, attributes)
        edges = KeptEdges(graph.adjacency, graph.directed, graph.node_count)
        drift = Drift(graph.node_count, graph.edge_count)
        history = graph.reading, drift, filtered_hashes(graph)
        return cls(codec, graph.ids, columns, edges, *history, graph.relations)

    @classmethod
    def of_codes(cls, graph: "Graph", codes: Embedding, attributes: list[str]) -> "Collection":
        """As ``of_graph``, for a method that keeps no state for a node."""
        return cls.of_graph(graph, codes.codec, Encoded(codes.data, {}), attributes)

    def __len__(self) -> int:
        return len(self.base_columns[CODES]) + sum(len(change.ids) for change in self.changes)

    def check_has_graph(self) -> KeptEdges:
        if self.kept_edges is None:
            raise InputError(
                "This model was saved with codes only, so it has no edges, labels or columns. "
                "Embed again without --codes-only."
            )
        return self.kept_edges

    @property
    def edges(self) -> KeptEdges:
        return self.check_has_graph()

    @cached_property
    def ids(self) -> np.ndarray:
        base = loaded(self.base_ids)
        return join_ids([base, self._added_ids]) if len(self) > len(base) else base

    @cached_property
    def embedding(self) -> Embedding:
        # Without changes, a role's column can stay in the file until it is shown.
        get = self.values if self.changes else self.base_columns.__getitem__
        directory = Directory({role: get(role) for role in ROLES if role in self.column_names})
        encoded = Encoded(self.values(CODES), {}, self.column(BLANK))
        return encoded.embedding(self.codec, self.ids, directory)

    def embedding_at(self, rows: np.ndarray) -> Embedding:
        """As ``embedding.take``, at a cost that does not follow the number of nodes."""
        names = [name for name in (CODES, BLANK, *ROLES) if name in self.column_names]
        columns = {name: self.take(name, rows) for name in names}
        encoded = Encoded(columns.pop(CODES), {}, columns.pop(BLANK, None))
        return encoded.embedding(self.codec, self.ids_at(rows), Directory(dict(columns)))

    @cached_property
    def graph(self) -> "Graph":
        """The edges, labels, names and kinds, with the columns that filters use as features."""
        from nodebits.graph.core import Graph
        from nodebits.graph.table import Table

        attributes = {name: self.values(ATTRIBUTE + name) for name in self.names_after(ATTRIBUTE)}
        return Graph.unchecked(
            adjacency=self.edges.matrix,
            directed=self.edges.directed,
            ids=self.ids,
            features=Table(attributes) if attributes else None,
            relations=self.relations,
            reading=self.reading,
            **{role: self.column(role) for role in ROLES},
        )

    @cached_property
    def relations(self) -> list[Relation]:
        base = [replace(relation, pairs=loaded(relation.pairs)) for relation in self.base_relations]
        return with_pairs(base, [gain for change in self.changes for gain in change.relations])

    @property
    def state(self) -> State:
        return {name: self.values(STATE + name) for name in self.names_after(STATE)}

    @cached_property
    def column_names(self) -> list[str]:
        patched = [patch.column for change in self.changes for patch in change.patches]
        return list(dict.fromkeys([*self.base_columns, *patched]))

    def names_after(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in self.column_names if name.startswith(prefix)]

    def column(self, name: str) -> np.ndarray | None:
        """Every node's value, such as its label, or None if the model has no such column."""
        return self.values(name) if name in self.column_names else None

    @cached_property
    def _joined_columns(self) -> dict[str, np.ndarray]:
        return {}

    def values(self, name: str) -> np.ndarray:
        """Every node's value in a column that the model has."""
        if name not in self._joined_columns:
            pieces = [(patch.rows, patch.values) for patch in self._patches(name)]
            base = loaded(self.base_columns[name]) if name in self.base_columns else None
            if base is not None and not pieces and len(base) == len(self):
                return base
            first = [] if base is None else [(slice(len(base)), base)]
            self._joined_columns[name] = laid_over([*first, *pieces], len(self), name)
        return self._joined_columns[name]

    def _patches(self, name: str) -> list[Patch]:
        return [p for change in self.changes for p in change.patches if p.column == name]

    def take(self, name: str, rows: np.ndarray) -> np.ndarray:
        """A column's values in some distinct rows, at a cost that does not follow its length."""
        patches = [(patch.rows, patch.values) for patch in self._patches(name)]
        return self._take(self.base_columns.get(name), patches, rows, name)

    def ids_at(self, rows: np.ndarray) -> np.ndarray:
        later = np.arange(len(self.base_columns[CODES]), len(self))
        return self._take(self.base_ids, [(later, self._added_ids)] if len(later) else [], rows, "")

    def state_at(self, rows: np.ndarray, is_held: np.ndarray | None = None) -> State:
        """The state of some distinct rows, with zeros for those that are not held yet."""
        state, held = {}, slice(None) if is_held is None else is_held
        for name in self.names_after(STATE):
            stored = self.take(STATE + name, rows[held])
            state[name] = np.zeros((len(rows), *stored.shape[1:]), stored.dtype)
            state[name][held] = stored
        return state

    def _take(
        self,
        base: Stored | None,
        patches: list[tuple[np.ndarray, np.ndarray]],
        rows: np.ndarray,
        name: str,
    ) -> np.ndarray:
        inside = np.flatnonzero(rows < len(self.base_columns[CODES]))
        pieces = [] if base is None else [(inside, base[rows[inside]])]
        index = IdIndex(rows.astype(np.int64))
        for patched, values in patches:
            places = index.find(patched)
            pieces.append((places[places >= 0], values[places >= 0]))
        return laid_over(pieces, len(rows), name)

    @cached_property
    def _added_ids(self) -> np.ndarray:
        return join_ids([change.ids for change in self.changes if len(change.ids)])

    @cached_property
    def _base_index(self) -> IdIndex | SavedArray:
        return self.base_ids if isinstance(self.base_ids, SavedArray) else IdIndex(self.base_ids)

    def find(self, ids: np.ndarray) -> np.ndarray:
        """Each id's row, or -1."""
        rows, base_count = self._base_index.find(ids), len(self.base_columns[CODES])
        if len(self) > base_count:
            later = IdIndex(self._added_ids).find(ids)
            rows = np.where(later >= 0, later + base_count, rows)
        return rows

    def differing(self, codes: Embedding) -> Embedding:
        """Those of the codes whose nodes are not held here, or are held with another code."""
        rows = self.find(codes.ids)
        differs, held = rows < 0, rows >= 0
        differs[held] = (self.take(CODES, rows[held]) != codes.data[held]).any(axis=1)
        return codes.take(differs)

    def changed(self, change: Change) -> "Collection":
        edges = replace(
            self.edges,
            node_count=len(self) + len(change.ids),
            written=(*self.edges.written, change.entries),
        )
        after = replace(self, kept_edges=edges, drift=change.drift, changes=(*self.changes, change))
        if len(change.filtered_out):
            hashes = np.concatenate([loaded(self.filtered_out), change.filtered_out])
            after = replace(after, filtered_out=hashes)
        if not isinstance(self.base_ids, SavedArray):  # which keeps its own index
            vars(after)["_base_index"] = self._base_index
        return after

    def compacted(self, replacements: dict[str, np.ndarray] | None = None) -> "Collection":
        """The same nodes as a base with no changes, and with some columns replaced."""
        given = replacements or {}
        columns = {
            name: given[name] if name in given else self.values(name) for name in self.column_names
        }
        edges = self.kept_edges and KeptEdges(self.edges.matrix, self.edges.directed, len(self))
        return replace(self._rebased(columns), kept_edges=edges)

    def codes_only(self) -> "Collection":
        names = [name for name in (CODES, BLANK) if name in self.column_names]
        return replace(self._only(names), kept_edges=None, base_relations=())

    def for_serving(self) -> "Collection":
        """Without the encoder's state, except the arrays that it names ``serving_...``."""
        names = [n for n in self.column_names if n.startswith(SERVING) or not n.startswith(STATE)]
        served = self._only(names)
        if (labels := self.column("labels")) is None or labels.dtype.kind != "i":
            return served
        narrowest = np.min_scalar_type(-int(np.abs(labels).max()) - 1)  # 8 bytes are half a code
        return served.compacted({"labels": labels.astype(narrowest)})

    def _only(self, names: list[str]) -> "Collection":
        columns = {name: self.values(name) for name in names}
        return replace(self._rebased(columns), filtered_out=NO_HASHES)

    def _rebased(self, columns: dict[str, np.ndarray]) -> "Collection":
        return replace(
            self, base_ids=self.ids, base_columns=columns, base_relations=self.relations, changes=()
        )
