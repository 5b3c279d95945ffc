"""Loading 10M edges with string ids, beside pandas. Each reader gets a fresh process."""

import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from common import header, row

PEER = """
import numpy as np, pandas as pd, pyarrow.csv, scipy.sparse as sp
start = time.perf_counter()
frame = pd.read_csv(path, engine="pyarrow")
rows, ids = pd.factorize(pd.concat([frame.source, frame.target]))
matrix = sp.csr_array((np.ones(len(frame), np.float32), np.split(rows, 2)), (len(ids), len(ids)))
"""
OURS = """
from nodebits import read_graph
read_graph(path + ".head.csv")  # as for the peer, imports are not timed
start = time.perf_counter()
read_graph(path)
"""
PROGRAM = """
import sys, time
path = sys.argv[1]
{}
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - start, int(peak.split()[1]) / 1e3)
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edges.csv"
        duckdb.sql(
            "SELECT 'user_' || hash(i) % 1000000 AS source, "
            "'user_' || hash(-i) % 1000000 AS target "
            "FROM range(10000000) t(i)"
        ).write_csv(str(path))
        Path(f"{path}.head.csv").write_text("source,target\na,b\n")
        header("Reader", "Seconds", "Peak MB")
        for title, program in (("read_graph", OURS), ("pandas, factorize and SciPy", PEER)):
            command = [sys.executable, "-c", PROGRAM.format(program), path]
            runs = [tuple(map(float, subprocess.check_output(command).split())) for _ in range(3)]
            row(title, f"{min(runs)[0]:.2f}", round(min(runs)[1]))


if __name__ == "__main__":
    main()
