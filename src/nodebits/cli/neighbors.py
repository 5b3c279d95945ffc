"""The neighbors command."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nodebits.cli.options import grouped
from nodebits.cli.output import note, working
from nodebits.cli.query import Query
from nodebits.errors import InputError

if TYPE_CHECKING:
    from nodebits.codes.hits import Hits


@grouped
def neighbors(
    query: Query,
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
    """List the nodes most similar to one node, or to each."""
    saved, allowed = query.open()
    codes = saved.embedding
    if radius is not None and (query.every or rerank):
        raise InputError("--radius is for one node, without --rerank.")
    if rerank is not None and not hasattr(saved.model, "rerank"):
        raise InputError(
            f"--rerank needs the default method, and this model is {saved.about['method']}."
        )

    shortlist = max(rerank or 0, query.k)
    nearest: Any = partial(codes.neighbors, k=shortlist, allowed=allowed)
    if approximate:
        if not query.every:
            raise InputError("--approximate is for --all. One node is quicker to search exactly.")
        from nodebits.search.approximate import ApproximateIndex

        with working():
            index = ApproximateIndex(codes, shortlist, recall, allowed=allowed)
        note(index.describe())
        nearest = index.neighbors

    def search(ids: Any) -> "Hits":
        if radius is not None:
            (inside,) = codes.within(codes.select(ids), radius, allowed=allowed)
            k = int((inside.ids != ids[0]).sum())
            return codes.neighbors(ids, max(k, 1), allowed=allowed if k else [])
        return nearest(ids) if rerank is None else saved.model.rerank(nearest(ids), query.k)

    query.answer(saved, search)
