"""The search that sets the constants of ``Rules``, the similarity recipe's settings.

It changes one constant at a time, and keeps a change that raises the objective. Its scores are
quick stand-ins for those of quality.py: 2,000 queries, a ridge classifier, and other splits.

    python similarity_search.py                     # the present constants' scores
    python similarity_search.py --rounds 2          # search them all
    python similarity_search.py --rounds 1 --only reach momentum --start fine_hops=5
"""

import argparse
import functools
from dataclasses import asdict, replace
from unittest.mock import patch

import numpy as np
from common import TEN, header, load, row, small_groups, with_unrelated

import nodebits as nb
from nodebits.features.attributes import Attributes
from nodebits.graph.labels import known_classes
from nodebits.graph.splits import split_edges
from nodebits.models.similarity.rules import Rules
from nodebits.models.similarity.similarity_recipe import SimilarityRecipe
from nodebits.runtime.threads import single_threaded_blas

QUERIES, LABELLED = 2000, 25_000
LEAST_GAIN = 0.08  # smaller ones are within the noise

# Precision@10 and micro-F1 of the best blend of attributes and links, chosen with hindsight.
BEST = {
    "cora": (81.9, 83.8),
    "citeseer": (66.1, 73.3),
    "wiki": (74.2, 74.9),
    "blogcatalog": (93.9, 94.1),
    "pubmed": (80.9, 85.1),
    "amazon_photo": (93.3, 92.1),
    "facebook": (91.0, 86.3),
    "actor": (27.2, 32.3),
    "wordnet": (71.3, 58.7),
    "dblp_areas": (90.9, 93.4),
}


def shuffled(graph):
    order = np.random.default_rng(0).permutation(graph.node_count)
    return graph.replace(features=graph.features[order])


def two_sides():
    """Planted groups whose edges all join an even node to an odd one."""
    graph = nb.datasets.planted(4000, 80_000, features=0, groups=20, inside=0.5)
    edges = graph.adjacency.tocoo()
    edges.data = edges.data * ((edges.row + edges.col) % 2)
    return graph.replace(adjacency=nb.Graph(edges).adjacency)


# Each of these has a least precision@10 that it must keep.
HARD_CASES = {
    "cora, 4 numbers": (lambda: with_unrelated(load("cora"), 4), 72),
    "cora, 30 categories": (lambda: with_unrelated(load("cora"), 30, categories=True), 72),
    "cora, shuffled words": (lambda: shuffled(load("cora")), 72),
    "small groups": (lambda: small_groups(30_000), 98),
    "small groups, weak features": (lambda: small_groups(30_000, features=16), 97),
    "two sides": (two_sides, 97),
}
EDGES_ALONE = ["cora", "wiki", "amazon_photo", "facebook"]
WITH_HIDDEN_EDGES = ["cora", "amazon_photo", "air_routes"]


@functools.cache
def graph_of(name):
    if name in HARD_CASES:
        return HARD_CASES[name][0]()
    name, _, variant = name.partition(", ")
    if variant == "hidden":
        return split_of(name).train
    return load(name).replace(features=None) if variant else load(name)


@functools.cache
def split_of(name):
    return split_edges(load(name), 0.1, 0, "random", np.random.default_rng(1))


def hidden_found(name, packed):
    """The share of the hidden edges that end at one of a node's 20 nearest."""
    pairs = split_of(name).test_edges[:QUERIES]
    found = nb.Embedding.from_packed(packed).neighbors(pairs[:, 0], 20).rows
    return 100 * np.mean((found == pairs[:, 1:]).any(axis=1)), 0.0


def codes_of(name, rules, seed, attributes={}):  # noqa: B006
    """No constant of the search changes the reduced attributes, so they are made once."""
    fit, reduce = Attributes.fit, Attributes.of

    def fit_once(graph, kinds, sample, rng):
        if (name, seed) not in attributes:
            fitted = fit(graph, kinds, sample, np.random.default_rng(seed))
            attributes[name, seed] = fitted, reduce(fitted[0], graph, kinds.of(graph))
        return attributes[name, seed][0]

    with (
        patch.object(Attributes, "fit", fit_once),
        patch.object(Attributes, "of", lambda *_: attributes[name, seed][1]),
        single_threaded_blas(),
    ):
        recipe = SimilarityRecipe(128, True, None, None, rules)
        return recipe.fit(graph_of(name), np.random.default_rng(seed)).encoded.codes


