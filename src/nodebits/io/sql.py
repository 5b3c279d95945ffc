"""The package's one way to start DuckDB: its settings, a temporary folder, and clear errors."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import duckdb
import numpy as np

from nodebits.errors import InputError, WriteError
from nodebits.runtime.threads import thread_count

_LEAST_MEMORY = 2**28  # for each of DuckDB's threads


class Limits(Protocol):
    """What one job may use. A Runner states it."""

    @property
    def memory(self) -> int: ...

    @property
    def scratch(self) -> Path | None: ...


@dataclass
class Database:
    connection: duckdb.DuckDBPyConnection
    folder: Path
    """Holds what DuckDB spills and the caller's own drafts. It goes with the connection."""

    def run(self, query: str, **parameters: object) -> duckdb.DuckDBPyConnection:
        return self.connection.execute(query, parameters or None)

    def arrays(self, query: str) -> list[np.ndarray]:
        """The result's columns. One that holds a NULL is a masked array."""
        return list(map(np.asanyarray, self.connection.sql(query).fetchnumpy().values()))


@contextmanager
def connect(limits: Limits | None = None) -> Iterator[Database]:
    """An empty database that downloads nothing and sees no Python variable."""
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        "pandas_analyze_sample": 100_000,
        "threads": thread_count(),
    }
    if limits is not None:
        settings["memory_limit"] = f"{max(limits.memory * 2 // 3, _LEAST_MEMORY)}B"
        settings["threads"] = min(thread_count(), limits.memory // _LEAST_MEMORY or 1)
    scratch = None if limits is None else limits.scratch
    with (
        tempfile.TemporaryDirectory(prefix="nodebits-", dir=scratch) as folder,
        duckdb.connect(config=settings | {"temp_directory": folder}) as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        try:
            yield Database(connection, Path(folder))
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None


@contextmanager
def open_database(where: str, limits: Limits | None = None) -> Iterator[Database]:
    """A database for reading the input named ``where``, whose errors name that input."""
    try:
        with connect(limits) as database:
            yield database
    except (duckdb.Error, OSError) as error:
        if os.strerror(errno.ENOSPC) in str(error):
            folder = (limits and limits.scratch) or tempfile.gettempdir()
            raise WriteError(f"The disk of {folder} filled while {where} was read.") from error
        raise InputError(f"Cannot read {where}: {str(error).splitlines()[0]}") from error
