"""Opens saved models, whole or only the parts that a job needs."""

import importlib
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError
from nodebits.io.archive import Archive

if TYPE_CHECKING:
    from nodebits.graph.core import Graph

METHODS = {
    "embedder": ("models.embedder", "Embedder"),
    "bane": ("models.bane", "BANE"),
    "lqanr": ("models.lqanr", "LQANR"),
    "sketchbane": ("baselines", "SketchBANE"),
    "deepwalk": ("baselines", "DeepWalk"),
    "node2vec": ("baselines", "Node2Vec"),
    "tadw": ("baselines", "TADW"),
    "hsca": ("baselines", "HSCA"),
    "lane": ("baselines", "LANE"),
    "vgae": ("baselines", "VGAE"),
}
CLASSIFIERS = {
    "hierarchical": ("models.hierarchical", "HierarchicalClassifier"),
    "graphsage": ("baselines", "GraphSAGE"),
}


def method_class(name: str, methods: dict[str, tuple[str, str]] = METHODS) -> Any:
    """The estimator that a command-line name or a class name stands for."""
    for key, (module, title) in methods.items():
        if name.lower() in (key, title.lower()):
            return getattr(importlib.import_module(f"nodebits.{module}"), title)
    raise InputError(f"There is no method {name!r}. Choose from: {', '.join(methods)}.")


class SavedModel:
    """A model file's parts, read on first use. Only ``model`` imports scikit-learn."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.archive = Archive(path)
        self.about: dict[str, Any] = self.archive.read("about")

    @cached_property
    def embedding(self) -> Embedding:
        return self.archive.read("embedding", [Embedding])

    @cached_property
    def names(self) -> np.ndarray | None:
        return self.archive.read("names")

    @cached_property
    def kept_graph(self) -> "Graph | None":
        from nodebits.graph.core import Graph
        from nodebits.graph.table import Table

        if (fields := self.archive.read("graph", [Table])) is None:
            return None
        return Graph.unchecked(**fields | {"ids": self.embedding.ids, "names": self.names})

    @property
    def graph(self) -> "Graph":
        if self.kept_graph is None:
            raise InputError(
                f"{self.archive.path} was saved with codes only, so it has no edges, labels or "
                "columns. Embed again without --codes-only."
            )
        return self.kept_graph

    @cached_property
    def model(self) -> Any:
        model = method_class(self.about["method"], METHODS | CLASSIFIERS)(
            **self.about["parameters"]
        )
        model.restore(self.archive, self.embedding, self.kept_graph)
        return model


def load(path: str | os.PathLike[str]) -> Any:
    """A saved model, with its ``embedding_``. Its arrays are memory-mapped."""
    return SavedModel(path).model
