"""What a user would write with other libraries, for timing.py."""

import json
import os
from functools import partial

import faiss
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pycleora
import scipy.io
import scipy.sparse as sp
from usearch.index import MetricKind
from usearch.index import search as usearch_exact


def adjacency_of(frame):
    rows, ids = pd.factorize(pd.concat([frame.iloc[:, 0], frame.iloc[:, 1]]), sort=True)
    weights = frame.get("weight", np.ones(len(frame), np.float32))
    matrix = sp.csr_array((weights, np.split(rows, 2)), (len(ids), len(ids)))
    return matrix.maximum(matrix.T)


def read_table(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    layout = {"sep": " ", "header": None} if path.suffix == ".txt" else {}
    return pd.read_csv(path, engine="pyarrow", **layout)


def read_edges(path):
    """Each gives a symmetric matrix over sorted ids."""
    ending = path.suffix[1:]
    matrices = {"npz": sp.load_npz, "mtx": scipy.io.mmread}
    matrices["mat"] = lambda path: scipy.io.loadmat(path)["network"]
    if ending in matrices:
        return "SciPy", lambda: (matrix := sp.csr_array(matrices[ending](path))).maximum(matrix.T)
    if ending in ("adjlist", "graphml", "gml", "gexf"):
        return "NetworkX", lambda: nx.to_scipy_sparse_array(getattr(nx, f"read_{ending}")(path))
    return "pandas", lambda: adjacency_of(read_table(path))


def read_nodes(edges, path):
    adjacency_of(read_table(edges))
    if path.suffix == ".json":
        lists = list(json.loads(path.read_text()).values())
        rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        return sp.csr_array((np.ones(len(rows)), (rows, np.concatenate(lists))))
    frame = read_table(path)
    if "feature" in frame:
        ends = tuple(pd.factorize(frame[name], sort=True)[0] for name in ("node", "feature"))
        return sp.csr_array((frame.value, ends))
    frame = frame.set_index("id").sort_index()
    return np.stack(frame.vector) if "vector" in frame else frame.to_numpy()


def cleora(adjacency):
    """Four iterations and no whitening, its quickest usual setting. Its graph is built first."""
    pairs = zip(*sp.triu(adjacency).coords, strict=True)
    built = pycleora.SparseMatrix.from_iterator(
        (f"{a} {b}" for a, b in pairs), "complex::reflexive::node"
    )
    return partial(pycleora.embed, built, 128, 4, whiten=False)


def flat_index(codes):
    """faiss's exact index, and the codes as its queries."""
    if codes.levels == 2:
        index, rows = faiss.IndexBinaryFlat(codes.dimensions), codes.packed
    else:
        index, rows = faiss.IndexFlatIP(codes.dimensions), np.asarray(codes, np.float32)
    index.add(rows)
    return index, rows


def nearest(codes, queries, k):
    index, rows = flat_index(codes)
    found = {"faiss": lambda: index.search(rows[:queries], k)}
    if codes.levels == 2 and queries * len(codes) <= 10**9:
        found["usearch"] = lambda: usearch_exact(
            rows, rows[:queries], k, MetricKind.Hamming, exact=True
        )
    return found


def nearest_allowed(codes, queries, k, mask):
    def search():
        return flat_index(codes.take(np.flatnonzero(mask)))[0].search(codes.packed[:queries], k)

    return {"faiss": search}


def inverted_file(codes, k, probed_share):
    def search():
        lists = round(len(codes) ** 0.5)
        index = faiss.IndexBinaryIVF(
            faiss.IndexBinaryFlat(codes.dimensions), codes.dimensions, lists
        )
        index.train(np.ascontiguousarray(codes.packed[: 40 * lists]))
        index.add(codes.packed)
        index.nprobe = max(
            round(probed_share * lists / 1.5), 1
        )  # smaller lists need a smaller share
        return index.search(codes.packed, k + 1)

    return {"faiss": search}


def write_frame(columns, path):
    frame = pl.DataFrame(columns())
    durably(frame.write_parquet if path.suffix == ".parquet" else frame.write_csv, path)


def durably(write, path):
    """As nodebits does, this waits until the file is on the disk."""
    write(path)
    with path.open("r+b") as file:
        os.fsync(file.fileno())
