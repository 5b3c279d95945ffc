"""A DuckDB connection for one table, with a temporary folder and errors that name the table."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from nodebits.errors import InputError, WriteError
from nodebits.runtime.threads import thread_count

_LEAST_MEMORY = 2**28  # for each of DuckDB's threads


@dataclass
class Database:
    connection: duckdb.DuckDBPyConnection
    folder: Path

    def run(self, query: str, **parameters: Any) -> duckdb.DuckDBPyConnection:
        return self.connection.execute(query, parameters or None)

    def arrays(self, query: str) -> list[Any]:
        return list(self.connection.sql(query).fetchnumpy().values())


@contextmanager
def open_database(where: str, limits: Any = None) -> Iterator[Database]:
    """``limits`` has a runner's ``memory`` and ``scratch``."""
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": thread_count()}
    settings |= {"python_enable_replacements": False, "pandas_analyze_sample": 100_000}
    if limits is not None:
        settings["memory_limit"] = f"{max(limits.memory * 2 // 3, _LEAST_MEMORY)}B"
        settings["threads"] = min(thread_count(), limits.memory // _LEAST_MEMORY or 1)
    scratch = None if limits is None else limits.scratch
    with tempfile.TemporaryDirectory(prefix="nodebits-", dir=scratch) as folder:
        try:
            with duckdb.connect(config=settings | {"temp_directory": folder}) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield Database(connection, Path(folder))
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except (duckdb.Error, OSError) as error:
            if os.strerror(errno.ENOSPC) in str(error):
                raise WriteError(
                    f"The disk of {Path(folder).parent} filled while {where} was read."
                ) from error
            raise InputError(f"Cannot read {where}: {str(error).splitlines()[0]}") from error
