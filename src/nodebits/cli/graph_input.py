"""The options that say where a graph is and how to read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.models import OptionInfo

from nodebits.cli.output import note, working

if TYPE_CHECKING:
    from nodebits.graph.core import Graph


def _column(purpose: str) -> OptionInfo:
    return Option(metavar="COLUMN", help=purpose)


@dataclass
class Input:
    """Where a graph is, and how to read it. The options are those of ``read_graph``."""

    edges: Annotated[
        list[str],
        Argument(
            metavar="EDGES...",
            help="Edge files, a file with a whole graph, a folder of tables, or a database.",
        ),
    ]
    nodes: Annotated[
        list[str] | None, Option(metavar="FILE", help="A node table. May be repeated.")
    ] = None
    label: Annotated[str | None, _column("The nodes' classes. Never a feature.")] = None
    name: Annotated[str | None, _column("A readable name to find and show nodes by.")] = None
    id: Annotated[str | None, _column("The node table's ids.")] = None
    source: Annotated[str | None, _column("Where an edge starts.")] = None
    target: Annotated[str | None, _column("Where an edge ends.")] = None
    weight: Annotated[
        str | None, _column("Edge weights, or none. Default: a column named weight.")
    ] = None
    time: Annotated[str | None, _column("When an edge appeared, for --split time.")] = None
    summarise: Annotated[
        list[str] | None, _column("An edge column to summarise, or none. Default: the numbers.")
    ] = None
    relation_column: Annotated[
        str | None, _column("Each edge's relation, or none. Default: relation or type.")
    ] = None
    schema: Annotated[
        str | None, Option(metavar="FILE", help="How tables join, as the schema command writes it.")
    ] = None
    include: Annotated[list[str] | None, _column("Use only these features. May be repeated.")] = (
        None
    )
    exclude: Annotated[list[str] | None, _column("Leave out this feature. May be repeated.")] = None
    node_filter: Annotated[
        list[str] | None, Option(metavar="RULE", help="Keep nodes with e.g. type=airport, or none.")
    ] = None
    edge_filter: Annotated[
        list[str] | None, Option(metavar="RULE", help="Keep edges with e.g. 'stars>=4', or none.")
    ] = None
    directed: Annotated[
        bool, Option("--directed", help="Treat incoming and outgoing edges apart.")
    ] = False
    two_kinds: Annotated[
        bool | None,
        Option("--two-kinds/--one-kind", help="Whether the two ends have separate ids."),
    ] = None
    source_nodes: Annotated[
        list[str] | None, Option(metavar="FILE", help="A table of the first kind.")
    ] = None
    target_nodes: Annotated[
        list[str] | None, Option(metavar="FILE", help="A table of the second kind.")
    ] = None
    count_repeats: Annotated[
        bool | None,
        Option("--count-repeats/--no-count-repeats", help="A repeated edge weighs more."),
    ] = None
    columns: Annotated[
        str | None, Option(metavar="A,B,...", help="Name the columns of edges with no header.")
    ] = None
    node_columns: Annotated[
        list[str] | None, Option(metavar="A,B,...", help="The same for a node table.")
    ] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Of the edge file.")] = None
    node_header: Annotated[
        bool | None, Option("--node-header/--no-node-header", help="Of node files.")
    ] = None
    encoding: Annotated[
        str | None, Option(help="The text files' encoding, if not UTF-8, such as cp1252.")
    ] = None
    decimal: Annotated[
        str | None, Option(metavar=".|,", help="The decimal mark, if ambiguous.")
    ] = None
    date_format: Annotated[str | None, Option(help="Such as %d/%m/%Y, if ambiguous.")] = None
    format: Annotated[
        str | None, Option(help="The edge file's format, such as table or adjlist.")
    ] = None

    @property
    def files(self) -> list[str]:
        return [
            *self.edges,
            *filter(None, [self.schema]),
            *(self.nodes or ()),
            *(self.source_nodes or ()),
            *(self.target_nodes or ()),
        ]

    @property
    def given(self) -> dict[str, Any]:
        given = {n: value for n, value in vars(self).items() if value != getattr(Input, n, None)}
        return given | {"edges": self.edges if len(self.edges) > 1 else self.edges[0]}

    def read(self, like: dict[str, Any] | None = None, whole_graph: bool = False) -> "Graph":
        """Read and summarise the graph. ``like`` is how a model's own graph was read."""
        from nodebits.io.reading import read_graph

        later = {} if like is None else like | {"later": True, "whole_graph": whole_graph}
        with working():
            graph = read_graph(**later | self.given)
        note(*graph.describe())
        return graph
