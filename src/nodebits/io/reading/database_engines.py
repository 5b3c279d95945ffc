"""Knows a database file by its first bytes, whatever its name."""

import os
from pathlib import Path


def database_engine(path: Path) -> str | None:
    """Which of "sqlite" and "duckdb" the file is, if either."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:
        head = file.read(16)
    return "sqlite" if head == b"SQLite format 3\0" else "duckdb" if head[8:12] == b"DUCK" else None
