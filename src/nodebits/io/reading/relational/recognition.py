"""Tells a source of many tables from a single edge file, without reading its rows."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from nodebits.errors import InputError
from nodebits.io.reading.database_engines import database_engine
from nodebits.io.reading.files import find_files, is_path, split_archive

_TEXT_ENDINGS = (".csv", ".tsv", ".jsonl", ".ndjson")
_TABLE_ENDINGS = (*_TEXT_ENDINGS, ".parquet", ".pq")
_URL = re.compile(r"[A-Za-z][\w+.-]+://")
_SECRET_SETTING = re.compile(r"pass|pwd|secret|token|key|credential|connect|dsn", re.IGNORECASE)


def is_url(source: object) -> bool:
    return isinstance(source, str) and _URL.match(source) is not None


def without_password(source: str) -> str:
    """A URL without its password or any setting that may hold one. A path stays as it is."""
    if not is_url(source):
        return source
    scheme, _, rest = source.partition("://")
    if "@" in rest and not rest.startswith("/"):
        login, _, rest = rest.rpartition("@")
        if re.search(r"\?\w+=", login):  # the @ may be inside a setting, so no part is safe
            return f"{scheme}://..."
        rest = f"{login.partition(':')[0]}@{rest}"
    address, _, query = rest.partition("?")
    settings = [s for s in query.split("&") if "=" in s and not _SECRET_SETTING.search(s)]
    return f"{scheme}://{address}{'?' * bool(settings)}{'&'.join(settings)}"


def is_schema_file(source: object) -> bool:
    return is_path(source) and not is_url(source) and Path(source).suffix.lower() == ".toml"


def ending(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def table_paths(folder: Path) -> list[Path]:
    """The table files in a folder and below it, without hidden ones and writers' own."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        wanted = (n for n in names if n[0] not in "._" and ending(n) in _TABLE_ENDINGS)
        found += (Path(parent, name) for name in wanted)
    return sorted(found)


def is_data_set(folder: Path) -> bool:
    """Whether a folder is one Parquet table."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if (folder / "_delta_log").is_dir():
        return True
    paths = table_paths(folder)
    if any(ending(path.name) in _TEXT_ENDINGS for path in paths):
        return False
    try:
        columns = {frozenset(map(str.casefold, pq.read_schema(path).names)) for path in paths}
    except (pa.ArrowException, OSError):
        return True  # whose reader says what is wrong
    return len(columns) <= 1


def has_many_tables(source: object) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(is_path(item) or hasattr(item, "columns") for item in source)
    if not is_path(source):
        return isinstance(source, Mapping) or hasattr(type(source), "edge_types")
    if is_url(source) or is_schema_file(source):
        return True
    path = Path(source).expanduser()
    if path.is_dir():
        return not is_data_set(path)
    if database_engine(path) is not None:
        return True
    files = find_files(source)
    try:
        split_archive(files)
    except InputError:  # an archive or a workbook in which no one table holds the edges
        return all(file.sheet or ending(file.name) in _TABLE_ENDINGS for file in files)
    return False