def quick_scores(graph, packed):
    rows, _, classes = known_classes(graph.labels, graph.node_count)
    order = np.random.default_rng(1).permutation(len(rows))
    codes, classes = nb.Embedding.from_packed(packed[rows[order]]), classes[order]
    found = codes.neighbors(codes.ids[:QUERIES]).rows
    precision = 100 * np.mean(classes[found] == classes[: len(found), None])
    if classes.max() > 100:
        return precision, 0.0
    classes = classes[:LABELLED]
    signs = np.unpackbits(codes.packed[:LABELLED], axis=1) * np.float32(2) - 1
    signs = np.column_stack([signs, np.full(len(signs), 5, np.float32)])
    truth, ridge = np.eye(classes.max() + 1, dtype=np.float32)[classes], len(signs) / 10
    accuracies = []
    for fold in range(2 if len(signs) > 10_000 else 6):
        train = np.arange(len(signs)) % 10 == fold
        moments = signs[train].T @ signs[train] + ridge * np.eye(signs.shape[1], dtype=np.float32)
        weights = np.linalg.solve(moments, signs[train].T @ truth[train])
        accuracies.append(np.mean(((signs @ weights).argmax(axis=1) == classes)[~train]))
    return precision, 100 * np.mean(accuracies)


def measure(rules, seed):
    names = [*TEN, *(f"{name}, edges alone" for name in EDGES_ALONE), *HARD_CASES]
    scores = {name: quick_scores(graph_of(name), codes_of(name, rules, seed)) for name in names}
    for name in WITH_HIDDEN_EDGES:
        scores[f"{name}, hidden"] = hidden_found(name, codes_of(f"{name}, hidden", rules, seed))
    return scores


def objective(scores):
    """The mean score, less a charge for each graph that falls far behind."""
    gaps = np.array([np.subtract(best, scores[name]) for name, best in BEST.items()])
    alone = np.mean([scores[f"{name}, edges alone"] for name in EDGES_ALONE])
    short = sum(max(least - scores[name][0], 0) for name, (_, least) in HARD_CASES.items())
    hidden = np.mean([scores[f"{name}, hidden"][0] for name in WITH_HIDDEN_EDGES])
    charges = 0.15 * (gaps - 1).clip(0).sum() + 0.1 * short
    return -gaps.mean() + 0.2 * (alone - 75) + 0.05 * (hidden - 25) - charges


def search(rules, names, rounds, step, seed):
    best = objective(measure(rules, seed))
    for name in rounds * names:
        value = getattr(rules, name)
        tried = [value + 1, value - 1] if isinstance(value, int) else [value * step, value / step]
        for other in tried:
            changed = replace(rules, **{name: type(value)(f"{other:.2g}")})
            if (score := objective(measure(changed, seed))) > best + LEAST_GAIN:
                rules, best = changed, score
                print(f"{name}={getattr(rules, name)} gives {best:.2f}", flush=True)
                break
    return rules


def main():
    parser, present = argparse.ArgumentParser(), asdict(Rules())
    parser.add_argument("--rounds", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=list(present), choices=list(present))
    parser.add_argument("--start", nargs="+", default=[], metavar="NAME=VALUE")
    parser.add_argument("--step", type=float, default=1.4, help="the factor that is tried")
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    start = dict(pair.split("=") for pair in asked.start)
    rules = Rules(**{name: type(present[name])(value) for name, value in start.items()})
    if asked.rounds:
        rules = search(rules, asked.only, asked.rounds, asked.step, asked.seed)
    scores = measure(rules, asked.seed)
    header("Graph", "Precision@10", "Micro-F1")
    for name, pair in scores.items():
        row(name, *pair)
    row("mean of the ten", *np.mean([scores[name] for name in TEN], axis=0))
    print(f"\nObjective {objective(scores):.2f} for {rules}")


if __name__ == "__main__":
    main()
