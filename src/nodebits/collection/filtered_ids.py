"""Remembers, by hash, the nodes that a node filter dropped, so that no later edge adds them."""

import hashlib
from typing import TYPE_CHECKING

import numpy as np

from nodebits.graph.ids import as_integer
from nodebits.runtime import progress

if TYPE_CHECKING:
    from nodebits.graph.core import Graph

NO_HASHES = np.empty(0, np.uint64)


def filtered_hashes(graph: "Graph") -> np.ndarray:
    return NO_HASHES if graph.coverage is None else id_hashes(graph.coverage.filtered_out)


def without_filtered(graph: "Graph", is_new: np.ndarray, hashes: np.ndarray) -> "Graph":
    """Without the new nodes that were dropped before, unless a new row passes the filter."""
    has_no_row = is_new if graph.coverage is None else is_new & ~graph.coverage.listed()
    dropped = has_no_row & np.isin(id_hashes(graph.ids), hashes)
    if not dropped.any():
        return graph
    progress.tell(f"Left out {progress.counted(dropped.sum(), 'node')} that the filter dropped.")
    return graph.subgraph(graph.ids[~dropped])


def id_hashes(ids: np.ndarray) -> np.ndarray:
    """64 bits for each id, the same for 2 and "2"."""
    if ids.dtype == object:
        ids = np.fromiter(map(_as_number, ids.tolist()), np.int64, len(ids))
    mixed = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ mixed >> np.uint64(32)


def _as_number(text: str) -> int:
    if (number := as_integer(text)) is not None:
        return number
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
