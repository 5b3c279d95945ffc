"""Tables in files and data frames: a folder, a list, a workbook's sheets or a dictionary."""

import re
import shutil
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import duckdb

from nodebits.errors import InputError
from nodebits.graph.table import column_key
from nodebits.io.reading.files import File
from nodebits.io.reading.formats import identify
from nodebits.io.reading.inference.edge_tables import is_edge_header
from nodebits.io.reading.inference.node_tables import is_node_header
from nodebits.io.reading.parsing.layout import looks_numeric
from nodebits.io.reading.parsing.openers import open_table
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.text_tables import TextTable
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.recognition import ending, is_data_set, table_paths
from nodebits.io.reading.relational.stores.row_batches import read_staged
from nodebits.io.reading.relational.stores.source_tables import SourceTable
from nodebits.io.reading.relational.stores.stray_commas import mend_stray_commas
from nodebits.io.sql import Database

_HEADER_FILE = re.compile(r"(.+?)[-_. ]?headers?", re.IGNORECASE)
_PART_NUMBER = re.compile(r"[-_. ]*((part|chunk|batch)[-_. ]*)?\d[\w.-]*$", re.IGNORECASE)
_HEADER_BYTES = 2**20
_TOTALS = ("total", "totals", "grand total", "sum")
_OWN_KEYS = ("id", "key", "code")


@dataclass(frozen=True, eq=False)
class Piece:
    """A file, a sheet or a frame."""

    name: str
    source: object
    holds_edges: bool = False


def file_stem(name: str) -> str:
    return Path(re.sub(r"\.gz$", "", name, flags=re.IGNORECASE)).stem


def folder_pieces(folder: Path) -> list[Piece]:
    """Each file, and each folder inside that is one Parquet table."""
    pieces: dict[Path, Piece] = {}
    data_sets = {path for path in folder.iterdir() if path.is_dir() and is_data_set(path)}
    for path in table_paths(folder):
        inner = folder / path.relative_to(folder).parts[0]
        if inner in data_sets:
            pieces[inner] = Piece(file_stem(inner.name), File(inner))
        else:
            is_named = bool(_PART_NUMBER.sub("", file_stem(path.name))) or inner == path
            pieces[path] = Piece(file_stem((path if is_named else inner).name), File(path))
    return list(pieces.values())


def piece_tables(
    database: Database, pieces: list[Piece], options: ReadOptions
) -> list[SourceTable]:
    """A file such as films_header.csv names the columns of the files named films..."""
    headers = {piece: found for piece in pieces if (found := _lone_header(piece))}
    tables = []
    for piece in (piece for piece in pieces if piece not in headers):
        fitting = [found for found in headers.values() if piece.name.startswith(found[0])]
        if fitting and isinstance(piece.source, File):
            name, line = max(fitting)  # the longest name
            piece = Piece(name, _with_header(piece.source, line, database), piece.holds_edges)
        tables.append(_table(database, piece, options, True if fitting else options.header))
    return tables


def _lone_header(piece: Piece) -> tuple[str, bytes] | None:
    """The name of the table that a file is the header of, and its one line."""
    match = _HEADER_FILE.fullmatch(piece.name)
    if match is None or not isinstance(piece.source, File) or ending(piece.source.name) != ".csv":
        return None
    with piece.source.open() as stream:
        lines = stream.read(_HEADER_BYTES).strip().splitlines()
    return (match[1], lines[0]) if len(lines) == 1 else None


def _with_header(file: File, line: bytes, database: Database) -> File:
    copy = Path(tempfile.mkdtemp(dir=database.folder), "joined.csv")
    with file.open() as rows, copy.open("wb") as joined:
        joined.write(line + b"\n")
        shutil.copyfileobj(rows, joined)
    return File(Path(str(file).removesuffix(".gz")), copy=copy)


def _is_header(piece: Piece, options: ReadOptions, cells: list[str]) -> bool:
    """An edge file may have no header. Any other table is known by its columns' names."""
    if piece.holds_edges:
        return is_edge_header(options, cells) or is_node_header(options, cells)
    return all(cells[1:]) and not any(map(looks_numeric, cells[:2]))


def _table(
    database: Database, piece: Piece, options: ReadOptions, header: bool | None
) -> SourceTable:
    format_name = identify(piece.source) if isinstance(piece.source, File) else "object"
    is_header, title = partial(_is_header, piece, options), f"The table {piece.name!r}"
    if options.runner is not None and options.runner.scratch is None:
        options = replace(options, runner=None)
    with open_table(piece.source, format_name, title, options, is_header, header) as raw:
        places = [place for place, name in enumerate(raw.names) if name]
        path = _copied(raw, places, database)
    names = [raw.names[place] for place in places]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{raw.where} has more than one column named {twice!r}. Rename one.")
    table = SourceTable(
        piece.name, names, partial(read_staged, database, [path]), database, raw.spelling
    )
    table.is_file, table.has_header, table.holds_edges = True, raw.has_header, piece.holds_edges
    table.notes = raw.notes
    return table


