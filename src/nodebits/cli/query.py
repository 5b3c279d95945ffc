"""What neighbors and links share: the nodes asked about, the filters, and showing results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from nodebits.cli.options import ModelFile, Output
from nodebits.cli.output import check_table_output, note, print_table, working, write_result
from nodebits.errors import InputError, check_integer

if TYPE_CHECKING:
    import numpy as np

    from nodebits.codes.hits import Hits
    from nodebits.models.saved_model import SavedModel
    from nodebits.search.searcher import Finder, Searcher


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
    kind: Annotated[
        str | None, Option(help="Only results of this kind, such as item, or of any.")
    ] = None
    why: Annotated[
        bool, Option("--why", help="Say which links, words and values each result shares.")
    ] = False
    output: Output = None

    def open(self, needs_node: bool = True) -> tuple["SavedModel", "np.ndarray | None"]:
        """The model, and the mask of the nodes that may be results."""
        from nodebits.models.saved_model import SavedModel

        if needs_node and self.every == (self.node is not None):
            raise InputError("Give either a node's id or --all.")
        check_integer("-k", self.k, 1)
        check_table_output(self.output, self.model_file)
        saved, allowed = SavedModel(self.model_file), None
        if self.where or self.kind:
            allowed = saved.searcher().where(self.where or [], self.kind)
        return saved, allowed

    def answer(
        self,
        searcher: "Searcher",
        finder: "Finder",
        asking: "np.ndarray | None" = None,
        title: str = "Nearest to",
    ) -> None:
        """For the one node, or else for the rows ``asking``, which are by default all."""
        with working():
            finder = searcher.described(finder, self.why)
            if self.node is None:
                rows = searcher.rows(None) if asking is None else asking
                write_result(self._chunks(finder, rows, len(searcher.nodes)), self.output)
                return
            rows = searcher.rows(self.node)
            columns = finder(rows).columns(labels=False)
        if self.output is None and (names := searcher.nodes.column("names")) is not None:
            name, node = names[rows[0]], searcher.nodes.ids[rows[0]]
            note(f"{title} {node}:" if name is None else f"{title} {name} (id {node}):")
        self.show(columns)

    def show_group(self, searcher: "Searcher", hits: "Hits", members: list[str]) -> None:
        """The results for some nodes together, such as a basket."""
        if self.why:
            from nodebits.search.reasons import Explainer

            with working():
                explainer = Explainer(searcher.nodes, searcher.get_encoder())
                hits = explainer.explained_by_examples(hits, members)
            note(*explainer.caveats())
        self.show({name: c for name, c in hits.columns(labels=False).items() if name != "id"})

    def show(self, columns: dict[str, Any]) -> None:
        """One query's results, in the output file or as a table."""
        if self.output is not None:
            write_result([columns], self.output)
            return
        shown = {"rank": "rank", "id": "neighbor", "distance": "distance", "name": "neighbor_name"}
        shown = {title: key for title, key in (shown | {"why": "why"}).items() if key in columns}
        if columns["distance"].dtype.kind == "f":
            columns["distance"] = [f"{distance:.4f}" for distance in columns["distance"]]
        print_table(
            list(shown), zip(*(columns[key] for key in shown.values()), strict=True), (1, 3, 4)
        )

    def _chunks(
        self, finder: "Finder", rows: "np.ndarray", node_count: int
    ) -> Iterator[dict[str, "np.ndarray"]]:
        from nodebits.runtime import progress
        from nodebits.runtime.rows import row_blocks

        blocks = row_blocks(len(rows), max(_RESULTS_PER_CHUNK // min(self.k, node_count), 1))
        for number, block in enumerate(blocks):
            with progress.stage(f"Searching, part {number + 1} of {len(blocks)}"):
                hits = finder(rows[block])
            yield hits.columns(labels=False)
