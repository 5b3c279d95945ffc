"""nb.Predictor, classify and like, beside what a user could have had without them.

``few_labels`` also runs version 0.1.0 if NODEBITS_0_1_0 names the src folder of its checkout.
"""

import contextlib
import io
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import TEN, files, header, load, row, run, timed
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor

import nodebits as nb
from nodebits.cli import main
from nodebits.graph.labels import labelled_rows
from nodebits.graph.table import place_rows

RARE = ["tolokers", "minesweeper", "bitcoin_otc"]
TOPICS = ["noun.animal", "noun.food", "noun.body", "verb.communication", "noun.location"]
SEEDS = (100, 101, 102)
OLD_CLASSIFY = """
import pickle, sys, nodebits as nb, nodebits.table
from nodebits.classify import classify
sys.modules["nodebits.graph.table"] = nodebits.table
fields, labels = pickle.load(sys.stdin.buffer)
codes = nb.Embedder().fit_transform(nb.Graph.unchecked(**fields))
pickle.dump([classify(codes, known).labels for known in labels], sys.stdout.buffer)
"""


def labelled(name):
    folder = Path(os.environ["NODEBITS_DATA"]) / "labelled" / name
    graph = nb.read_graph(folder / "edges.parquet", folder / "nodes.parquet", label="label")
    return graph, pd.read_parquet(folder / "splits.parquet").set_index("id").loc[graph.ids]


def only(graph, rows):
    """The graph with the labels of these rows alone."""
    places = np.full(graph.node_count, -1)
    places[rows] = rows
    labels = graph.labels.astype(np.float32) if graph.labels.ndim == 2 else graph.labels
    return graph.replace(labels=place_rows(labels, places))


