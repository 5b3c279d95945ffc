"""Graphs and features saved as matrices: .mat, .npz, .npy and Matrix Market. Never unpickles."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.graph.adjacency import as_dense, check_node_count
from nodebits.graph.core import as_features
from nodebits.graph.csr import as_csr, entry_rows
from nodebits.graph.ids import IdIndex, as_ids, join_ids, sorted_ids
from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.contents import Network, NodeValues, Values
from nodebits.runtime.aliases import Matrix

MAX_UNLINKED_ROWS = 20_000_000  # a matrix may declare this many more rows than it has entries
_ADJACENCY_KEYS = (
    "network",
    "adjacency",
    "adj",
    "adj_matrix",
    "a",
    "matrix",
    "edge_index",
    "edges",
)
_FEATURE_KEYS = ("attributes", "features", "attr", "attr_matrix", "x", "node_features")
_LABEL_KEYS = ("labels", "label", "group", "y", "node_labels")


@contextmanager
def _parsing(file: File, kind: str) -> Iterator[None]:
    from scipy.io.matlab import MatReadError

    try:
        yield
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(f"{file} is a MATLAB 7.3 file. Save it with: save -v7") from None
    except (
        MatReadError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        MemoryError,
        OSError,
        OverflowError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{file} is not a readable .{kind} file: {error}") from error


def _check_size(file: File, rows: int, entries: int) -> None:
    if rows > MAX_UNLINKED_ROWS + 2 * entries:
        raise InputError(
            f"{file} declares {rows:,} rows for {entries:,} entries. "
            f"The limit is {MAX_UNLINKED_ROWS:,} rows without an entry."
        )


def _load(file: File, kind: str) -> tuple[Matrix | None, Matrix | None, Matrix | None]:
    """The file's adjacency (or its only matrix), features and labels."""
    import scipy.io

    stream = file.seekable()
    if kind == "npy":
        return np.load(stream, allow_pickle=False), None, None
    if kind == "mtx":
        text = re.sub(rb"^%(?=MatrixMarket)", b"%%", stream.read())  # as Network Repository has it
        rows, _, entries = scipy.io.mminfo(io.BytesIO(text))[:3]
        if entries > len(text):
            raise ValueError(f"it declares {entries:,} entries, more than it can hold")
        _check_size(file, rows, entries)
        return scipy.io.mmread(io.BytesIO(text), spmatrix=False), None, None
    content = (
        scipy.io.loadmat(stream, spmatrix=False)
        if kind == "mat"
        else np.load(stream, allow_pickle=False)
    )
    if "format" in content and "shape" in content:
        return sp.load_npz(file.seekable()), None, None
    found = tuple(_pick(content, keys) for keys in (_ADJACENCY_KEYS, _FEATURE_KEYS, _LABEL_KEYS))
    if all(part is None for part in found):
        keys = ", ".join(key for key in content if not key.startswith("__"))
        raise InputError(
            f"{file} has no matrix named network, attributes or labels. It holds: {keys}."
        )
    return found[0], found[1], found[2]


def _pick(content: Mapping[str, Matrix], wanted: tuple[str, ...]) -> Matrix | None:
    keys = {key.lower(): key for key in content}
    for name in wanted:
        if f"{name}_indptr" in keys:
            data, indices, indptr, shape = (
                content[keys[f"{name}_{part}"]] for part in ("data", "indices", "indptr", "shape")
            )
            return sp.csr_array((data, indices, indptr), tuple(shape))
        if name in keys:
            return content[keys[name]]
    return None


def matrix_nodes(
    where: str, count: int, features: Matrix | None, labels: Matrix | None
) -> NodeValues:
    columns: dict[str, Values] = {}
    try:
        if (checked := as_features(features, count)) is not None:
            columns["features"] = checked
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    if labels is not None:
        labels = np.asarray(as_dense(labels))
        labels = labels.ravel() if labels.size == count else labels
        if len(labels) != count:
            raise InputError(f"{where} has {len(labels):,} labels for {count:,} nodes.")
        if labels.ndim == 2 and np.all(labels.sum(axis=1) == 1):  # one-hot
            labels = labels.argmax(axis=1)
        whole = labels.dtype.kind == "f" and labels.ndim == 1 and np.all(labels == np.rint(labels))
        columns["label"] = labels.astype(np.int64) if whole else labels
    return NodeValues(where, None, columns, is_matrix=True)


