"""PyTorch Geometric's ``HeteroData``, as a table for each type of node and each type of edge."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from nodebits.errors import InputError
from nodebits.io.reading.parsing.values import Spelling
from nodebits.io.reading.relational.stores.source_tables import ForeignKey, SourceTable
from nodebits.io.sql import Database

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

_WHERE = "the PyTorch Geometric data"


def hetero_tables(database: Database, data: "HeteroData") -> list[SourceTable]:
    """Node i of a type has the id i. The copies that ``ToUndirected`` adds are left out."""
    tables, counts = [], {}
    for kind in data.node_types:
        counts[kind] = count = data[kind].num_nodes or 0
        columns: dict[str, np.ndarray] = {"id": np.arange(count)}
        if (features := _array(data[kind], "x")) is not None:
            columns["features"] = features.astype(np.float32).reshape(len(features), -1)
        if (labels := _array(data[kind], "y")) is not None and labels.size == count:
            columns["label"] = labels.reshape(count)
        tables.append(_table(database, kind, columns))
        tables[-1].key = ["id"]
    for source, name, target in data.edge_types:
        if name.startswith("rev_") and (target, name[4:], source) in data.edge_types:
            continue
        store, title = data[source, name, target], f"{source} {name} {target}"
        if (pairs := _array(store, "edge_index")) is None or pairs.shape[:-1] != (2,):
            raise InputError(f"{title!r} of {_WHERE} needs an edge_index of shape (2, edges).")
        for kind, end in zip((source, target), pairs, strict=True):
            if len(end) and (end.min() < 0 or end.max() >= counts.get(kind, np.inf)):
                raise InputError(f"{title!r} of {_WHERE} names a {kind} that it does not have.")
        columns = {"source": pairs[0], "target": pairs[1]} | _edge_columns(store, pairs.shape[1])
        tables.append(_table(database, title, columns))
        ends = [ForeignKey(["source"], source, []), ForeignKey(["target"], target, [])]
        tables[-1].foreign_keys, tables[-1].relation_name = ends, name
    return tables


def _edge_columns(store: object, count: int) -> dict[str, np.ndarray]:
    """``edge_label`` is what a model is to predict, so it is no column."""
    columns: dict[str, np.ndarray] = {}
    for attribute in ("weight", "edge_weight", "time", "edge_attr"):
        if (values := _array(store, attribute)) is not None and count:
            name = attribute.removeprefix("edge_")
            parts = values.reshape(len(values), -1).T
            columns |= {name + f"_{p}" * (len(parts) > 1): part for p, part in enumerate(parts)}
    return columns


def _array(store: object, name: str) -> np.ndarray | None:
    if (tensor := getattr(store, name, None)) is None or isinstance(tensor, np.ndarray):
        return tensor
    tensor = tensor.detach().cpu().to_dense()
    return (
        tensor.float() if tensor.element_size() == 2 and tensor.is_floating_point() else tensor
    ).numpy()


def _table(database: Database, name: str, columns: dict[str, np.ndarray]) -> SourceTable:
    where = f"{name!r} of {_WHERE}"
    if len({len(column) for column in columns.values()}) > 1:
        sizes = ", ".join(f"{len(column):,} for {key}" for key, column in columns.items())
        raise InputError(f"{where} has tensors with different numbers of rows: {sizes}.")
    arrays = [
        pa.FixedSizeListArray.from_arrays(c.ravel(), c.shape[1]) if c.ndim == 2 else pa.array(c)
        for c in columns.values()
    ]
    fetch = partial(database.connection.from_arrow, pa.table(arrays, list(columns)))
    return SourceTable(name, list(columns), fetch, database, Spelling(where, "."))