def classified(graph):
    """What the command writes, from a saved default model."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        nb.Embedder().fit(graph).save(f"{folder}/model.nb")
        with contextlib.suppress(SystemExit):
            main(["classify", f"{folder}/model.nb", "-o", f"{folder}/out.csv"])
        table = pd.read_csv(f"{folder}/out.csv", dtype={"id": str, "label": str})
    return table.set_index("id")


def rare():
    header("Graph", "ROC-AUC", "`classify`", "Average precision", "True rate, %", "Predicted, %")
    for name in RARE:
        (graph, splits), results = labelled(name), []
        for _, parts in splits.items():
            train, validation, test = (
                parts.to_numpy() == part for part in ("train", "validation", "test")
            )
            model = nb.Predictor().fit(graph, train=train, validation=validation)
            truth, chances = graph.labels[test], model.predict_proba(graph)[test, 1]
            table = classified(only(graph, np.flatnonzero(~test)))
            written = table.loc[graph.ids[test].astype(str), "probability_1"]
            areas = [metrics.roc_auc_score(truth, scores) for scores in (chances, written)]
            precision = metrics.average_precision_score(truth, chances)
            results.append([*areas, precision, truth.mean(), chances.mean()])
        row(name, *100 * np.mean(results, axis=0))


def text_score(truth, texts):
    """Accuracy or, for a label matrix, micro-F1, of labels as the command spells them."""
    if truth.ndim == 1:
        return np.mean(truth.astype(str) == np.asarray(texts).astype(str))
    predicted = np.zeros(truth.shape, bool)
    for place, text in enumerate(texts):
        if isinstance(text, str) and text:
            predicted[place, list(map(int, text.split("|")))] = True
    return metrics.f1_score(truth, predicted, average="micro")


def old_scores(graph, splits):
    if not (folder := os.environ.get("NODEBITS_0_1_0")):
        return "not run"
    fields = {name: getattr(graph, name) for name in ("adjacency", "features", "ids")}
    given = pickle.dumps((fields, [only(graph, train).labels for train, _ in splits]))
    command, environment = [sys.executable, "-c", OLD_CLASSIFY], os.environ | {"PYTHONPATH": folder}
    results = pickle.loads(subprocess.check_output(command, input=given, env=environment))
    scores = []
    for (train, test), labels in zip(splits, results, strict=True):
        places = np.searchsorted(np.delete(np.arange(graph.node_count), train), test)
        scores.append(text_score(graph.labels[test], labels[places]))
    return 100 * np.mean(scores)


def few_labels(names=(*TEN, "dblp", "ppi", "texas", "polblogs", *RARE)):
    header("Graph, 10% of the labels", "`nb.Predictor`", "`classify`", "0.1.0's `classify`")
    for name in names:
        graph = labelled(name)[0] if name in RARE else load(name)
        rows = labelled_rows(graph.labels)
        seeds = SEEDS if len(rows) < 50_000 else SEEDS[:1]
        shuffles = (np.random.default_rng(seed).permutation(rows) for seed in seeds)
        splits, results = [np.split(order, [len(rows) // 10]) for order in shuffles], []
        for train, test in splits:
            known, truth = only(graph, train), graph.labels[test]
            predicted = nb.Predictor().fit(known).predict(known)[test]
            if truth.ndim == 2:
                predicted = ["|".join(map(str, np.flatnonzero(own))) for own in predicted]
            written = classified(known).loc[graph.ids[test].astype(str), "label"]
            results.append([text_score(truth, labels) for labels in (predicted, written)])
        row(name, *100 * np.mean(results, axis=0), old_scores(graph, splits))


def numbers():
    header("Airports, half for training", "R²", "Trees' R²", "Mean absolute error", "Trees'")
    tables = [files(f"air_routes/air-routes-latest-{part}.csv") for part in ("edges", "nodes")]
    filters = {"edge_filter": "label=route", "node_filter": "type=airport"}
    for column in ("longest", "elev"):
        graph = nb.read_graph(*tables, name="code", label=column, **filters)
        frame = pd.DataFrame(graph.features.columns | {"degree": np.diff(graph.adjacency.indptr)})
        for name in frame.select_dtypes(exclude="number"):
            common = frame[name].value_counts().index[:250]
            frame[name] = frame[name].where(frame[name].isin(common)).astype("category")
        frame = frame.dropna(axis=1, thresh=100)
        truth, results = graph.labels.astype(float), []
        for seed in SEEDS:
            train = np.random.default_rng(seed).random(graph.node_count) < 0.5
            ours = nb.Predictor().fit(graph, train=train).predict(graph)[~train]
            trees = HistGradientBoostingRegressor(early_stopping=True, random_state=0)
            peer = trees.fit(frame[train], truth[train]).predict(frame[~train])
            scores = (metrics.r2_score, metrics.mean_absolute_error)
            results.append([score(truth[~train], p) for score in scores for p in (ours, peer)])
        means = np.mean(results, axis=0)
        row(column, *(f"{r:.3f}" for r in means[:2]), *(f"{e:,.0f}" for e in means[2:]))


def like():
    header("Precision@100 from 20 examples", "`like`", "Nearest code", "Degree")
    wordnet, table = load("wordnet"), []
    tasks = [(labelled(name)[0], {name: 1}) for name in RARE] + [(wordnet, {t: t for t in TOPICS})]
    for graph, wanted in tasks:
        model = nb.Embedder().fit(graph.replace(labels=None))
        bits, degrees = np.asarray(model.embedding_, np.float32), np.diff(graph.adjacency.indptr)
        for title, label in wanted.items():
            is_wanted, results = graph.labels == label, []
            for rng in map(np.random.default_rng, SEEDS):
                examples = rng.choice(np.flatnonzero(is_wanted), 20, replace=False)
                others = rng.permutation(np.delete(np.arange(graph.node_count), examples))
                found = [model.like(graph.ids[examples]).rows]
                for scores in ((bits @ bits[examples].T).max(axis=1), degrees):
                    found.append(others[np.argsort(-scores[others], kind="stable")[:100]])
                results.append([is_wanted[rows].sum() for rows in found])
            table.append(np.mean(results, axis=0))
            row(title, *table[-1])
    row("mean", *np.mean(table, axis=0))


def _warm_up():
    nb.Predictor().fit(nb.datasets.planted(600, features=4, groups=2))


def speed():
    header("Fitting", "Seconds", "Beside", "Seconds", "Ratio")
    graph, splits = labelled("tolokers")
    parts = {part: splits["split_0"].to_numpy() == part for part in ("train", "validation")}
    _warm_up()
    nb.HierarchicalClassifier(epochs=1).fit(nb.datasets.planted(200, groups=2))
    ours, _ = timed(lambda: nb.Predictor().fit(graph, **parts))
    neural, _ = timed(lambda: nb.HierarchicalClassifier().fit(graph, **parts), 1)
    row("Tolokers, the neural model", neural, "`nb.Predictor`", f"{ours:.2f}", neural / ours)


def scale():
    """Planted graphs with 10 edges and 32 numbers a node, and a tenth of the labels."""
    header("Fitting and predicting", "Seconds to fit", "To predict", "Accuracy")
    _warm_up()
    for nodes, classes in ((100_000, 10), (1_000_000, 10), (100_000, 2000)):
        graph, count = nb.datasets.planted(nodes, features=32, groups=classes), nodes // 10
        model = nb.Predictor("classes")
        fitting, _ = timed(lambda g=graph, m=model, c=count: m.fit(g, train=g.ids[:c]), 1)
        predicting, predicted = timed(lambda g=graph, m=model: m.predict(g), 1)
        accuracy = 100 * np.mean(predicted[count:] == graph.labels[count:])
        row(f"{nodes:,} nodes, {classes:,} classes", fitting, predicting, accuracy)


if __name__ == "__main__":
    run(rare, few_labels, numbers, like, speed, scale)