def network_of_pairs(
    where: str, pairs: np.ndarray, count: int | None, features: Matrix | None, labels: Matrix | None
) -> Network:
    """From an (edges, 2) or (2, edges) array of node numbers."""
    pairs = pairs if pairs.shape[0] == 2 and (pairs.shape[1] != 2 or count) else pairs.T
    ids = sorted_ids(as_ids(pairs.ravel())) if count is None else np.arange(count)
    if count is not None and pairs.size and not 0 <= pairs.min() <= pairs.max() < count:
        raise InputError(f"{where} has an edge to node {pairs.max()}, but only {count:,} nodes.")
    sources, targets = np.searchsorted(ids, pairs).astype(np.int32)
    return Network(
        where, ids, sources, targets, {}, matrix_nodes(where, len(ids), features, labels)
    )


def network_of_matrix(
    where: str, matrix: Matrix, rows: np.ndarray, columns: np.ndarray, two_kinds: bool
) -> Network:
    """An edge for each entry, from the id of its row to that of its column."""
    entries = as_csr(matrix, f"The matrix in {where}")
    ids = sorted_ids(join_ids([rows, columns]))
    index = IdIndex(ids)
    sources = index.find(rows).astype(np.int32)[entry_rows(entries)]
    targets = index.find(columns).astype(np.int32)[entries.indices]
    nodes = NodeValues(where, None, {}, is_matrix=True)
    network = Network(where, ids, sources, targets, {"weight": entries.data}, nodes)
    network.kinds = ("row", "column") if two_kinds else None
    return network


def read_matrix_graph(file: File, kind: str, two_kinds: bool | None) -> Network:
    where = str(file)
    with _parsing(file, kind):
        adjacency, features, labels = _load(file, kind)
        if adjacency is None:
            raise InputError(f"{file} has no matrix named network, adjacency or adj.")
        if adjacency.ndim == 2 and adjacency.shape[0] == adjacency.shape[1]:
            check_node_count(adjacency.shape[0])
            _check_size(file, adjacency.shape[0], adjacency.size)
            matrix = as_csr(adjacency, f"The adjacency in {file}")
            ids = np.arange(matrix.shape[0]) + (kind == "mtx")  # Matrix Market counts from 1
            nodes = matrix_nodes(where, len(ids), features, labels)
            weights: dict[str, Values] = {"weight": matrix.data}
            return Network(where, ids, entry_rows(matrix), matrix.indices, weights, nodes)
        is_narrow = not sp.issparse(adjacency) and min(adjacency.shape, default=0) <= 4
        is_pairs = is_narrow and 2 in adjacency.shape and adjacency.dtype.kind in "iu"
        # A narrow or full array is more likely a list of edges, or features.
        is_links = sp.issparse(adjacency) or two_kinds or not (is_narrow or adjacency.all())
        if adjacency.ndim == 2 and is_links and not is_pairs:
            _check_size(file, max(adjacency.shape), adjacency.size)
            if features is not None or labels is not None:
                raise InputError(
                    f"{file} joins two kinds of node, and its features or labels could be of "
                    "either. Save them apart, for --source-nodes or --target-nodes."
                )
            rows, columns = (np.arange(count) + (kind == "mtx") for count in adjacency.shape)
            return network_of_matrix(where, adjacency, rows, columns, two_kinds=True)
        if adjacency.ndim != 2 or not is_pairs:
            raise InputError(
                f"{file} holds a matrix of shape {adjacency.shape}, which is neither a square "
                "adjacency nor pairs of integers. If it holds features, give it to --nodes. "
                "If it links its rows to its columns, give --two-kinds."
            )
        count = None if features is None else features.shape[0]
        return network_of_pairs(where, adjacency, count, features, labels)


def read_matrix_nodes(file: File, kind: str) -> NodeValues:
    with _parsing(file, kind):
        only, features, labels = _load(file, kind)
        if features is None and labels is None:
            is_labels = any(key in file.name for key in ("label", "class", "target"))
            features, labels = (None, only) if is_labels else (only, None)
        matrix = next(part for part in (features, labels) if part is not None)
        _check_size(file, matrix.shape[0], matrix.size)
        return matrix_nodes(str(file), matrix.shape[0], features, labels)
