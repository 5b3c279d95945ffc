"""The runs behind the tables and figures. Each is recorded as it ends, so that a rerun resumes."""

import functools
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nodebits import datasets, evaluation
from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError
from nodebits.evaluation import metrics
from nodebits.graph.labels import class_targets
from nodebits.graph.splits import split_rows
from nodebits.io.atomic import replacing
from nodebits.models.catalogue import method_class
from nodebits.reproduce.published import SETTINGS, SHARES
from nodebits.runtime import progress

_SLOW = ("deepwalk", "node2vec", "vgae")
_QUICK_SETTINGS = {
    "deepwalk": {"walks": 2},
    "node2vec": {"walks": 2},
    "vgae": {"epochs": 40},
    "lane": {"rounds": 2},
}
_PPI_EPOCHS, _QUICK_EPOCHS = 40, 4
_load = functools.cache(datasets.load)


def recorded(job: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(job)
    def run(jobs: "Jobs", *arguments: object, **settings: object) -> Any:
        words = [job.__name__, *arguments, *(f"{k}={v}" for k, v in sorted(settings.items()))]
        if (key := " ".join(map(str, words))) not in jobs.results:
            with progress.stage(key):
                jobs.results[key] = job(jobs, *arguments, **settings)
            with replacing(jobs.path) as draft:
                draft.write_text(json.dumps(jobs.results, indent=0))
        return jobs.results[key]

    return run


class Jobs:
    def __init__(self, folder: Path, graphs: Sequence[str], quick: bool) -> None:
        self.folder, self.wanted, self.quick = folder, graphs, quick
        self.splits = 1 if quick else 10
        self.path = folder / ("runs-quick.json" if quick else "runs.json")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self.results: dict[str, Any] = (
                json.loads(self.path.read_text()) if self.path.exists() else {}
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot keep results in {self.path}: {error}. Choose another -o."
            ) from error

    def graphs(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self.wanted or not self.wanted]

    def model(self, graph: str, method: str, **settings: object) -> Any:
        usual = {"dimensions": 100} | SETTINGS.get((graph, method), {})
        return method_class(method)(
            **usual | (_QUICK_SETTINGS.get(method, {}) if self.quick else {}) | settings
        )

    @recorded
    def classify(self, graph: str, method: str, **settings: object) -> list[float]:
        """Micro-F1 at each share of labels, then macro-F1."""
        codes = self.model(graph, method, **settings).fit_transform(_load(graph))
        results = [
            evaluation.classification(codes, _load(graph).labels, s, self.splits) for s in SHARES
        ]
        return [
            100 * result.mean(metric) for metric in ("micro_f1", "macro_f1") for result in results
        ]

    @recorded
    def classify_once(self, graph: str, method: str, share: float, **settings: object) -> float:
        codes = self.model(graph, method, **settings).fit_transform(_load(graph))
        return 100 * evaluation.classification(
            codes, _load(graph).labels, share, min(self.splits, 2)
        ).mean("micro_f1")

    @recorded
    def links(
        self, graph: str, method: str, split: str, repeats: int, held: float = 0, **settings: object
    ) -> float:
        repeats = 1 if self.quick or method in _SLOW else repeats
        model = self.model(graph, method, **settings)
        return 100 * evaluation.link_prediction(
            model, _load(graph), split, 0.1, repeats, 0, held
        ).mean("auc")

    @recorded
    def hop_weights(self, graph: str, **settings: object) -> list[float]:
        return self.model(graph, "lqanr", **settings).fit(_load(graph)).hop_weights_.tolist()

    @recorded
    def search_speedup(self, nodes: int, dimensions: int) -> float:
        """The time of float search over that of ternary search, on the same values."""
        values = np.random.default_rng(0).integers(-1, 2, (nodes, dimensions), np.int8)
        seconds = []
        for codes in (Embedding(values), Embedding(values, levels=3)):
            queries = codes.take(slice(256))
            runs = [
                (time.perf_counter(), codes.search(queries), time.perf_counter()) for _ in range(3)
            ]
            seconds.append(min(end - start for start, _, end in runs))
        return seconds[0] / seconds[1]

    @recorded
    def supervised(self, graph: str, method: str, aggregator: str, seed: int) -> float:
        from nodebits.baselines import GraphSAGE
        from nodebits.models.neural.hierarchical import HierarchicalClassifier

        settings: dict[str, Any] = {"aggregator": aggregator, "random_state": seed}
        if self.quick or graph == "ppi":
            settings["epochs"] = _QUICK_EPOCHS if self.quick else _PPI_EPOCHS
        make = GraphSAGE if method == "graphsage" else HierarchicalClassifier.from_paper
        return supervised_score(make(**settings), graph, seed)


def supervised_split(name: str, seed: int) -> list[np.ndarray]:
    """Training, validation and test rows: PPI's own graphs, and else random 60/20/20."""
    if name != "ppi":
        return split_rows(_load(name).node_count, [0.6, 0.2], np.random.default_rng(seed))
    with np.load(datasets.fetch(name)) as content:
        return [np.flatnonzero(content["split"] == part) for part in range(3)]


def supervised_score(model: Any, name: str, seed: int) -> float:
    graph, (train, validation, test) = _load(name), supervised_split(name, seed)
    model.fit(graph, train=graph.ids[train], validation=graph.ids[validation])
    predicted = model.predict(graph)[test]
    labels: Any = graph.labels
    truth = class_targets(labels[test])[1] if labels.ndim == 2 else labels[test]
    return 100 * metrics.f1_scores(truth, predicted)["micro_f1"]