def _copied(raw: RawTable, places: list[int], database: Database) -> Path:
    """Every cell stays as it is written, since any column may turn out to be a key."""
    try:
        raw.load(places, places)
    except InputError:
        if not isinstance(raw, TextTable) or raw.layout.separator != ",":
            raise
        if not (mended := mend_stray_commas(raw.copy.path, len(raw.names))):
            raise
        raw.load(places, places)
        raw.notes.append(
            f"In {mended:,} rows of {raw.where} with too many cells, a comma before a space was "
            "read as text."
        )
    path = Path(tempfile.mkdtemp(dir=database.folder), "rows.parquet")
    cells = ", ".join(f"c{place}" for place in places)
    query = f"SELECT {cells} FROM data {_without_totals(raw, places[0])}"
    raw.database.run(f"COPY ({query}) TO $path (FORMAT parquet)", path=str(path))
    return path


def _without_totals(raw: RawTable, place: int) -> str:
    """SQL that skips the one row that starts with "Total" where all others start with a number."""
    if raw.types[place] != "VARCHAR":
        return ""
    is_number = f"c{place} IS NULL OR TRY_CAST(c{place} AS DOUBLE) IS NOT NULL"
    found = raw.database.run(
        f"SELECT c{place} FROM data WHERE NOT ({is_number}) LIMIT 2"
    ).fetchall()
    if len(found) != 1 or found[0][0].strip().casefold() not in _TOTALS:
        return ""
    raw.notes.append(f"Skipped the row {found[0][0]!r} of {raw.where}.")
    return f"WHERE {is_number}"


def joined_parts(tables: list[SourceTable], by_name: bool = False) -> list[SourceTable]:
    """Files with the same column names are parts of one table, if ``by_name`` their names agree.

    Lists such as genres(id, name) and formats(id, name) are told apart by their names too.
    """
    groups = defaultdict(list)
    for table in tables:
        groups[frozenset(map(column_key, table.names))].append(table)
    joined: list[SourceTable] = []
    for group in groups.values():
        named = defaultdict(list)
        for table in group:
            named[_PART_NUMBER.sub("", table.name).casefold()].append(table)
        apart = len(named) > 1 and (by_name or _are_separate_lists(list(named.values()), tables))
        joined += map(united, named.values() if apart else [group])
    return joined


def _are_separate_lists(groups: list[list[SourceTable]], tables: list[SourceTable]) -> bool:
    """Whether their ids clash, or another table has a column named after one of them."""
    firsts = [group[0] for group in groups]
    if any(column_key(table.names[0]) not in _OWN_KEYS for table in firsts):
        return False
    columns = [column_key(name).replace("_", "") for table in tables for name in table.names]
    stems = [column_key(table.name).replace("_", "").removesuffix("s")[:-1] for table in firsts]
    if any(
        column.startswith(stem) and column.endswith("id") for column in columns for stem in stems
    ):
        return True
    ids = (f"SELECT DISTINCT {t.key_text(t.names[0])} AS id FROM {t.view}" for t in firsts)
    return bool(
        firsts[0].value(f"SELECT count(id) - count(DISTINCT id) FROM ({' UNION ALL '.join(ids)})")
    )


def united(parts: list[SourceTable]) -> SourceTable:
    """One table with all the parts' rows and columns, named by what their names share."""
    if len(parts) == 1:
        return parts[0]
    names = {column_key(name): name for part in reversed(parts) for name in part.names}
    keys = list(dict.fromkeys(column_key(name) for part in parts for name in part.names))

    def fetch() -> duckdb.DuckDBPyRelation:
        queries = []
        for part in parts:
            places = {column_key(name): place for place, name in enumerate(part.names)}
            cells = (f"c{places[key]}" if key in places else "NULL" for key in keys)
            queries.append(f"SELECT {', '.join(cells)} FROM {part.view}")
        return parts[0].database.connection.sql(" UNION ALL ".join(queries))

    stems = [_PART_NUMBER.sub("", part.name) for part in parts]
    name = _shared_words(stems) or stems[0] or parts[0].name
    spelling = replace(parts[0].spelling, where=f"{parts[0].where} with its other parts")
    columns, notes = [names[key] for key in keys], [note for p in parts for note in p.notes]
    return replace(parts[0], name=name, names=columns, fetch=fetch, spelling=spelling, notes=notes)


def _shared_words(names: list[str]) -> str:
    """The words that all the names start with: "orders" of orders_north and orders_south."""
    columns = zip(*(re.split("[-_. ]", name) for name in names), strict=False)
    return "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, columns))
