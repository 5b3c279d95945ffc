"""SQLite and DuckDB files, which are opened read-only."""

import itertools
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from operator import itemgetter
from pathlib import Path

import duckdb

from nodebits.errors import InputError
from nodebits.io.reading.parsing.values import Spelling
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.stores.row_batches import staged_rows
from nodebits.io.reading.relational.stores.source_tables import ForeignKey, SourceTable, quoted
from nodebits.io.sql import Database

# A virtual table, such as a full-text index, keeps its data in tables named after it.
_SQLITE_TABLES = """SELECT name, type = 'view' FROM sqlite_master AS own
    WHERE type IN ('table', 'view') AND substr(name, 1, 7) != 'sqlite_' AND NOT EXISTS (
        SELECT 1 FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%' AND (name = own.name OR (
            substr(own.name, 1, length(name) + 1) = name || '_'
            AND substr(own.name, length(name) + 2) IN ('data', 'idx', 'content', 'docsize',
                'config', 'segments', 'segdir', 'stat', 'node', 'parent', 'rowid'))))"""
_DUCKDB_TABLES = """SELECT table_schema, table_name, table_type = 'VIEW'
    FROM information_schema.tables WHERE table_catalog = 'store'"""
_DUCKDB_COLUMNS = """SELECT column_name FROM duckdb_columns() WHERE database_name = 'store'
    AND schema_name = $schema AND table_name = $table ORDER BY column_index"""
_DUCKDB_KEYS = """SELECT constraint_column_names, referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE database_name = 'store' AND schema_name = $schema
    AND table_name = $table AND constraint_type = $type"""


def table_spelling(table: str, store: object, options: ReadOptions) -> Spelling:
    return Spelling(f"Table {table!r} of {store}", options.decimal or ".", options.date_format)


@contextmanager
def sqlite_tables(
    database: Database, path: Path, options: ReadOptions
) -> Iterator[list[SourceTable]]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as store:
            store.execute("BEGIN")  # all tables as of one moment, beside a writer too
            listed = store.execute(_SQLITE_TABLES).fetchall()
            tables = (
                _sqlite_table(database, store, name, view, path, options) for name, view in listed
            )
            yield [table for table in tables if table is not None]
    except sqlite3.Error as error:
        raise InputError(f"Cannot read {path}: {error}.") from error


def _sqlite_table(
    database: Database,
    store: sqlite3.Connection,
    name: str,
    is_view: bool,
    path: Path,
    options: ReadOptions,
) -> SourceTable | None:
    try:
        columns = store.execute("SELECT name, pk FROM pragma_table_xinfo(?)", [name]).fetchall()
    except sqlite3.OperationalError:
        if is_view:  # of a table that is gone
            return None
        raise
    names = [column for column, _ in columns]
    query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq'
    foreign_keys = []
    for _, rows in itertools.groupby(store.execute(query, [name]), itemgetter(0)):
        _, parents, own, theirs = zip(*rows, strict=True)
        foreign_keys.append(ForeignKey(list(own), parents[0], list(filter(None, theirs))))

    def fetch() -> duckdb.DuckDBPyRelation:
        cursor = store.execute(f"SELECT {', '.join(map(quoted, names))} FROM {quoted(name)}")
        return staged_rows(database, len(names), cursor.fetchmany)

    key = [column for column, rank in sorted(columns, key=itemgetter(1)) if rank]
    spelling = table_spelling(name, path, options)
    return SourceTable(name, names, fetch, database, spelling, key, foreign_keys, bool(is_view))


def duckdb_tables(database: Database, path: Path, options: ReadOptions) -> list[SourceTable]:
    """A table outside the main schema is named "schema.table"."""
    literal = str(path.resolve()).replace("'", "''")  # ATTACH takes no parameter
    database.run(f"ATTACH '{literal}' AS store (TYPE duckdb, READ_ONLY)")
    tables = []
    for schema, table, is_view in database.run(_DUCKDB_TABLES).fetchall():
        prefix = "" if schema == "main" else f"{schema}."
        ask = partial(database.run, schema=schema, table=table)
        names = [name for (name,) in ask(_DUCKDB_COLUMNS).fetchall()]
        key = [
            c for columns, *_ in ask(_DUCKDB_KEYS, type="PRIMARY KEY").fetchall() for c in columns
        ]
        foreign_keys = [
            ForeignKey(own, prefix + parent, theirs)
            for own, parent, theirs in ask(_DUCKDB_KEYS, type="FOREIGN KEY").fetchall()
        ]
        fetch = partial(database.connection.sql, f"FROM store.{quoted(schema)}.{quoted(table)}")
        spelling = table_spelling(prefix + table, path, options)
        tables.append(
            SourceTable(
                prefix + table, names, fetch, database, spelling, key, foreign_keys, is_view
            )
        )
    return tables
