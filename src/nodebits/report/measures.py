"""The charts that check the codes, each with what to look for. scripts/bars.js draws them."""

from typing import NotRequired, TypedDict

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.graph.core import Graph
from nodebits.graph.splits import kind_numbers, random_pairs
from nodebits.runtime.blocks import sample_rows

_SAMPLE, _BARS = 20_000, 40


class Series(TypedDict):
    name: str
    x: list[float] | list[str]
    y: list[float]


class Chart(TypedDict):
    title: str
    advice: str
    xTitle: str
    yTitle: str
    yRange: NotRequired[list[int]]
    series: list[Series]


def charts(codes: Embedding, graph: Graph | None, rng: np.random.Generator) -> list[Chart]:
    linked = [] if graph is None or not graph.edge_count else [_distances(codes, graph, rng)]
    return [*linked, _duplicates(codes), _balance(codes, rng)]


def _percent(shares: np.ndarray) -> list[float]:
    return (100 * shares).round(2).tolist()


def _distances(codes: Embedding, graph: Graph, rng: np.random.Generator) -> Chart:
    entries = sample_rows(graph.adjacency.nnz, _SAMPLE, rng)
    sources = np.searchsorted(graph.adjacency.indptr, entries, "right") - 1
    anyone = random_pairs(len(codes), _SAMPLE, kind_numbers(graph.kinds), rng)
    ends = {
        "linked pairs": (sources, graph.adjacency.indices[entries]),
        "random pairs": anyone[anyone[:, 0] != anyone[:, 1]].T,
    }
    distances = {
        name: codes.codec.pair_distances(codes.data[first], codes.data[second])
        for name, (first, second) in ends.items()
    }
    edges = np.histogram_bin_edges(np.concatenate(list(distances.values())), _BARS)
    if codes.codec.metric != "cosine":  # every bar must cover equally many whole numbers
        width = np.ceil(edges[1] - edges[0])
        edges = np.arange(np.ceil(edges[0]) - 0.5, edges[-1] + width, width)
    middles = ((edges[:-1] + edges[1:]) / 2).tolist()
    return Chart(
        title="Are linked nodes close?",
        advice="Look for linked pairs to the left of random ones. Where the two overlap, either "
        "the codes miss the links or linked nodes are not alike.",
        xTitle="distance",
        yTitle="% of pairs",
        series=[
            Series(name=name, x=middles, y=_percent(np.histogram(own, edges)[0] / len(own)))
            for name, own in distances.items()
        ],
    )


def _duplicates(codes: Embedding) -> Chart:
    counts, _ = np.histogram(codes.sharing(), [1, 2, 3, 6, 11, 101, np.inf])
    groups = ["none", "1", "2-4", "5-9", "10-99", "more"]
    return Chart(
        title="Are nodes told apart?",
        advice="Look for a tall first bar. Nodes that share a code get the same results, which is "
        "right only if their links and attributes are much the same.",
        xTitle="other nodes with the same code",
        yTitle="% of nodes",
        series=[Series(name="nodes", x=groups, y=_percent(counts / len(codes)))],
    )


def _balance(codes: Embedding, rng: np.random.Generator) -> Chart:
    values = np.asarray(codes.take(sample_rows(len(codes), _SAMPLE, rng)))
    shares = (values > 0).sum(axis=0) / (values != 0).sum(axis=0).clip(1)
    places: list[float] = list(range(1, codes.dimensions + 1))
    return Chart(
        title="Is the whole code used?",
        advice="Look for bars near 50%. A position near 0% or 100% has the same sign for almost "
        "every node, and so says little.",
        xTitle="position in the code",
        yTitle="% positive",
        yRange=[0, 100],
        series=[Series(name="nodes", x=places, y=_percent(shares))],
    )
