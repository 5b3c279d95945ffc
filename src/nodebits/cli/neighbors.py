"""The neighbors command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nodebits.cli.examples import answer_like
from nodebits.cli.options import grouped
from nodebits.cli.output import working
from nodebits.cli.query import Query
from nodebits.errors import InputError


@grouped
def neighbors(
    query: Query,
    others: Annotated[
        list[str] | None,
        Argument(metavar="[ID]...", help="Further examples: list the nodes most like them all."),
    ] = None,
    ids: Annotated[
        Path | None, Option(metavar="FILE", help="A file of examples, with an id on each line.")
    ] = None,
    radius: Annotated[
        float | None, Option(help="Every node within this distance, not the k nearest.")
    ] = None,
    rerank: Annotated[
        int | None, Option(metavar="N", help="Order the N nearest codes by their float vectors.")
    ] = None,
    approximate: Annotated[
        bool, Option("--approximate", help="With --all: use an index, and report its recall.")
    ] = False,
    recall: Annotated[
        float, Option(help="The share of true neighbours that --approximate aims for.")
    ] = 0.95,
) -> None:
    """List the nodes most similar to one node, to each, or to some examples together."""
    if others or ids is not None:
        if query.every or approximate or radius is not None or rerank is not None:
            raise InputError(
                "Several examples cannot be combined with --all, --radius, --rerank "
                "or --approximate."
            )
        answer_like(query, others or [], ids)
        return
    saved, allowed = query.open()
    if radius is not None and (query.every or rerank):
        raise InputError("--radius is for one node, without --rerank.")
    if approximate and not query.every:
        raise InputError("--approximate is for --all. One node is quicker to search exactly.")
    searcher = saved.searcher()
    with working():
        finder = searcher.neighbor_finder(
            query.k, allowed, rerank, radius, recall if approximate else None
        )
    query.answer(searcher, finder)
