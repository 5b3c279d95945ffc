"""Databases: the quality of their codes, and the time and memory of a large one.

python benchmarks/databases.py quality
python benchmarks/databases.py wordnet
python benchmarks/databases.py size ROWS FOLDER [--memory 4GB]
"""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import files

import nodebits as nb
from nodebits.evaluation import classification, raw_features, retrieval

SEEDS = (0, 1, 2)
SHOP = """
CREATE TABLE customer (id INTEGER PRIMARY KEY, country TEXT, age INTEGER);
CREATE TABLE product (id INTEGER PRIMARY KEY, name TEXT, price REAL);
CREATE TABLE sale (id INTEGER PRIMARY KEY, customer_id REFERENCES customer, day TEXT);
CREATE TABLE sale_line (sale_id REFERENCES sale, product_id REFERENCES product, quantity INTEGER);
CREATE TEMP VIEW counter AS
    WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
INSERT INTO customer SELECT i, 'country' || (i % 40), 18 + i * 7919 % 60
    FROM counter LIMIT {customers};
INSERT INTO product SELECT i, 'Product ' || i, 1 + i * 7919 % 9000 / 100.0
    FROM counter LIMIT {products};
INSERT INTO sale SELECT i, i * 7919 % {customers}, date(2459000.5 + i % 1500)
    FROM counter LIMIT {sales};
INSERT INTO sale_line SELECT i % {sales},
    (i % {sales} * 7919 % {customers} % 100 + 100 * (i * 104729 % 999983)) % {products}, 1 + i % 7
    FROM counter LIMIT {lines};
"""


def scores(graph, seeds=SEEDS, shares=(0.1, 0.5)):
    """Micro-F1 from 10% and from 50% of the labels, and precision@10, in percent."""
    found = []
    for seed in seeds:
        codes = nb.Embedder(random_state=seed).fit_transform(graph)
        results = [classification(codes, graph.labels, share, 3, seed) for share in shares]
        results.append(retrieval(codes, graph.labels))
        found.append([np.mean(next(iter(result.scores.values()))) for result in results])
    return " | ".join(f"{100 * score:.1f}" for score in np.mean(found, axis=0))


def own_columns(graph):
    """The same scores from the labelled nodes' own columns, without edges or their summaries."""
    graph = graph.subgraph(graph.ids[graph.labels != np.array(None)])
    rows = raw_features(graph)
    results = [classification(rows, graph.labels, share, 9, 0) for share in (0.1, 0.5)]
    found = [np.mean(result.scores["micro_f1"]) for result in results]
    cosines = (rows @ rows.T).toarray() - 9 * np.eye(graph.node_count)
    nearest = np.argsort(-cosines, axis=1)[:, :10]
    precision = np.mean(graph.labels[nearest] == graph.labels[:, None])
    return " | ".join(f"{100 * score:.1f}" for score in (*found, precision))


def quality():
    chinook = files("chinook/chinook.sqlite")
    print("| Graph | Micro-F1, 10% | Micro-F1, 50% | Precision@10 |\n|---|---|---|---|")
    print(f"| dblp_areas, authors | {scores(nb.read_graph(files('dblp_areas'), label='area'))} |")
    print(f"| Chinook, tracks | {scores(nb.read_graph(chinook, label='genre'))} |")
    bare = nb.read_graph(chinook, label="genre", summarise="none")
    print(f"| Chinook, the tracks' own columns | {own_columns(bare)} |", flush=True)


def wordnet():
    tables = files("wordnet/relations.csv.gz"), files("wordnet/synsets.csv.gz")
    print("| Graph | Micro-F1, 10% | Precision@10 |\n|---|---|---|")
    for title, column in (("with", None), ("without", "none")):
        graph = nb.read_graph(*tables, label="topic", relation_column=column)
        print(f"| WordNet {title} relations | {scores(graph, SEEDS[:2], [0.1])} |", flush=True)


def make_shop(rows, folder):
    """The database, and its graph as Parquet files of edges and nodes with the same columns."""
    path = folder / "shop.sqlite"
    shares = {"customers": 0.04, "products": 0.01, "sales": 0.2, "lines": 0.75}
    with closing(sqlite3.connect(path)) as store:
        store.executescript(SHOP.format(**{n: int(rows * share) for n, share in shares.items()}))
    graph = nb.read_graph(path)
    entries, ids = graph.adjacency.tocoo(), pa.array(graph.ids)
    once = entries.row < entries.col
    ends = {"source": ids.take(entries.row[once]), "target": ids.take(entries.col[once])}
    pq.write_table(pa.table(ends | {"weight": entries.data[once]}), folder / "edges.parquet")
    columns = {"id": ids, "name": graph.names} | graph.features.columns
    pq.write_table(pa.table(columns), folder / "nodes.parquet")
    print(graph.describe()[0])


def read_tables(path):
    with closing(sqlite3.connect(path)) as store:
        for name in ("customer", "product", "sale", "sale_line"):
            rows = store.execute(f"SELECT * FROM {name}")
            while rows.fetchmany(100_000):
                pass


def embed(*arguments):
    """The command's seconds, and its peak resident memory in GB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "nodebits", "embed", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def size(rows, folder, *flags):
    folder = Path(folder)
    if not (folder / "nodes.parquet").exists():
        folder.mkdir(exist_ok=True)
        return make_shop(int(rows), folder)  # run again to measure, in a process that is small
    start = time.perf_counter()
    read_tables(folder / "shop.sqlite")
    reading, output = time.perf_counter() - start, ("-o", folder / "shop.nb", *flags)
    seconds, memory = embed(folder / "shop.sqlite", *output)
    print(
        f"Database: {seconds:.1f} s, {memory:.2f} GB. Its rows alone: {reading:.1f} s", flush=True
    )
    plain, memory = embed(folder / "edges.parquet", "--nodes", folder / "nodes.parquet", *output)
    print(f"Parquet: {plain:.1f} s, {memory:.2f} GB. Ratio: {seconds / (reading + plain):.2f}")


if __name__ == "__main__":
    {"quality": quality, "wordnet": wordnet, "size": size}[sys.argv[1]](*sys.argv[2:])
