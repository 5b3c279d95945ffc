"""The verdict that opens the page: a fitted model's scores beside the free baselines.

The scores are those of ``evaluation``, taken once and without refitting the model.
"""

import html
from contextlib import suppress
from dataclasses import dataclass, field, replace

from nodebits import evaluation
from nodebits.codes.embedding import Embedding
from nodebits.collection.encoding import Encoder
from nodebits.collection.kept_columns import ATTRIBUTE
from nodebits.collection.nodes import Collection
from nodebits.errors import InputError
from nodebits.evaluation import Result
from nodebits.evaluation.edges_alone import EDGES_ALONE, EdgesAlone
from nodebits.evaluation.hidden_neighbours import hidden_neighbours
from nodebits.evaluation.label_tasks import free_retrieval
from nodebits.graph.core import Graph
from nodebits.graph.directory import NO_DIRECTORY
from nodebits.graph.labels import known_classes
from nodebits.kernels.dense import unit_rows
from nodebits.models.base import Estimator, Model
from nodebits.models.links.link_encoder import LinkEncoder
from nodebits.models.similarity.similarity_encoder import SimilarityEncoder
from nodebits.report.page_contents import RESULTS, are_measurements
from nodebits.runtime import progress
from nodebits.runtime.aliases import Matrix
from nodebits.runtime.threads import single_threaded_blas

_QUERIES = 1000
_OURS = "these codes"
_RECOMMENDERS = {"default": "this model", "codes alone": "this model, codes alone"}
_LONGEST_BAR = 70  # percent of its cell, which leaves room for the number
_ELSEWHERE = "To compare its method with free baselines, run nodebits evaluate on the graph."


@dataclass(frozen=True)
class Comparison:
    """The results of one task, each with one score."""

    caption: str
    method: str
    results: list[Result]

    def table(self) -> str:
        (metric, *_) = self.results[0].scores
        scale = _LONGEST_BAR / max(1e-9, *(result.mean(metric) for result in self.results))
        rows = (
            f'<tr class="{"free" if result.free else "ours"}">'
            f'<th scope="row">{html.escape(result.method)}</th>'
            f'<td><span style="width: {scale * result.mean(metric):.1f}%"></span>'
            f"{result.mean(metric):.1%}</td></tr>"
            for result in self.results
        )
        return f"<table><caption>{html.escape(self.caption)}</caption>{''.join(rows)}</table>"


@dataclass(frozen=True)
class Judgement:
    sentence: str
    comparisons: list[Comparison] = field(default_factory=list)


def judge(model: Estimator, seed: int) -> Judgement:
    nodes, encoder = model.collection_, model.searcher().get_encoder()
    if nodes.kept_edges is None:
        return Judgement(f"This model holds only codes, so they cannot be scored. {_ELSEWHERE}")
    if not isinstance(model, Model):
        return Judgement("These codes were trained on the labels, so those cannot score them.")
    comparisons = []
    if validation := getattr(model, "choices_", {}).get("validation"):
        comparisons.append(_recommendations(validation["k"], validation["recall"]))
    else:
        # Too few labels or edges are an InputError.
        with suppress(InputError):
            comparisons += _same_label(nodes, encoder, seed)
        with suppress(InputError):
            comparisons += _hidden_neighbours(nodes, encoder, seed)
    if not comparisons:
        return Judgement(f"This model holds nothing that could score it fairly. {_ELSEWHERE}")
    results = [result for comparison in comparisons for result in comparison.results]
    return Judgement(evaluation.verdict(results), comparisons)


def _recommendations(k: int, recalls: dict[str, float]) -> Comparison:
    results = [
        Result(
            "links", "", _RECOMMENDERS.get(name, name), None, free=name not in _RECOMMENDERS
        ).add([{f"recall@{k}": recall}])
        for name, recall in recalls.items()
    ]
    method = (
        "Recommendations were scored when the model was fitted, on links that were hidden from it "
        "and that also chose its settings."
    )
    return Comparison(f"Hidden links found among {k} recommendations", method, results)


def _same_label(nodes: Collection, encoder: Encoder | None, seed: int) -> list[Comparison]:
    graph = nodes.graph
    if graph.labels is None or are_measurements(graph.labels):
        return []
    known_classes(graph.labels, graph.node_count)

    def scored(codes: Embedding, name: str) -> Result:
        result = evaluation.retrieval(codes, graph.labels, RESULTS, 1, seed)
        return replace(result, method=name, free=name != _OURS)

    results, raw = [scored(nodes.embedding, _OURS)], _raw_features(nodes, encoder)
    is_edges_alone = isinstance(encoder, SimilarityEncoder) and raw is None
    if graph.edge_count and not is_edges_alone:
        plain = EdgesAlone(nodes.codec.dimensions).fit_transform(graph)
        results.append(scored(plain, EDGES_ALONE))
    with progress.stage("Scoring the free baselines"):
        results += free_retrieval(graph, raw, "", RESULTS, seed)
    method = (
        "Labels are scored among the labelled nodes, which is fair unless fitting was given them. "
        "'Edges alone' is the default method without attributes. 'Raw features' compares the "
        "attributes that the model keeps, without links."
    )
    return [Comparison(f"Same label among the {RESULTS} nearest", method, results)]


def _raw_features(nodes: Collection, encoder: Encoder | None) -> Matrix | None:
    """From the user's columns if the model keeps them all, or else from its reduced copy."""
    used, kept = set(encoder.column_names if encoder else []), set(nodes.names_after(ATTRIBUTE))
    if encoder is not None and not (used and used <= kept):
        reduced = encoder.own_attributes(nodes.state)
        if reduced is not None:
            return unit_rows(reduced)
    return evaluation.raw_features(nodes.graph)


def _hidden_neighbours(nodes: Collection, encoder: Encoder | None, seed: int) -> list[Comparison]:
    if encoder is None or isinstance(encoder, LinkEncoder):  # which has learned every edge
        return []

    def encode(graph: Graph) -> Embedding:
        with single_threaded_blas():
            encoded = encoder.refresh(graph, nodes.state)
        return encoded.embedding(nodes.codec, graph.ids, NO_DIRECTORY)

    with progress.stage("Looking for hidden links"):
        results = hidden_neighbours(encode, nodes.graph, RESULTS, _QUERIES, seed)
    results = [result if result.free else replace(result, method=_OURS) for result in results]
    method = (
        f"A tenth of the links were hidden, the codes made again, and up to {_QUERIES:,} nodes "
        "searched. The model's fitting had seen those links, which can flatter the codes a little. "
        "'Resource allocation' and 'item-kNN' count shared neighbours. They often win here, since "
        "only codes made with --task links are trained to recommend."
    )
    caption = f"Hidden links found among the {RESULTS} nearest"
    return [Comparison(caption, method, results)] if results else []
