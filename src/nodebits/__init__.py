"""Short binary and low-bit codes for the nodes of attributed graphs.

Names are imported on first use, so that a command pays only for what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from nodebits import baselines as baselines
    from nodebits import datasets as datasets
    from nodebits import evaluation as evaluation
    from nodebits.api import edit as edit
    from nodebits.api import load as load
    from nodebits.codes.embedding import Embedding as Embedding
    from nodebits.codes.hits import Hits as Hits
    from nodebits.errors import InputError as InputError
    from nodebits.graph.core import Graph as Graph
    from nodebits.io.exports import export as export
    from nodebits.io.reading import read_graph as read_graph
    from nodebits.large.files_to_codes import encode as encode
    from nodebits.large.files_to_model import embed as embed
    from nodebits.models.embedder import Embedder as Embedder
    from nodebits.models.neural.hierarchical import HierarchicalClassifier as HierarchicalClassifier
    from nodebits.models.papers.bane import BANE as BANE
    from nodebits.models.papers.lqanr import LQANR as LQANR
    from nodebits.models.predictor.estimator import Predictor as Predictor
    from nodebits.models.tuning import tune as tune
    from nodebits.search.approximate import ApproximateIndex as ApproximateIndex

_MODULES = ("baselines", "datasets", "evaluation")
_HOMES = {
    "ApproximateIndex": "search.approximate",
    "BANE": "models.papers.bane",
    "Embedder": "models.embedder",
    "Embedding": "codes.embedding",
    "Graph": "graph.core",
    "HierarchicalClassifier": "models.neural.hierarchical",
    "Hits": "codes.hits",
    "InputError": "errors",
    "LQANR": "models.papers.lqanr",
    "Predictor": "models.predictor.estimator",
    "edit": "api",
    "embed": "large.files_to_model",
    "encode": "large.files_to_codes",
    "export": "io.exports",
    "load": "api",
    "read_graph": "io.reading",
    "tune": "models.tuning",
}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"nodebits.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"nodebits.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'nodebits' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
