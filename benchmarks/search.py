"""Exact search over 1M codes, beside faiss. Distances must be equal."""

import faiss
import numpy as np
from common import header, row, run, timed, versus

import nodebits as nb

COUNT, QUERIES = 1_000_000, 1024


def compare(title, codes, index, as_peer_queries, sign=1, ks=(10, 100)):
    queries = codes.take(np.random.default_rng(1).choice(COUNT, QUERIES))
    theirs = as_peer_queries(queries)
    for k in ks:
        ours, hits = timed(lambda k=k: codes.search(queries, k), 5)
        peer, (distances, _) = timed(lambda k=k: index.search(theirs, k))
        assert np.array_equal(hits.distances, sign * distances)
        row(title, f"{QUERIES:,} queries, k = {k}", *versus(ours, peer))
    singles = [queries.take([place]) for place in range(100)]
    ours, _ = timed(lambda: [codes.search(query, 10) for query in singles], 5)
    peer, _ = timed(lambda: [index.search(theirs[[place]], 10) for place in range(100)])
    row(title, "one query, k = 10", *versus(10 * ours, 10 * peer, "ms"))


def compare_binary(title, codes, ks):
    index = faiss.IndexBinaryFlat(8 * codes.bytes_per_node)
    index.add(codes.packed)
    compare(title, codes, index, lambda queries: queries.packed, ks=ks)


def binary():
    header("Codes", "Search", "nodebits", "faiss IndexBinaryFlat", "Ratio")
    for bits in (64, 100, 128, 192, 256, 512, 1024):
        packed = np.random.default_rng(0).integers(256, size=(COUNT, -(-bits // 8)), dtype=np.uint8)
        compare_binary(f"{bits} random bits", nb.Embedding.from_packed(packed, bits), (10,))
    clustered = nb.Embedder().fit_transform(nb.datasets.planted(COUNT))
    compare_binary("128 bits of a planted graph", clustered, (10, 100))


def ternary():
    header("Codes", "Search", "nodebits", "faiss IndexFlatIP", "Ratio")
    codes = nb.LQANR(128).fit_transform(nb.datasets.planted(COUNT))
    index = faiss.IndexFlatIP(128)
    index.add(np.asarray(codes, np.float32))
    compare("128 ternary values", codes, index, lambda queries: np.asarray(queries, np.float32), -1)


if __name__ == "__main__":
    run(binary, ternary)
