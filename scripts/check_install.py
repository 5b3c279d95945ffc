"""Installs nodebits as a user would, in a clean environment, and runs it from outside the checkout.

Each install is made read-only, with no home folder to write to, before it runs.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EMBED = "embed edges.csv --nodes nodes.csv --label topic -o model.nb"
DASK = """
import duckdb, distributed, nodebits
duckdb.sql("COPY (FROM 'edges.csv') TO 'edges.parquet'")
local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
with distributed.Client(n_workers=1, **local) as client:
    nodebits.embed("edges.parquet", output="cluster.nb", client=client)
"""
FRAMES = "import nodebits; c = nodebits.load('model.nb').embedding_; c.to_pandas(), c.to_polars()"
PARQUET = """
import duckdb, nodebits
duckdb.sql("COPY (FROM 'edges.csv') TO 'parts' (FORMAT parquet, PARTITION_BY source)")
assert nodebits.read_graph("parts").edge_count == nodebits.read_graph("edges.csv").edge_count
"""
LOWEST_JOBS = ["links model.nb p04", "export model.nb -o codes.parquet", [PARQUET]]
# What each extra adds: a command's arguments, or else a Python program.
JOBS = {
    "none": "neighbors model.nb p04",
    "neural": "train edges.csv --nodes nodes.csv --label topic --set epochs=2 -o trained.nb",
    "baselines": f"{EMBED} --method deepwalk",
    "cluster": [DASK],
    "faiss": "export model.nb -o codes.faiss",
    "frames": [FRAMES],
    "plot": "report model.nb",
}


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def lowest_versions():
    """Each dependency, pinned to the oldest release that pyproject.toml allows."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return [requirement.replace(">=", "==") for requirement in project["dependencies"]]


def check(origin, extra, folder, lowest):
    environment, work = folder / "environment", folder / "work"
    run(sys.executable, "-m", "venv", environment)
    python, pip = environment / "bin" / "python", [environment / "bin" / "pip", "--quiet"]
    address = f"git+file://localhost{ROOT}"  # older pip refuses a URL without a host
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        address = next(folder.glob("*.whl")).as_uri()
    if extra in ("neural", "baselines"):
        run(*pip, "install", "torch==2.13.0")
    wanted = f"nodebits{'' if extra == 'none' else f'[{extra}]'} @ {address}"
    run(*pip, "install", wanted, *(lowest_versions() if lowest else ()))

    shutil.copytree(ROOT / "tests" / "fixtures", work)
    run("chmod", "-R", "a-w", environment)
    # Root writes to read-only folders unless it gives up that right.
    limited = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    variables = {"PATH": os.environ["PATH"], "HOME": str(environment)}
    try:
        for job in (EMBED, JOBS[extra], *(LOWEST_JOBS if lowest else ())):
            program = [python, "-c", *job] if isinstance(job, list) else None
            program = program or [python.with_name("nodebits"), *job.split()]
            run(*limited, *program, cwd=work, env=variables)
        incomplete = [python.with_name("nodebits"), "embed", "edges.csv"]
        assert subprocess.run(incomplete, cwd=work, capture_output=True).returncode == 2
        assert not any(environment.rglob("*.nbi")), "the install was written to"
    finally:
        run("chmod", "-R", "u+w", environment)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("origin", choices=["wheel", "git"], help="git installs the last commit")
    parser.add_argument("extras", nargs="+", choices=list(JOBS))
    parser.add_argument("--lowest", action="store_true", help="use the oldest allowed dependencies")
    arguments = parser.parse_args()
    for name in arguments.extras:
        with tempfile.TemporaryDirectory() as temporary:
            check(arguments.origin, name, Path(temporary), arguments.lowest)
        print(f"Installed from {arguments.origin} with extra {name}: works")
