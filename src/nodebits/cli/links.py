"""The links command."""

from nodebits.cli.options import grouped
from nodebits.cli.output import note
from nodebits.cli.query import Query


@grouped
def links(query: Query) -> None:
    """Recommend new links for one node, or for each."""
    from nodebits.search.recommend import recommend_links

    saved, allowed = query.open()
    if saved.about["parameters"].get("task") != "links":
        note(
            "These codes were made for similarity. embed --task links gives better recommendations."
        )
    graph = saved.graph
    query.answer(saved, lambda ids: recommend_links(graph, saved.embedding, ids, query.k, allowed))
