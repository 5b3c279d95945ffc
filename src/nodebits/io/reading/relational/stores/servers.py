"""A database server at a URL, through SQLAlchemy, in one read-only transaction."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote, quote_plus

import duckdb

from nodebits.errors import InputError, import_extra
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.recognition import without_password
from nodebits.io.reading.relational.stores.database_files import table_spelling
from nodebits.io.reading.relational.stores.row_batches import staged_rows
from nodebits.io.reading.relational.stores.source_tables import ForeignKey, SourceTable
from nodebits.io.sql import Database

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

_ONE_MOMENT = {
    "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "mysql": "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    "mariadb": "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
}
_PARTITIONS = "SELECT relname FROM pg_class WHERE relispartition AND pg_table_is_visible(oid)"


@contextmanager
def server_tables(
    database: Database, address: str, options: ReadOptions
) -> Iterator[list[SourceTable]]:
    """The tables of the connection's default schema."""
    sqlalchemy, where = import_extra("sqlalchemy", "databases"), without_password(address)
    url = _parsed(address, where)
    try:
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            if statement := _ONE_MOMENT.get(connection.dialect.name):
                connection.exec_driver_sql(statement)
            yield _tables(database, connection, where, options)
        return
    except ImportError as error:
        cause = f"its driver is not installed ({error})"
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    # Raised out here, so that no earlier error, which may quote the URL, is attached to it.
    raise InputError(f"Cannot read {where}: {_without_secrets(cause, url, where)}")


def _parsed(address: str, where: str) -> "URL":
    from sqlalchemy import exc, make_url

    try:
        url = make_url(address) if address.count("@") <= 1 and "..." not in where else None
    except (exc.ArgumentError, ValueError):
        url = None
    if url is None:
        raise InputError(
            f"Cannot read the URL {where}. Its form is postgresql://user:password@host:port/name, "
            "with any other @ written as %40."
        )
    if url.drivername in ("postgres", "postgresql"):
        is_older = not importlib.util.find_spec("psycopg") and importlib.util.find_spec("psycopg2")
        url = url.set(drivername="postgresql+psycopg2" if is_older else "postgresql+psycopg")
    return url


def _without_secrets(message: str, url: "URL", where: str) -> str:
    hidden = [values for name, values in url.normalized_query.items() if f"{name}=" not in where]
    for secret in filter(None, [url.password, *(value for values in hidden for value in values)]):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            message = message.replace(spelling, "***")
    return message


def _tables(
    database: Database, connection: "Connection", where: str, options: ReadOptions
) -> list[SourceTable]:
    from sqlalchemy import inspect

    inspector = inspect(connection)
    own, views = set(inspector.get_table_names()), set(inspector.get_view_names())
    if connection.dialect.name == "postgresql":  # a partition's rows are also its parent's
        own -= set(connection.exec_driver_sql(_PARTITIONS).scalars())
        views |= set(inspector.get_materialized_view_names())
    tables = []
    for name in own | views:
        names = [column["name"] for column in inspector.get_columns(name)]
        fetch = partial(_fetch, database, connection, name, names)
        table = SourceTable(name, names, fetch, database, table_spelling(name, where, options))
        table.is_view = name in views
        if name in own:
            table.key = inspector.get_pk_constraint(name)["constrained_columns"]
            table.foreign_keys = [
                ForeignKey(
                    key["constrained_columns"], key["referred_table"], key["referred_columns"]
                )
                for key in inspector.get_foreign_keys(name)
                if key["referred_schema"] in (None, inspector.default_schema_name)
            ]
        tables.append(table)
    return [table for table in tables if table.names]


def _fetch(
    database: Database, connection: "Connection", name: str, names: list[str]
) -> duckdb.DuckDBPyRelation:
    """SQLAlchemy quotes the names. Columns without types leave the values as the driver's."""
    from sqlalchemy import column, select, table

    query = select(table(name, *map(column, names))).execution_options(stream_results=True)
    with connection.execute(query) as result:
        return staged_rows(database, len(names), result.fetchmany)
