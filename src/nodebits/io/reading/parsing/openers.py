"""Opens a source with the parser of its format. A table lasts as long as the context does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nodebits.errors import InputError
from nodebits.io.reading.files import File
from nodebits.io.reading.formats import MATRIX_FORMATS, NETWORK_FORMATS, identify
from nodebits.io.reading.parsing import matrices, networks
from nodebits.io.reading.parsing.chunks import check_read_whole
from nodebits.io.reading.parsing.contents import Network, NodeValues
from nodebits.io.reading.parsing.frames import frame_table
from nodebits.io.reading.parsing.json_files import read_json
from nodebits.io.reading.parsing.line_tables import edge_lines
from nodebits.io.reading.parsing.parquet import parquet_table
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.text_tables import TextTable
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.sql import open_database

HeaderTest = Callable[[list[str]], bool]
"""Whether a row of cells holds the usual names of a table's columns."""


@contextmanager
def open_edges(
    source: object, options: ReadOptions, is_header: HeaderTest
) -> Iterator[RawTable | Network]:
    """``source`` is a File or a Python object."""
    format_name = _format_of(source, options.format, options)
    if hasattr(source, "is_multigraph"):
        yield networks.read_networkx(source, options)
    elif not hasattr(source, "columns") and hasattr(source, "edge_index"):
        yield networks.read_geometric(source)
    elif isinstance(source, File) and format_name in MATRIX_FORMATS:
        yield matrices.read_matrix_graph(source, format_name)
    elif isinstance(source, File) and format_name in NETWORK_FORMATS:
        yield networks.read_network_file(source, format_name, options)
    elif format_name == "json":
        raise InputError(
            f"{source} is JSON, which holds node features. Give it to --nodes, after an edge file."
        )
    else:
        header = False if format_name == "adjlist" and options.header is None else options.header
        with open_table(source, format_name, "The edge table", options, is_header, header) as table:
            yield (
                edge_lines(table, format_name, options) if isinstance(table, TextTable) else table
            )


@contextmanager
def open_nodes(
    source: object, options: ReadOptions, is_header: HeaderTest, header: bool | None
) -> Iterator[RawTable | NodeValues]:
    format_name = _format_of(source, None, options)
    if isinstance(source, File) and format_name == "json":
        yield read_json(source, options)
    elif isinstance(source, File) and format_name in MATRIX_FORMATS:
        yield matrices.read_matrix_nodes(source, format_name)
    else:
        with open_table(source, format_name, "The node table", options, is_header, header) as table:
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
    where = str(source) if isinstance(source, File) else title
    with open_database(where, options.runner) as database:
        if not isinstance(source, File):
            yield frame_table(database, source, where, options)
        elif format_name == "parquet":
            yield parquet_table(database, source, options)
        else:
            yield TextTable(database, source, options, is_header, header)


def _format_of(source: object, stated: str | None, options: ReadOptions) -> str:
    is_file = isinstance(source, File)
    format_name = (stated or identify(source)) if isinstance(source, File) else "object"
    if format_name != "parquet":
        check_read_whole(str(source) if is_file else "The input", "not Parquet", options.runner)
    return format_name
