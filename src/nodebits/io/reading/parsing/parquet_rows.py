"""Any rows of a set of Parquet files, with the same columns whichever files they are in."""

import glob
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from nodebits.io.sql import Database


def parquet_patterns(paths: list[Path]) -> list[str]:
    return [glob.escape(str(path.resolve())) for path in paths]


def read_parquet(
    database: Database, paths: list[Path], numbered: bool = False
) -> duckdb.DuckDBPyRelation:
    """Columns are matched by name, and get a type that holds every file's values."""
    return database.connection.read_parquet(
        parquet_patterns(paths),
        hive_partitioning=False,  # DuckDB's would also read the folders above the data set
        union_by_name=len(paths) > 1,
        file_row_number=numbered,
    )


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
        numbered = rows is not None or bool(self.ranges)
        relation = read_parquet(database, self.paths[files.start : files.stop], numbered)
        present = {name.lower() for name in relation.columns}
        cells = [
            "{}::{}".format(_quoted(name) if name.lower() in present else "NULL", sql_type)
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
        selected = [f"{cell} AS s{place}" for place, cell in enumerate(cells)]
        if rows is None:
            return relation.project(", ".join(selected))
        return (
            relation.project(", ".join([*selected, "file_row_number"]))
            .filter(f"file_row_number >= {rows.start} AND file_row_number < {rows.stop}")
            .project("* EXCLUDE (file_row_number)")
        )


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
