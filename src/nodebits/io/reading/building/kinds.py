"""Two kinds of node, such as users and items, whose ids become "user:17" and "item:17"."""

from dataclasses import replace

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import IdIndex, object_array
from nodebits.io.reading import column_names
from nodebits.io.reading.files import base_name
from nodebits.io.reading.inference.parts import (
    EdgeList,
    NodeTable,
    ids_in_use,
    renumbered,
    translated,
)
from nodebits.io.reading.read_options import ReadOptions

SIDES = ("source", "target")


def _used(edges: EdgeList) -> tuple[np.ndarray, np.ndarray]:
    """Which ids occur as sources, and which as targets."""
    return ids_in_use(len(edges.ids), edges.sources), ids_in_use(len(edges.ids), edges.targets)


def _guess(table: NodeTable, kinds: tuple[str, ...] = ()) -> str | None:
    return column_names.table_kind(base_name(table.where), table.id_name, kinds)


def choose_kinds(
    edges: EdgeList, tables: list[NodeTable], options: ReadOptions
) -> tuple[str, str] | None:
    if options.kind_names:
        return options.kind_names[0], options.kind_names[1]
    if options.two_kinds is False:
        return None
    if edges.kinds is not None:
        return edges.kinds
    ends = edges.end_names or SIDES
    if (named := column_names.kinds_of_ends(*ends)) is not None:
        return named
    if options.two_kinds or any(table.kind for table in tables):
        stems = column_names.stem(ends[0]), column_names.stem(ends[1])
        return (
            stems if stems[0] != stems[1] and column_names.usual_ends(list(ends)) is None else SIDES
        )
    listed = {kind: table for table in tables if (kind := _guess(table))}
    first, second = [*listed.values(), None, None][:2]
    tables_clash = first and second and np.any(IdIndex(first.ids).find(second.ids) >= 0)
    is_doubtful = edges.may_have_two_kinds or column_names.may_be_two_kinds(*ends)
    if tables_clash or (is_doubtful and np.logical_and(*_used(edges)).any()):
        ends = (edges.memory.keys[0], edges.memory.keys[1]) if edges.memory.keys else ends
        raise InputError(
            f"{edges.where}: is an id in column {ends[0]!r} the same node as that id in "
            f"{ends[1]!r}? If so, give --one-kind. If not, give --two-kinds, and any node "
            "tables as --source-nodes and --target-nodes."
        )
    return None


def _prefixed(kind: str, ids: np.ndarray) -> np.ndarray:
    return object_array(f"{kind}:{node}" for node in ids.tolist())


def separate_kinds(
    edges: EdgeList, tables: list[NodeTable], kinds: tuple[str, str]
) -> tuple[EdgeList, list[NodeTable]]:
    as_source, as_target = _used(edges)
    ids = np.concatenate(
        [_prefixed(kinds[0], edges.ids[as_source]), _prefixed(kinds[1], edges.ids[as_target])]
    )
    sources = renumbered(as_source, edges.sources)
    targets = translated(np.cumsum(as_target) - 1 + as_source.sum(), edges.targets)
    separated = []
    for table in tables:
        if table.described is not None and not table.columns:  # a whole graph's own, but empty
            continue
        kind = kinds[SIDES.index(table.kind)] if table.kind else _guess(table, kinds)
        if kind is None and table.earlier is not None:
            kind = table.earlier.kind
        if kind is None:
            raise InputError(
                f"The edges join two kinds of node, {kinds[0]} and {kinds[1]}, and {table.where} "
                "could list either. Give it as --source-nodes or --target-nodes."
            )
        separated.append(replace(table, ids=_prefixed(kind, table.ids), kind=kind))
    notes = [note for note in edges.notes if "one kind of node" not in note]
    notes.append(
        f"Two kinds of node, with ids such as {kinds[0]}:17 and {kinds[1]}:17 (else: --one-kind)."
    )
    return replace(edges, ids=ids, sources=sources, targets=targets, notes=notes), separated
