"""Damaged and random files give a graph or an InputError, and nothing else.

``python tests/test_fuzzing.py FIRST_SEED SECONDS`` goes on for longer.
"""

import contextlib
import itertools
import random
import sys
import tempfile
import time
import traceback
from pathlib import Path

from test_right_graph import GEXF, GRAPHML, READ, REFUSED, lines, ratings

import nodebits as nb

SAMPLES = [(name, text) for name, (text, _) in (READ | REFUSED).items() if isinstance(text, str)]
SAMPLES += [("g.graphml", GRAPHML), ("g.gexf", GEXF), ("r.dat", ratings("{}::{}::{}::{}"))]
NODES = [
    ("n.csv", lines('{a},{w}.5,"[1, {w}]",0{i}/01/2024,A {r}', "id,x,v,day,title")),
    ("n.csv", lines("{w},{w},{r},1;{w}", ",:ID,label,v:int[]")),
    ("labels.txt", lines("{w} {r}")),
    ("n.txt", lines("{w}.5 {i}.25")),
    ("n.jsonl", lines('{{"id": {w}, "a": {{"b": [{i}]}}}}')),
    ("n.json", '{"1": [1, 2], "2": {"a": 1}, "ash": null}'),
]
PIECES = [
    *",;|\t \n\r\"'#%{}[]()*:.-+\\<>=/e\x1f\u00b2\u0663",
    "::",
    "\n\n",
    "\ufeff",
    "1e999",
    "1e+99",
]
CELLS = [
    "",
    "0",
    "1",
    "2",
    "3",
    "-1",
    "007",
    "2.0",
    "1.5",
    "1,5",
    "NA",
    "nan",
    "inf",
    "true",
    "null",
]
CELLS += ["a", "b", "id", "source", "target", "weight", "user", "item", "label", "title", "rating"]
CELLS += [
    "2024-01-31",
    "1700000000",
    str(2**63),
    str(2**70),
    "{}",
    "[]",
    "[1]",
    "(0, 1)",
    ":END_ID",
]
OPTIONS = [
    *(
        {"header": True},
        {"header": False},
        {"node_header": False},
        {"directed": True},
        {"rules": 1},
    ),
    *(
        {"format": name}
        for name in ("matrix", "adjlist", "table", "konect", "sif", "pajek", "json")
    ),
    *({"two_kinds": True}, {"weight": "column_3"}, {"columns": "a,b,c"}, {"source": "column_2"}),
]


def damaged(rng, text):
    for _ in range(rng.randrange(4)):
        start = rng.randrange(len(text) + 1)
        stop = start + rng.choice((0, 0, 1, 3, 20, 10_000))
        text = text[:start] + rng.choice((*PIECES, *CELLS)) + text[stop:]
    return text


def random_table(rng):
    separator, width = rng.choice([*",,,;|\t  ", "::"]), rng.randrange(1, 7)
    cells = rng.sample(CELLS, rng.randrange(2, 8)) if rng.random() < 0.6 else CELLS[1:5]
    rows = [rng.choices(cells, k=width) for _ in range(rng.randrange(12))]
    header = [rng.choices(CELLS, k=width)] * rng.randrange(2)
    return "t.txt", "".join(separator.join(row) + "\n" for row in header + rows)


def try_one(seed, folder):
    """Whether the files were read."""
    rng, paths = random.Random(seed), []
    for place, samples in enumerate((SAMPLES, NODES)[: 1 + (rng.random() < 0.4)]):
        name, text = rng.choice(samples) if rng.random() < 0.6 else random_table(rng)
        paths.append(folder / f"{place}{name}")
        paths[-1].write_text(damaged(rng, text), encoding="utf-8")
    options = rng.choice(OPTIONS) if rng.random() < 0.3 else {}
    with contextlib.suppress(nb.InputError):
        graph = nb.read_graph(*paths, **options)
        assert graph.adjacency.shape == (graph.node_count, graph.node_count)
        if rng.random() < 0.2:
            nb.read_graph(*paths, **graph.reading, later=True)
        return True
    return False


def test_no_file_gives_a_traceback(tmp_path):
    assert 10 < sum(try_one(seed, tmp_path) for seed in range(60)) < 50


if __name__ == "__main__":
    first, end, slowest = int(sys.argv[1]), time.monotonic() + float(sys.argv[2]), 0
    with tempfile.TemporaryDirectory() as temporary:
        for seed in itertools.count(first):
            if (start := time.monotonic()) > end:
                break
            try:
                try_one(seed, Path(temporary))
            except Exception:
                print(f"Seed {seed}: {traceback.format_exc(limit=-2)}", flush=True)
            slowest = max(slowest, time.monotonic() - start)
    print(f"Tried {seed - first:,} inputs. The slowest took {slowest:.1f} s.")
