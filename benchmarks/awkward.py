"""Graphs and files that nothing was tuned to, for timing.py."""

import functools
import json
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import scipy.io
import scipy.sparse as sp

import nodebits as nb
from nodebits.graph.splits import edge_pairs

FOLDER = tempfile.TemporaryDirectory()


def path(name):
    return Path(FOLDER.name) / name


def zipf(rng, count, size):
    """Whole numbers below ``count``, where the commonest is drawn about count^(2/3) times more."""
    return rng.permutation(count)[(rng.random(size) ** 3 * count).astype(int)]


@functools.lru_cache(2)
def graph(shape, nodes, features="dense"):
    rng, each = np.random.default_rng(nodes), np.arange(1, nodes)
    ends = {
        "skewed": lambda: (zipf(rng, nodes, 8 * nodes), rng.integers(nodes, size=8 * nodes)),
        "star": lambda: (0 * each, each),
        "path": lambda: (each - 1, each),
    }[shape]()
    adjacency = sp.coo_array((np.ones(len(ends[0])), ends), (nodes, nodes)).tocsr().sign()
    labels, values = rng.integers(8, size=nodes), None
    if features == "sparse":
        cells = np.arange(40 * nodes) // 40, zipf(rng, 10**6, 40 * nodes)
        values = sp.csr_array((np.ones(40 * nodes, np.float32), cells), (nodes, 10**6))
    elif features is not None:
        values = rng.standard_normal((nodes, 4096 if features == "wide" else 48), np.float32)
        values[np.arange(nodes), labels] += 2
    return nb.Graph(adjacency, values, labels=np.where(rng.random(nodes) < 0.8, labels, np.nan))


def graph_file(shape, nodes, features="dense"):
    source, target = graph(shape, nodes, features), path(f"{shape}-{nodes}-{features}.mat")
    if not target.exists():
        parts = {"network": source.adjacency, "attributes": source.features}
        parts |= {"group": np.nan_to_num(source.labels)}
        scipy.io.savemat(target, {name: v for name, v in parts.items() if v is not None})
    return target


@functools.lru_cache(2)
def model(nodes, method=nb.Embedder, **settings):
    """A fitted model of the skewed graph, and its file."""
    fitted = method(**settings).fit(graph("skewed", nodes))
    target = path(f"{method.__name__}-{nodes}-{len(settings)}.nb")
    fitted.save(target)
    return fitted, target


def edge_frame(nodes, long_ids=False):
    pairs = edge_pairs(graph("skewed", nodes).adjacency)
    pairs = pairs[np.random.default_rng(0).permutation(len(pairs))].astype(np.int64)
    frame = pl.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1]})
    prefix = "https://example.org/catalogue/people/profile?identifier="
    return frame.select((prefix + pl.all().hash().cast(str)).name.keep()) if long_ids else frame


def edge_file(name, nodes):
    target, frame = path(f"{nodes}-{name}"), edge_frame(nodes, name.startswith("long"))
    adjacency, ending = graph("skewed", nodes).adjacency, target.suffix[1:]
    if name.startswith("weighted"):
        frame = frame.with_columns(weight=np.random.default_rng(0).random(len(frame)).round(3))
    if ending in ("csv", "txt"):
        frame.write_csv(target, include_header=ending == "csv", separator=" ,"[ending == "csv"])
    elif ending == "gz":
        frame.to_pandas().to_csv(
            target, index=False, compression={"method": "gzip", "compresslevel": 1}
        )
    elif ending == "parquet":
        frame.write_parquet(target)
    elif ending == "npz":
        sp.save_npz(target, adjacency)
    elif ending == "mtx":
        scipy.io.mmwrite(target, adjacency)
    elif ending == "mat":
        scipy.io.savemat(target, {"network": adjacency})
    else:
        getattr(nx, f"write_{ending}")(nx.Graph(frame.rows()), target)
    return target


def node_file(name, nodes):
    """With a path's edges, so that the node table takes nearly all the time."""
    rng, ids, target = np.random.default_rng(0), np.arange(nodes), path(f"{nodes}-{name}")
    edges, kind = path(f"{nodes}-path.csv"), name.partition(".")[0]
    pl.DataFrame({"source": ids[:-1], "target": ids[1:]}).write_csv(edges)
    tokens = zipf(rng, 50_000, 20 * nodes).reshape(nodes, 20)
    if kind == "lists":
        target.write_text(
            json.dumps({node: row[: 10 + node % 10] for node, row in enumerate(tokens.tolist())})
        )
        return edges, target
    if kind == "long":
        frame = pl.DataFrame({"node": ids.repeat(20), "feature": tokens.ravel(), "value": 1.0})
    elif kind == "mixed":
        days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(10**8, size=nodes), "s")
        columns = {
            "id": ids,
            "price": rng.lognormal(size=nodes),
            "joined": days.astype(str).tolist(),
        }
        columns |= {"city": [f"city{t % 300}" for t in tokens[:, 0]]}
        columns |= {"about": [" ".join(f"w{t}" for t in row) for row in tokens.tolist()]}
        frame = pl.DataFrame(columns)
    elif kind == "vectors":
        frame = pl.DataFrame({"id": ids, "vector": rng.standard_normal((nodes, 384), np.float32)})
    else:
        values = rng.standard_normal((nodes, 5000 if kind == "wide" else 48), np.float32)
        frame = pl.DataFrame(values).insert_column(0, pl.Series("id", ids))
    frame.write_csv(target) if target.suffix == ".csv" else frame.write_parquet(target)
    return edges, target
