"""From a source of many tables to its schema, and to its graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from nodebits.errors import InputError
from nodebits.graph.core import Graph
from nodebits.graph.table import column_key
from nodebits.io.reading.files import File, find_files, is_path
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.reading.relational.design.choices import with_options
from nodebits.io.reading.relational.design.discovery import discover
from nodebits.io.reading.relational.design.naming import compact
from nodebits.io.reading.relational.design.schema_files import read_schema_file, schema_text
from nodebits.io.reading.relational.design.schemas import Kind, Link, Schema
from nodebits.io.reading.relational.linking.graph_of_tables import build_graph
from nodebits.io.reading.relational.recognition import is_schema_file, is_url, table_paths
from nodebits.io.reading.relational.stores.opening import open_store, source_title
from nodebits.io.reading.relational.stores.source_tables import SourceTable
from nodebits.io.reading.relational.stores.table_files import united
from nodebits.io.reading.remembered import Remembered, TableMemory
from nodebits.runtime import progress

_ONE_FILE_OPTIONS = ("id", "source", "target", "two_kinds", "columns", "node_columns", "format")
_IN_THE_SCHEMA = ("weight", "include", "exclude")


def read_tables(source: object, nodes: list[object], options: ReadOptions) -> Graph:
    with _designed(source, nodes, options) as (source, schema, tables):
        if schema.doubts:
            raise InputError(
                f"{schema.doubts[0].question} Its name and its values do not settle that. Run "
                "nodebits schema on this source with -o schema.toml, decide it in that file, and "
                "give the file in place of the source."
            )
        if not schema.links:
            raise InputError(
                f"Found no key that joins the tables of {source_title(source)}: "
                f"{', '.join(tables)}. Name the keys in the file that nodebits schema writes."
            )
        if options.runner is not None and options.runner.scratch is None:
            options = replace(options, runner=None)  # a cluster's workers cannot reach the store
        graph = build_graph(next(iter(tables.values())).database, schema, tables, options)
    memories = [
        TableMemory(table.names, forms=table.spelling.forms, kind=name)
        for name, table in tables.items()
    ]
    lasting = {n: value for n, value in options.lasting().items() if n not in _IN_THE_SCHEMA}
    remembered = asdict(Remembered(TableMemory(), memories))
    graph.reading |= lasting | {"schema": schema.as_data(), "remembered": remembered}
    return graph


def describe_tables(source: object, options: ReadOptions, folder: Path) -> str:
    """The schema as TOML, for a file in ``folder``."""
    with _designed(source, [], options) as (source, schema, tables):
        counts = {name: table.row_count for name, table in tables.items()}
        return schema_text(schema, counts, source, folder)


def source_files(source: object) -> list[File]:
    """The files that reading the source would open. A server and a Python object have none."""
    if isinstance(source, list | tuple):
        return [file for item in source for file in source_files(item)]
    if not is_path(source) or is_url(source):
        return []
    path = Path(source).expanduser()
    if path.is_dir():
        return list(map(File, table_paths(path)))
    named = read_schema_file(path)[1] if is_schema_file(path) else None
    return [*find_files(path), *source_files(named)]


@contextmanager
def _designed(
    source: object, nodes: list[object], options: ReadOptions
) -> Iterator[tuple[object, Schema, dict[str, SourceTable]]]:
    """The source that a schema file stands for, the schema, and the open tables that it names."""
    for name in _ONE_FILE_OPTIONS:
        if getattr(options, name) not in (None, (), []):
            raise InputError(
                f"--{name.replace('_', '-')} is for a single edge file. For several tables, edit "
                "the file that nodebits schema writes."
            )
    schema = None
    if isinstance(options.schema, Mapping):
        schema = Schema.of_data(options.schema, "The schema")
    elif options.schema is not None:
        schema = read_schema_file(options.schema)[0]
    if is_path(source) and is_schema_file(source):
        schema, named = read_schema_file(path := source)
        if (source := named) is None:
            raise InputError(f'{path} does not say where the tables are. Add source = "...".')
    with open_store(source, nodes, options, _known_ends(schema)) as found:
        if schema is None:
            with progress.stage("Reading tables and finding keys"):
                schema = discover(found)
        tables = _named_tables(schema, found, options, source_title(source))
        yield source, with_options(schema, tables, options), tables


def _known_ends(schema: Schema | None) -> dict[str, list[tuple[str, str]]]:
    ends = defaultdict(list)
    for link in schema.links.values() if schema else ():
        source, target = (schema.kinds[e.kind].table or e.kind for e in link.ends if schema)
        ends[link.name].append((source, target))
    return ends


def _named_tables(
    schema: Schema, found: list[SourceTable], options: ReadOptions, where: str
) -> dict[str, SourceTable]:
    """A later part's tables are known by their names, or else by their columns."""
    sections: list[Kind | Link] = [*schema.kinds.values(), *schema.links.values()]
    wanted = list(dict.fromkeys(section.table for section in sections if section.table))
    memories = {m.kind: m for m in options.remembered.nodes} if options.remembered else {}
    parts, unused = defaultdict(list), []
    for table in found:
        names = [name for name in wanted if name == table.name]
        if not names and not any(
            other.name in wanted for other in found if compact(other.name) == compact(table.name)
        ):
            names = [name for name in wanted if compact(name) == compact(table.name)]
        if not names and table.is_file:
            columns = set(map(column_key, table.names))
            names = [
                n
                for n in wanted
                if n in memories and set(map(column_key, memories[n].names)) == columns
            ]
            names = [n for n in names if compact(n) in compact(table.name)] or names
        if len(names) == 1:
            parts[names[0]].append(table)
        elif not table.is_view:
            unused.append(table.name)
    missing = [name for name in wanted if name not in parts]
    if not parts or (missing and not options.later):
        raise InputError(
            f"{where} has no table {missing[0]!r}. Its tables are: "
            f"{', '.join(table.name for table in found)}."
        )
    schema.notes += [note for table in found for note in table.notes]
    if unused:
        schema.notes.append(f"Tables not used: {', '.join(unused)}.")
    tables = {name: united(parts[name]) for name in wanted if name in parts}
    for name in tables.keys() & memories.keys():
        tables[name].spelling.forms |= memories[name].forms_of(tables[name].names)
    return tables
