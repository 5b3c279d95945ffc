"""Finds the files that make up a Parquet data set, and what its folders' names say of them."""

from pathlib import Path
from urllib.parse import unquote

from nodebits.errors import InputError, import_extra

_SUFFIXES = (".parquet", ".parq", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_DELTA_LOG_ONLY = {"deletionVectors", "columnMapping"}


def parquet_files(folder: Path) -> list[Path]:
    """Without a writer's drafts and bookkeeping, or the files that a Delta table has replaced."""
    if (folder / "_delta_log").is_dir():
        return _delta_files(folder)
    for name, mark in (("Iceberg", "metadata/*.metadata.json"), ("Hudi", ".hoodie")):
        if any(folder.glob(mark)):
            raise InputError(
                f"{folder} is an Apache {name} table, whose files include deleted rows. "
                "Export it as plain Parquet."
            )
    paths = list(folder.iterdir())
    # pyarrow takes 100 MB once loaded, which a folder of nothing but its files can do without.
    if not all(path.is_file() and path.name[0] not in "._" for path in paths):
        import pyarrow as pa
        import pyarrow.dataset

        paths = list(map(Path, pyarrow.dataset.dataset(folder, pa.schema([]), "parquet").files))
    return sorted(filter(_is_parquet, paths))


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES:
        return True
    with path.open("rb") as file:  # Hive's own files have no suffix
        return file.read(4) == b"PAR1"


def _delta_files(folder: Path) -> list[Path]:
    try:
        deltalake = import_extra("deltalake", "delta")
    except InputError as error:
        raise InputError(f"{folder} is a Delta table. {error}") from error
    try:
        table = deltalake.DeltaTable(folder)
        mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none")
        is_plain = mapping == "none" and not _DELTA_LOG_ONLY & {
            *(table.protocol().reader_features or ())
        }
        names = table.get_add_actions().column("path").to_pylist()
    except deltalake.exceptions.DeltaError as error:
        raise InputError(f"Cannot read the Delta table {folder}: {error}") from error
    if not is_plain:
        raise InputError(
            f"{folder} is a Delta table with deletion vectors or renamed columns. "
            "Export it as plain Parquet."
        )
    paths = [folder / unquote(name) for name in names]
    if not all(path.resolve().is_relative_to(folder.resolve()) for path in paths):
        raise InputError(f"The Delta table {folder} refers to files outside its folder.")
    return sorted(paths)


def partition_columns(folder: Path, paths: list[Path]) -> dict[str, list[str | None]]:
    """Each file's value in the columns that Hive keeps in folder names such as ``year=2024``."""
    found = []
    for path in paths:
        pairs = (part.partition("=") for part in path.relative_to(folder).parent.parts)
        found.append({unquote(name): unquote(value) for name, sign, value in pairs if sign})
    names = dict.fromkeys(name for values in found for name in values)
    return {
        name: [None if v.get(name, _NO_VALUE) == _NO_VALUE else v[name] for v in found]
        for name in names
    }
