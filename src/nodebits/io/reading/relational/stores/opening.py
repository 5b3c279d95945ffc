"""Opens a source of many tables with the reader of its store."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import unquote

from nodebits.errors import InputError
from nodebits.io.reading.database_engines import database_engine
from nodebits.io.reading.files import File, find_files, is_path
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.recognition import is_url, without_password
from nodebits.io.reading.relational.stores import neo4j
from nodebits.io.reading.relational.stores.database_files import duckdb_tables, sqlite_tables
from nodebits.io.reading.relational.stores.hetero_data import hetero_tables
from nodebits.io.reading.relational.stores.servers import server_tables
from nodebits.io.reading.relational.stores.source_tables import SourceTable
from nodebits.io.reading.relational.stores.table_files import (
    Piece,
    file_stem,
    folder_pieces,
    joined_parts,
    piece_tables,
)
from nodebits.io.sql import Database, open_database
from nodebits.runtime import progress


def source_title(source: object) -> str:
    if isinstance(source, list | tuple) and all(map(is_path, source)):
        return ", ".join(map(source_title, source))
    return without_password(str(source)) if is_path(source) else "The input"


@contextmanager
def open_store(
    source: object, nodes: list[object], options: ReadOptions, known: neo4j.EndKinds
) -> Iterator[list[SourceTable]]:
    """The tables, in the order of their names. ``nodes`` are further tables of nodes."""
    where = source_title(source)
    with ExitStack() as stack:
        database = stack.enter_context(open_database(where, options.runner))
        source = _as_file(source)
        path = Path(source).expanduser() if is_path(source) and not is_url(source) else None
        engine = path and database_engine(path)
        tables, pieces = [], [piece for given in nodes for piece in _pieces(given, "nodes", False)]
        if is_url(source):
            tables = stack.enter_context(server_tables(database, str(source), options))
        elif path and engine == "sqlite":
            tables = stack.enter_context(sqlite_tables(database, path, options))
        elif path and engine == "duckdb":
            tables = duckdb_tables(database, path, options)
        elif hasattr(type(source), "edge_types"):
            tables = hetero_tables(database, source)
        elif isinstance(source, Mapping):
            pieces += [
                Piece(str(name), table) for name, frame in source.items() for table in _found(frame)
            ]
        elif path and path.is_dir():
            pieces += folder_pieces(path)
        else:
            listed = source if isinstance(source, list | tuple) else [source]
            is_list = listed is source  # and not an archive or a workbook
            pieces += [piece for given in listed for piece in _pieces(given, "edges", is_list)]
        is_folder = path is not None and (path.is_dir() or path.suffix.lower() == ".zip")
        with progress.stage("Reading tables"):
            tables += _file_tables(database, pieces, is_folder, options, known)
        if not tables:
            raise InputError(f"{where} has no tables.")
        yield sorted(tables, key=lambda table: table.name.casefold())


def _as_file(source: object) -> object:
    """SQLAlchemy would create a file that is missing, and open one for writing."""
    scheme, _, path = str(source).partition(":///") if is_url(source) else ("", "", "")
    if scheme.partition("+")[0] not in ("sqlite", "duckdb"):
        return source
    if not Path(path := unquote(path.partition("?")[0])).is_file():
        raise InputError(f"There is no file {path}.")
    return path


def _found(given: object) -> list[object]:
    if is_url(given) or (is_path(given) and database_engine(Path(given))):
        raise InputError(f"{source_title(given)} is a database, which must be given alone.")
    return [*find_files(given)] if is_path(given) else [given]


def _pieces(given: object, unnamed: str, holds_edges: bool) -> list[Piece]:
    def name(found: object) -> str:
        if not isinstance(found, File):
            return unnamed
        return found.sheet or file_stem(Path(found.member or found.path).name)

    return [Piece(name(found), found, holds_edges) for found in _found(given)]


def _file_tables(
    database: Database,
    pieces: list[Piece],
    is_folder: bool,
    options: ReadOptions,
    known: neo4j.EndKinds,
) -> list[SourceTable]:
    tables = piece_tables(database, pieces, options)
    if neo4j.is_graph_export(tables):
        return neo4j.labelled_tables(tables, known)
    return joined_parts(tables, by_name=not is_folder)
