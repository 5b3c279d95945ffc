"""Every method, by the name that the command line and saved files know it by."""

import importlib
from typing import TYPE_CHECKING, NamedTuple

from nodebits.errors import InputError

if TYPE_CHECKING:
    from nodebits.models.base import Estimator


class Home(NamedTuple):
    module: str
    title: str
    """The estimator's class."""


METHODS = {
    "embedder": Home("models.embedder", "Embedder"),
    "bane": Home("models.papers.bane", "BANE"),
    "lqanr": Home("models.papers.lqanr", "LQANR"),
    "sketchbane": Home("baselines", "SketchBANE"),
    "deepwalk": Home("baselines", "DeepWalk"),
    "node2vec": Home("baselines", "Node2Vec"),
    "tadw": Home("baselines", "TADW"),
    "hsca": Home("baselines", "HSCA"),
    "lane": Home("baselines", "LANE"),
    "vgae": Home("baselines", "VGAE"),
}
CLASSIFIERS = {
    "trees": Home("models.predictor.estimator", "Predictor"),
    "hierarchical": Home("models.neural.hierarchical", "HierarchicalClassifier"),
    "graphsage": Home("baselines", "GraphSAGE"),
}
EVERY_METHOD = METHODS | CLASSIFIERS


def method_class(name: str, methods: dict[str, Home] = METHODS) -> "type[Estimator]":
    """The estimator that a method's name or a class name stands for."""
    for key, (module, title) in methods.items():
        if name.lower() in (key, title.lower()):
            return getattr(importlib.import_module(f"nodebits.{module}"), title)
    raise InputError(f"There is no method {name!r}. Choose from: {', '.join(methods)}.")


def method_name(estimator: type) -> str:
    names = {home.title: name for name, home in EVERY_METHOD.items()}
    return next(names[kind.__name__] for kind in estimator.__mro__ if kind.__name__ in names)
