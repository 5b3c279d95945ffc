"""Opens a source with the parser of its format. A table lasts as long as the context does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nodebits.errors import InputError
from nodebits.io.reading.files import WORKBOOK_SUFFIXES, File
from nodebits.io.reading.formats import MATRIX_FORMATS, NETWORK_FORMATS, TEXT_FORMATS, identify
from nodebits.io.reading.parsing import json_files, matrices, networks, pajek
from nodebits.io.reading.parsing.chunks import check_read_whole
from nodebits.io.reading.parsing.contents import Network, NodeValues
from nodebits.io.reading.parsing.frames import frame_table
from nodebits.io.reading.parsing.geometric_data import is_geometric, read_geometric
from nodebits.io.reading.parsing.json_graphs import json_network
from nodebits.io.reading.parsing.line_tables import edge_lines
from nodebits.io.reading.parsing.parquet import parquet_table
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.spelling import Spelling
from nodebits.io.reading.parsing.text_tables import TextTable
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.sql import open_database

HeaderTest = Callable[[list[str]], bool]
"""Whether a row of cells holds the usual names of a table's columns."""

EDGE_TABLE, NODE_TABLE = "The edge table", "The node table"


@contextmanager
def open_edges(
    source: object, options: ReadOptions, is_header: HeaderTest
) -> Iterator[RawTable | Network]:
    """``source`` is a File or a Python object."""
    format_name = _format_of(source, options.format, options)
    network = _whole_graph(source, format_name, options)
    if isinstance(source, File) and format_name == "json":
        content = json_files.load_json(source, options)
        network = json_network(str(source), content, options)
        rows = None if network else json_files.json_rows(content, is_header)
        if network is None and rows is None:
            raise InputError(
                f"{source} is JSON, but holds neither nodes and links nor records of edges. "
                "If it holds node features, give it to --nodes, after an edge file."
            )
        source = _Records(str(source), rows or [])
    if network is not None:
        yield network
        return
    is_headless = format_name in ("adjlist", "konect") and options.header is None
    header = False if is_headless else options.header
    with open_table(source, format_name, EDGE_TABLE, options, is_header, header) as table:
        yield edge_lines(table, format_name, options) if isinstance(table, TextTable) else table


def _whole_graph(source: object, format_name: str, options: ReadOptions) -> Network | None:
    if not isinstance(source, File):
        if hasattr(source, "is_multigraph"):
            return networks.read_networkx(source, options)
        return read_geometric(source, options) if is_geometric(source) else None
    if format_name in MATRIX_FORMATS:
        return matrices.read_matrix_graph(source, format_name, options.two_kinds)
    if format_name in NETWORK_FORMATS:
        return networks.read_network_file(source, format_name, options)
    read = {"pajek": pajek.read_pajek, "sif": pajek.read_sif}.get(format_name)
    return None if read is None else read(source, options)


@contextmanager
def open_nodes(
    source: object, options: ReadOptions, is_header: HeaderTest, header: bool | None
) -> Iterator[RawTable | NodeValues]:
    format_name = _format_of(source, None, options)
    if isinstance(source, File) and format_name in MATRIX_FORMATS:
        yield matrices.read_matrix_nodes(source, format_name)
        return
    if isinstance(source, File) and format_name == "json":
        content = json_files.load_json(source, options)
        is_map = options.old_rules and isinstance(content, dict)
        if is_map or (rows := json_files.json_rows(content, is_header)) is None:
            yield json_files.json_nodes(source, content)
            return
        source = _Records(str(source), rows)
    with open_table(source, format_name, NODE_TABLE, options, is_header, header) as table:
        yield table


@contextmanager
def open_table(
    source: object,
    format_name: str,
    title: str,
    options: ReadOptions,
    is_header: HeaderTest,
    header: bool | None,
) -> Iterator[RawTable]:
    """``title`` names a source that is no file. ``header`` overrides the guess."""
    where = source.where if isinstance(source, _Records) else title
    where = str(source) if isinstance(source, File) else where
    with open_database(where, options.runner) as database:
        if isinstance(source, _Records):
            table = json_files.rows_table(
                database, source.rows, Spelling(where, ".", options.date_format)
            )
        elif not isinstance(source, File):
            table = frame_table(database, source, where, options, title == NODE_TABLE)
        elif format_name == "parquet":
            table = parquet_table(database, source, options)
        elif format_name == "jsonl":
            table = json_files.lines_table(database, source, options)
        elif format_name in TEXT_FORMATS:
            table = TextTable(database, source, options, is_header, header, format_name == "excel")
        else:
            raise InputError(
                f"{source} is a whole graph, in the format {format_name}, and no table."
            )
        earlier = options.remembered
        table.exact_ids |= options.old_rules or (earlier is not None and earlier.decimal_ids)
        yield table


@dataclass
class _Records:
    """The rows of a JSON file."""

    where: str
    rows: list[object]


def _format_of(source: object, stated: str | None, options: ReadOptions) -> str:
    if not isinstance(source, File):
        check_read_whole("The input", "not Parquet", options.runner)
        return "object"
    format_name = stated or identify(source)
    if stated in ("table", "matrix") and (source.sheet or source.name.endswith(WORKBOOK_SUFFIXES)):
        format_name = "excel"
    if options.old_rules and stated is None and format_name in ("konect", "sif"):
        format_name = "table"
    if format_name != "parquet":
        check_read_whole(str(source), "not Parquet", options.runner)
    return format_name
