"""The links command."""

from nodebits.cli.options import grouped
from nodebits.cli.output import note
from nodebits.cli.query import Query


@grouped
def links(query: Query) -> None:
    """Recommend new links for one node, or for each."""
    saved, allowed = query.open()
    if saved.parameters.get("task") != "links":
        note(
            "These codes were made for similarity. embed --task links gives better recommendations."
        )
    searcher = saved.searcher()
    query.answer(searcher, searcher.link_finder(query.k, allowed))
