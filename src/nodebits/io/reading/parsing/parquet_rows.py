"""Any rows of a set of Parquet files, with the same columns whichever files they are in."""

import glob
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from nodebits.io.sql import Database


def parquet_patterns(paths: list[Path]) -> list[str]:
    return [glob.escape(str(path.resolve())) for path in paths]


def read_parquet(database: Database, paths: list[Path], first: int = 0) -> str:
    """SQL for the files' rows. Columns are matched by name, with types that fit every file."""
    database.run(f"SET VARIABLE paths{first} = $paths", paths=parquet_patterns(paths))
    # DuckDB's own partitions would also take in the folders above the data set.
    settings = f"hive_partitioning = false, union_by_name = {len(paths) > 1}"
    return f"read_parquet(getvariable('paths{first}'), {settings})"


@dataclass
class ParquetFiles:
    paths: list[Path]
    stored: dict[str, str]
    """The SQL type of each stored column, in the order wanted."""
    partitions: list[list[str | None]] = field(default_factory=list)
    """For each column that folder names give, each file's value. These columns come last."""
    ranges: list[list[int]] = field(default_factory=list)
    """Each file's start and step, of an index that pandas stored as a range. It comes first."""

    def rows(self, database: Database, files: range, rows: slice | None) -> duckdb.DuckDBPyRelation:
        """Some whole files, or some rows of one."""
        stored = read_parquet(database, self.paths[files.start : files.stop], files.start)
        # A part of the files may lack a column, or have it with a narrower type.
        present = set(map(str.lower, self.stored))
        if len(files) < len(self.paths):
            present = set(map(str.lower, database.connection.sql(f"FROM {stored}").columns))
        cells = [
            f"{_quoted(name) if name.lower() in present else 'NULL'}::{sql_type}"
            for name, sql_type in self.stored.items()
        ]
        file = f"[file_index::BIGINT + {files.start + 1}]"
        for number, values in enumerate(self.partitions):
            database.run(f"SET VARIABLE partition{number} = $values::VARCHAR[]", values=values)
            cells.append(f"getvariable('partition{number}'){file}")
        if self.ranges:
            database.run("SET VARIABLE ranges = $ranges::BIGINT[][]", ranges=self.ranges)
            start, step = (f"getvariable('ranges'){file}[{part}]" for part in (1, 2))
            cells.insert(0, f"{start} + {step} * file_row_number")
        selected = ", ".join(f"{cell} AS s{place}" for place, cell in enumerate(cells))
        if rows is not None:
            stored += f" WHERE file_row_number >= {rows.start} AND file_row_number < {rows.stop}"
        return database.connection.sql(f"SELECT {selected} FROM {stored}")


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
