"""The running Python's standard library as a graph: imports as edges, docstrings as text."""

import ast
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.adjacency import edges_to_adjacency
from nodebits.graph.core import Graph
from nodebits.graph.ids import object_array
from nodebits.graph.table import Table
from nodebits.runtime import progress

_SKIPPED = {"encodings", "idlelib", "lib2to3", "pydoc_data", "test", "tests", "turtledemo"}
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def _source_files() -> dict[str, Path]:
    root, files = Path(sysconfig.get_path("stdlib")), {}
    for top in sys.stdlib_module_names - _SKIPPED:
        for path in (*root.glob(f"{top}.py"), *(root / top).rglob("*.py")):
            parts = path.relative_to(root).with_suffix("").parts
            if not _SKIPPED.intersection(parts) and parts[-1] != "__main__":
                files[".".join(parts).removesuffix(".__init__")] = path
    return dict(sorted(files.items()))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for part in ("body", "orelse", "handlers", "finalbody"):
        for child in getattr(node, part, ()):
            yield from _statements(child)


def _imported(statement: ast.AST, package: list[str]) -> list[str]:
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    if not isinstance(statement, ast.ImportFrom):
        return []
    parent = package[: len(package) - statement.level + 1] if statement.level else []
    base = ".".join([*parent, *filter(None, [statement.module])])
    return [base, *(f"{base}.{alias.name}" for alias in statement.names)]


def standard_library_graph() -> Graph:
    """Parses the modules' source files, and imports none of them."""
    files = _source_files()
    if not files:
        raise InputError(
            "This Python has no source files for its standard library, which demo reads."
        )
    row_of = {module: row for row, module in enumerate(files)}
    pairs, texts = [], []
    with progress.stage("Parsing the standard library"), warnings.catch_warnings(action="ignore"):
        for row, (module, path) in enumerate(files.items()):
            progress.report(row, len(files))
            statements = list(_statements(ast.parse(path.read_bytes())))
            package = module.split(".")[: None if path.stem == "__init__" else -1]
            imported = (name for statement in statements for name in _imported(statement, package))
            pairs += [(row, row_of[name]) for name in imported if name in row_of]
            texts.append(
                " ".join(
                    ast.get_docstring(s, False) or ""
                    for s in statements
                    if isinstance(s, _DOCUMENTED)
                )
            )
    sources, targets = np.array(pairs, np.int32).T
    adjacency = edges_to_adjacency(sources, targets, None, len(files), False)
    return Graph(adjacency, Table({"docstrings": object_array(texts)}), list(files))
