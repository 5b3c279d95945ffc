"""Refuses, before any long work, an output that is hopeless or would harm an input."""

import os
import zipfile
from pathlib import Path

from nodebits.errors import InputError
from nodebits.runtime.aliases import FilePath

_TABLE_ENDINGS = (".csv", ".tsv", ".parquet")
_OTHER_ENDINGS = (
    *(".npy", ".txt", ".vec", ".emb", ".faiss", ".index", ".copy", ".html"),
    *(".json", ".jsonl", ".xlsx", ".toml", ".sqlite", ".duckdb", ".graphml", ".gml", ".gexf"),
)


def check_writable(path: FilePath, *inputs: FilePath) -> None:
    """``inputs`` are as users name them: files, folders, or members such as data.zip/edges.csv."""
    target = Path(path).resolve()
    if target.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    for given in inputs:
        source = _on_disk(Path(given).expanduser())
        if _is_read_from(target, source):
            raise InputError(
                f"{path} is also an input, and would be overwritten. Choose another -o."
            )
        if source.is_dir() and _is_inside(target, source) and _ending(path) in _TABLE_ENDINGS:
            raise InputError(
                f"{path} is inside the input {given}, and would be read as part of it next time. "
                "Choose another -o."
            )
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")


def check_model_name(path: FilePath) -> None:
    if _ending(path) in _TABLE_ENDINGS + _OTHER_ENDINGS or os.fspath(path).lower().endswith(".gz"):
        raise InputError(
            f"{path} is no name for a model. Save it as a file such as codes.nb, "
            "and get other formats from that with export."
        )


def _ending(path: FilePath) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _on_disk(source: Path) -> Path:
    """The archive that holds ``source``, or else ``source``."""
    return next((parent for parent in source.parents if os.path.isfile(parent)), source)  # noqa: PTH113


def _is_inside(target: Path, folder: Path) -> bool:
    return any(parent.is_dir() and parent.samefile(folder) for parent in target.parents)


def _is_read_from(target: Path, source: Path) -> bool:
    if not target.is_file():
        return False
    if source.is_dir():  # readers pass over a model that lies among its tables
        files = source.rglob("*")
        return any(f.is_file() and target.samefile(f) for f in files) and not _is_model(target)
    return source.exists() and target.samefile(source)


def _is_model(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "model.json" in archive.namelist()
