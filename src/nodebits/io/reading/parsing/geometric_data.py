"""PyTorch Geometric's ``Data``."""

from typing import Any

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.filters import Condition
from nodebits.io.reading.parsing.contents import Network
from nodebits.io.reading.parsing.matrices import network_of_pairs
from nodebits.io.reading.read_options import ReadOptions

_WHERE = "The PyTorch Geometric data"


def is_geometric(source: object) -> bool:
    return any(kind.__module__.startswith("torch_geometric") for kind in type(source).__mro__) or (
        not hasattr(source, "columns") and hasattr(source, "edge_index")
    )


def read_geometric(data: Any, options: ReadOptions) -> Network:
    if hasattr(data, "edge_types") or not hasattr(data, "num_nodes"):
        raise InputError(f"Give one graph as a Data object, not as {type(data).__name__}.")
    pairs, weights = _edges(data, options.old_rules)
    count, labels = data.num_nodes, _array(getattr(data, "y", None))
    if pairs.ndim != 2 or len(pairs) != 2 or pairs.dtype.kind not in "iu":
        raise InputError(f"{_WHERE} needs an edge_index of integers, of shape (2, edges).")
    per_node = labels is not None and labels.ndim > 0 and len(labels) == count
    features = _array(getattr(data, "x", None))
    network = network_of_pairs(_WHERE, pairs, count, features, labels if per_node else None)

    if weights is not None:
        network.edge_columns["weight"] = _column(weights, "the weights", pairs.shape[1])
    filtered = (Condition.parse(rule).column for rule in options.edge_filter)
    for name in filter(None, (options.weight, options.time, *filtered)):
        if (values := _array(getattr(data, name, None))) is not None:
            network.edge_columns[name] = _column(values, name, pairs.shape[1])
    filtered = (Condition.parse(rule).column for rule in options.node_filter)
    for name in filter(None, (options.label, options.name, *filtered)):
        if (values := _array(getattr(data, name, None))) is not None:
            network.nodes.columns[name] = _column(values, name, count)
            network.nodes.not_features.append(name)
    if options.label not in (None, "label") and options.label in network.nodes.columns:
        network.nodes.columns.pop("label", None)
    return network


def _edges(data: Any, old_rules: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """The (2, edges) ends, and any weights."""
    if (pairs := _array(getattr(data, "edge_index", None))) is not None:
        weights, other = (_array(getattr(data, name, None)) for name in ("edge_weight", "weight"))
        # from_networkx keeps the name "weight", which a node's attribute may have too.
        is_of_edges = other is not None and other.size == pairs.shape[-1]
        if weights is None and is_of_edges and not old_rules:
            weights = other
        return pairs, weights
    for name, order in (("adj_t", -1), ("adj", 1)):  # adj_t has a row for each target
        if (matrix := getattr(data, name, None)) is not None:
            if hasattr(matrix, "to_torch_sparse_coo_tensor"):
                matrix = matrix.to_torch_sparse_coo_tensor()
            entries = matrix.detach().cpu().to_sparse_coo().coalesce()
            return entries.indices().numpy()[::order], _array(entries.values())
    return np.empty((2, 0), np.int64), None


def _array(tensor: Any) -> np.ndarray | None:
    if not hasattr(tensor, "detach"):
        return None if tensor is None or callable(tensor) else np.asarray(tensor)
    tensor = tensor.detach().cpu().to_dense()
    is_narrow = tensor.is_floating_point() and tensor.element_size() < 4  # NumPy has no bfloat16
    return (tensor.float() if is_narrow else tensor).numpy()


def _column(values: np.ndarray, name: str, count: int) -> np.ndarray:
    if values.shape not in ((count,), (count, 1)):
        raise InputError(f"{_WHERE} has {name} of shape {values.shape}, not {count:,} values.")
    values = values.ravel()
    return values.astype(object) if values.dtype.kind == "U" else values
