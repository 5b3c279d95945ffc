"""What neighbors and links share: the nodes asked about, the filters, and showing results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from nodebits.cli.options import ModelFile, Output
from nodebits.cli.output import check_output, note, print_table, working, write_result
from nodebits.errors import InputError, check_integer

if TYPE_CHECKING:
    from nodebits.codes.hits import Hits
    from nodebits.loading import SavedModel


_RESULTS_PER_CHUNK = 2**21


@dataclass
class Query:
    model_file: ModelFile
    node: Annotated[str | None, Argument(metavar="[ID]", help="A node's id or name.")] = None
    every: Annotated[bool, Option("--all", help="Every node, as CSV.")] = False
    k: Annotated[int, Option("-k", help="How many results a node gets.")] = 10
    where: Annotated[
        list[str] | None,
        Option(metavar="RULE", help="Only results with e.g. country=US. May be repeated."),
    ] = None
    kind: Annotated[str | None, Option(help="Only results of this kind, such as item.")] = None
    output: Output = None

    def open(self) -> tuple["SavedModel", Any]:
        """The model, and the mask of the nodes that may be results."""
        from nodebits.loading import SavedModel
        from nodebits.search.selection import matching_nodes

        if self.every == (self.node is not None):
            raise InputError("Give either a node's id or --all.")
        check_integer("-k", self.k, 1)
        check_output(self.output, self.model_file)
        saved = SavedModel(self.model_file)
        filtered = self.where or self.kind
        return saved, matching_nodes(saved.graph, self.where or [], self.kind) if filtered else None

    def answer(self, saved: "SavedModel", search: Callable[[Any], "Hits"]) -> None:
        from nodebits.search.selection import find_node

        if self.node is None:
            with working():
                write_result(self._all(saved, search), self.output)
            return
        row = find_node(saved.embedding, saved.names, self.node)
        with working():
            columns = _named(saved, search(saved.embedding.ids[[row]]))
        if self.output is not None:
            write_result([columns], self.output)
            return
        if saved.names is not None:
            note(f"Nearest to {saved.names[row]} (id {saved.embedding.ids[row]}):")
        shown = {"rank": "rank", "id": "neighbor", "distance": "distance", "name": "neighbor_name"}
        shown = {title: key for title, key in shown.items() if key in columns}
        if columns["distance"].dtype.kind == "f":
            columns["distance"] = [f"{distance:.4f}" for distance in columns["distance"]]
        print_table(
            list(shown), zip(*(columns[key] for key in shown.values()), strict=True), (1, 3)
        )

    def _all(
        self, saved: "SavedModel", search: Callable[[Any], "Hits"]
    ) -> Iterator[dict[str, Any]]:
        from nodebits.runtime import progress
        from nodebits.runtime.rows import row_blocks

        ids = saved.embedding.ids
        blocks = row_blocks(len(ids), max(_RESULTS_PER_CHUNK // min(self.k, len(ids)), 1))
        for number, rows in enumerate(blocks):
            with progress.stage(f"Searching, part {number + 1} of {len(blocks)}"):
                hits = search(ids[rows])
            yield _named(saved, hits)


def _named(saved: "SavedModel", hits: "Hits") -> dict[str, Any]:
    columns = hits.columns()
    if saved.names is not None:
        columns["name"] = saved.names[saved.embedding.index.rows(hits.queries)].repeat(
            (hits.rows >= 0).sum(axis=1)
        )
        columns["neighbor_name"] = saved.names[hits.rows[hits.rows >= 0]]
    return columns
