"""The options that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from nodebits.cli.output import note, working
from nodebits.errors import InputError

if TYPE_CHECKING:
    from nodebits.graph.core import Graph

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.", show_default=False)]
Output = Annotated[
    Path | None, Option("-o", "--output", help="Write to this .csv, .tsv or .parquet file.")
]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any other parameter, as in Python."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def _column(purpose: str) -> Any:
    return Option(metavar="COLUMN", help=purpose)


@dataclass
class Input:
    """Where a graph is, and how to read it. The options are those of ``read_graph``."""

    edges: Annotated[
        str, Argument(metavar="EDGES", help="The edge file, or a file with a whole graph.")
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
    include: Annotated[list[str] | None, _column("Use only these features. May be repeated.")] = (
        None
    )
    exclude: Annotated[list[str] | None, _column("Leave out this feature. May be repeated.")] = None
    node_filter: Annotated[
        list[str] | None, Option(metavar="RULE", help="Keep nodes with e.g. type=airport.")
    ] = None
    edge_filter: Annotated[
        list[str] | None, Option(metavar="RULE", help="Keep edges with e.g. 'stars>=4'.")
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
        bool, Option("--count-repeats", help="A repeated edge weighs more.")
    ] = False
    header: Annotated[bool | None, Option("--header/--no-header", help="Of the edge file.")] = None
    node_header: Annotated[
        bool | None, Option("--node-header/--no-node-header", help="Of node files.")
    ] = None
    encoding: Annotated[str, Option(help="The text files' encoding, such as cp1252.")] = "utf-8"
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
            self.edges,
            *(self.nodes or ()),
            *(self.source_nodes or ()),
            *(self.target_nodes or ()),
        ]

    @property
    def given(self) -> dict[str, Any]:
        return {n: value for n, value in vars(self).items() if value != getattr(Input, n, None)}

    def read(self, like: dict[str, Any] | None = None) -> "Graph":
        """Read and summarise the graph. ``like`` is how a model's own graph was read."""
        from nodebits.io.reading import read_graph

        with working():
            graph = read_graph(
                **self.given if like is None else like | {"later": True} | self.given
            )
        note(*graph.describe())
        return graph


@dataclass
class Method:
    """Which method to fit. An option that is not given keeps the method's own default."""

    method: Annotated[
        str,
        Option(
            help="embedder, bane, lqanr, sketchbane, deepwalk, node2vec, tadw, hsca, lane or vgae."
        ),
    ] = "embedder"
    dimensions: Annotated[
        int | None, Option(help="The length of a code. Default: 128 for embedder.")
    ] = None
    task: Annotated[
        str | None, Option(help="What embedder's codes are for: similarity or links.")
    ] = None
    hops: Annotated[int | None, Option(help="How many hops bane or lqanr smooths over.")] = None
    gamma: Annotated[float | None, Option(help="How strongly bane smooths, from 0 to 1.")] = None
    levels: Annotated[int | None, Option(help="Values per dimension for lqanr: 2, 3, 5, 7...")] = (
        None
    )
    settings: Settings = None
    seed: Seed = 0

    def build(self) -> dict[str, Any]:
        """Each method in the comma-separated list, with the given options that it takes."""
        from nodebits.loading import METHODS

        given = {
            name: getattr(self, name) for name in ("dimensions", "task", "hops", "gamma", "levels")
        }
        return configured(
            self.method.replace(" ", "").split(","), METHODS, given, self.settings, self.seed
        )


def configured(
    names: list[str],
    methods: dict[str, Any],
    given: dict[str, Any],
    settings: list[str] | None,
    seed: int,
) -> dict[str, Any]:
    """The named estimators. Each gets the settings that it takes, and none may go unused."""
    from nodebits.loading import method_class

    given = {name: value for name, value in given.items() if value is not None}
    given |= dict(map(_setting, settings or ()))
    models = {name: method_class(name, methods)(random_state=seed) for name in names}
    taken = {name for model in models.values() for name in model.get_params()}
    if unknown := [name for name in given if name not in taken]:
        raise InputError(
            f"The method {','.join(names)} has no setting {unknown[0]!r}. "
            f"It takes: {', '.join(sorted(taken))}. Choose another with --method."
        )
    for model in models.values():
        model.set_params(
            **{name: value for name, value in given.items() if name in model.get_params()}
        )
    return models


def _setting(text: str) -> tuple[str, Any]:
    import json

    name, _, value = text.partition("=")
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:
        return name.replace("-", "_"), value


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options: Typer sees its fields, the command the object."""
    parameters = inspect.signature(command).parameters
    groups = {
        n: p.annotation
        for n, p in parameters.items()
        if hasattr(p.annotation, "__dataclass_fields__")
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [
        member
        for name, own in parameters.items()
        for member in members.get(name, {name: own}).values()
    ]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        objects = {
            name: groups[name](**{key: values.pop(key) for key in keys})
            for name, keys in members.items()
        }
        command(**objects, **values)

    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
