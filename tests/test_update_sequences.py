"""Any sequence of updates, removals, reads, saves and loads, against plain dictionaries."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import nodebits as nb

WIDTH = 12
NODES = st.sampled_from([f"n{number}" for number in range(36)])
EDGES = st.dictionaries(st.tuples(NODES, NODES), st.sampled_from([1.0, 2.5, 0.25]), max_size=5)
ROWS = st.dictionaries(NODES, st.tuples(st.integers(0, 99), st.sampled_from("xyz")), max_size=3)


def features_of(seed):
    if seed is None:
        return np.full(WIDTH, np.nan)
    return np.random.default_rng(seed).standard_normal(WIDTH)


def graph_of(ids, edges, rows, directed):
    adjacency = np.zeros((len(ids), len(ids)))
    for (source, target), weight in edges.items():
        adjacency[ids.index(source), ids.index(target)] = weight
    seeds, labels = zip(*(rows.get(node, (None, None)) for node in ids), strict=True)
    return nb.Graph(adjacency, list(map(features_of, seeds)), ids, labels, directed=directed)


class Edits(RuleBasedStateMachine):
    def __init__(self, model_file, start, directed):
        super().__init__()
        self.ids, self.edges, self.rows = (part.copy() for part in start)
        self.directed, self.folder = directed, tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name) / "m.nb"
        self.path.write_bytes(model_file.read_bytes())
        self.model = nb.load(self.path)

    def pair(self, source, target):
        return (source, target) if self.directed else tuple(sorted((source, target)))

    @rule(edges=EDGES, rows=ROWS, freeze=st.booleans())
    def update(self, edges, rows, freeze):
        edges = {self.pair(*ends): weight for ends, weight in edges.items() if ends[0] != ends[1]}
        if not (ids := sorted({*rows, *(node for ends in edges for node in ends)})):
            return
        before, new = self.model.embedding_, [node for node in ids if node not in self.ids]
        touched = {n for ends, w in edges.items() if self.edges.get(ends) != w for n in ends}
        touched |= {n for n, (seed, _) in rows.items() if self.rows.get(n, [None])[0] != seed}
        codes = self.model.update(graph_of(ids, edges, rows, self.directed), freeze=freeze)
        assert set(codes.ids) == set(new) | (set() if freeze else touched)
        assert np.array_equal(self.model.embedding_.select(codes.ids), codes)
        others = [node for node in self.ids if node not in codes.ids]
        assert np.array_equal(self.model.embedding_.select(others), before.select(others))
        self.ids, self.edges, self.rows = self.ids + new, self.edges | edges, self.rows | rows

    @rule(node=NODES)
    def remove_node(self, node):
        if node in self.ids:
            codes = self.model.remove(node)
            assert set(codes.ids) == {n for e in self.edges if node in e for n in e} - {node}
            self.ids.remove(node)
            self.rows.pop(node, None)
            self.edges = {ends: weight for ends, weight in self.edges.items() if node not in ends}

    @rule(place=st.integers(0, 40))
    def remove_edge(self, place):
        ends = list(self.edges)[place % len(self.edges)]
        assert set(self.model.remove(edges=[ends]).ids) == set(ends)
        del self.edges[ends]

    @rule(place=st.integers(0, 40))
    def read(self, place):
        node = self.ids[place % len(self.ids)]
        linked = {other for other in self.ids if self.pair(node, other) in self.edges}
        assert set(self.model.links(node, 99).ids) <= set(self.ids) - linked - {node}

    @rule(load=st.booleans())
    def save(self, load):
        self.model.save(self.path)
        assert np.array_equal(nb.load(self.path).embedding_, self.model.embedding_)
        self.model = nb.load(self.path) if load else self.model

    @invariant()
    def holds_the_graph(self):
        held = self.model.graph_
        expected = graph_of(self.ids, self.edges, self.rows, self.directed)
        assert held.ids.tolist() == self.ids
        assert held.labels.tolist() == expected.labels.tolist()
        assert np.array_equal(held.adjacency.toarray(), expected.adjacency.toarray())
        assert self.model.collection_.edges.edge_count == len(self.edges)

    def teardown(self):
        final = graph_of(self.ids, self.edges, self.rows, self.directed)
        assert np.array_equal(self.model.refresh().embedding_, self.model.transform(final))
        self.folder.cleanup()


@pytest.mark.parametrize(
    ("model", "directed"),
    [(nb.Embedder(32), False), (nb.Embedder(32, task="links"), False), (nb.LQANR(16), True)],
    ids=["similarity", "links", "directed"],
)
def test_a_model_follows_any_sequence_of_edits(model, directed, tmp_path, monkeypatch):
    monkeypatch.setattr("nodebits.io.archive.reader._CHANGES_SHARE", 1)  # so that saves append
    ids = [f"n{number}" for number in range(30)]
    edges = {
        tuple(sorted((ids[n], ids[(n + step) % 30]))): 1.0 for n in range(30) for step in (1, 7)
    }
    rows = {node: (100 + number, "xy"[number % 2]) for number, node in enumerate(ids)}
    model.fit(graph_of(ids, edges, rows, directed)).save(tmp_path / "start.nb")
    run_state_machine_as_test(
        lambda: Edits(tmp_path / "start.nb", (ids, edges, rows), directed),
        settings=settings(max_examples=6, stateful_step_count=20),
    )
