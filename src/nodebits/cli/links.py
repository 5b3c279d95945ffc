"""The links command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nodebits.cli.options import grouped
from nodebits.cli.output import check_output, note, working
from nodebits.cli.query import Query
from nodebits.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from nodebits.collection.nodes import Collection


@grouped
def links(
    query: Query,
    basket: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Recommend for a visitor with this node. May be repeated."),
    ] = None,
    exclude: Annotated[
        Path | None, Option(metavar="FILE", help="Never recommend these: an id or name a line.")
    ] = None,
    relation: Annotated[
        str | None, Option(metavar="NAME", help="Recommend links of this relation only.")
    ] = None,
    rerank: Annotated[
        bool, Option("--rerank/--no-rerank", help="Order the codes' shortlist with the ranker.")
    ] = True,
) -> None:
    """Recommend new links for one node, for each of the first kind, or for a basket."""
    if basket and (query.node is not None or query.every or relation):
        raise InputError("--basket is for a visitor, so it takes no id, --all or --relation.")
    saved, allowed = query.open(needs_node=not basket)
    if saved.parameters.get("task") != "links":
        note(
            "These codes were made for similarity. embed --task links gives better recommendations."
        )
    searcher = saved.searcher()
    with working():
        if exclude is not None:
            from nodebits.search.block_list import blocked_nodes

            check_output(query.output, exclude)
            unblocked = ~blocked_nodes(saved.nodes, exclude)
            allowed = unblocked if allowed is None else allowed & unblocked
        if basket:
            items = [node for node in basket if node]
            hits = searcher.basket(items, query.k, allowed, rerank)
        else:
            finder = searcher.link_finder(query.k, allowed, rerank, relation)
    if basket:
        query.show_group(searcher, hits, items)
    else:
        rows = _asking(saved.nodes, query.kind, relation) if query.every else None
        query.answer(searcher, finder, rows, "Recommended for")


def _asking(nodes: "Collection", wanted_kind: str | None, relation: str | None) -> "np.ndarray":
    """The rows of the first kind, or of all the others if results of the first are wanted."""
    import numpy as np

    from nodebits.graph.relations import find_relations
    from nodebits.search.link_index import first_kind
    from nodebits.search.recommend import link_index

    index = link_index(nodes)
    if relation is not None:
        relations = find_relations(nodes.relations, relation)
        ends = {(found.source_kind or "", found.target_kind or "") for found in relations}
        kinds = {b if a == (wanted_kind or "").casefold() else a for a, b in ends}
        return np.flatnonzero(index.targets(list(kinds)).mask)
    kind = first_kind(index.kind_names, nodes.reading)
    is_first = index.kind_numbers == index.kind_names.index(kind)
    is_turned = wanted_kind is not None and wanted_kind.casefold() == kind.casefold()
    return np.flatnonzero(~is_first if is_turned and not is_first.all() else is_first)
