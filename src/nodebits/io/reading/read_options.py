"""The options of ``read_graph``."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nodebits.errors import InputError, check_choice
from nodebits.io.reading.formats import FORMATS
from nodebits.io.reading.remembered import Remembered
from nodebits.runtime.aliases import FilePath
from nodebits.runtime.runner import Runner

_LASTING = (
    *("weight", "time", "directed", "count_repeats", "include", "exclude"),
    *("node_filter", "edge_filter", "encoding", "decimal", "date_format", "rules"),
)


@dataclass
class ReadOptions:
    """Each option is also a flag of the command line: ``node_filter`` is ``--node-filter``."""

    label: str | None = None
    """The node column that holds the classes."""
    name: str | None = None
    """The node column that holds a readable name."""
    id: str | None = None
    """The node column that holds the ids."""
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    """The edge column that holds the weights, or "none". By default one named "weight"."""
    time: str | None = None
    """The edge column that says when an edge appeared, for link splits by time."""
    summarise: Sequence[str] | None = None
    """The edge columns that become each node's summaries, or "none". By default, the numbers."""
    relation_column: str | None = None
    """The edge column that names each edge's relation, or "none"."""
    schema: FilePath | Mapping[str, object] | None = None
    """For a source of many tables: a file that ``nodebits schema`` wrote, or what it holds."""
    relation_weights: Mapping[str, float] | None = None
    """Set from a model, so that a later part weighs its relations as the first did."""
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    node_filter: Sequence[str] = ()
    edge_filter: Sequence[str] = ()
    directed: bool = False
    two_kinds: bool | None = None
    """Whether the two ends of an edge have separate ids. By default the column names decide."""
    kind_names: Sequence[str] = ()
    count_repeats: bool = False
    columns: Sequence[str] = ()
    """Names for the columns of an edge file without a header, as a list or as "a,b,c"."""
    node_columns: Sequence[str] = ()
    """The same for node tables: one "a,b,c" for each, which its number of columns picks."""
    header: bool | None = None
    node_header: bool | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    format: str | None = None
    """The edge file's format, where its name does not tell."""
    later: bool = False
    """A later part of a graph: it may have no edges, and no label or name column."""
    whole_graph: bool = False
    """With ``later``: no earlier node is left out, so the filter also judges nodes with no row."""
    remembered: Remembered | None = None
    """From a ``Graph.reading``, where it is a dictionary."""
    rules: int = 2
    """1 reads ids, names and columns as version 0.1.0 did, for the models that it saved."""
    runner: Runner | None = None
    """Set by ``embed``: tables are then read in chunks, and the graph is held in shards."""

    def __post_init__(self) -> None:
        for name in (
            "summarise",
            "include",
            "exclude",
            "node_filter",
            "edge_filter",
            "node_columns",
        ):
            if isinstance(value := getattr(self, name), str):
                setattr(self, name, [value])
        if isinstance(self.columns, str):
            self.columns = split_names(self.columns)
        if self.node_columns and not any("," in names for names in self.node_columns):
            self.node_columns = [",".join(self.node_columns)]
        self.node_filter, self.edge_filter = (
            [rule for rule in rules if rule.lower() != "none"]
            for rules in (self.node_filter, self.edge_filter)
        )
        if isinstance(self.remembered, dict):
            self.remembered = Remembered.of_json(self.remembered)
        check_choice("rules", self.rules, (1, 2))
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        try:
            # "utf-8-sig" also drops a byte-order mark.
            is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
            "".encode(self.encoding)
        except LookupError:
            raise InputError(
                f"{self.encoding!r} is not a text encoding. Try cp1252 or utf-16."
            ) from None
        self.encoding = "utf-8-sig" if is_utf8 else self.encoding

    @property
    def old_rules(self) -> bool:
        return self.rules == 1

    def lasting(self) -> dict[str, object]:
        """The options that hold for every later file. The rest describe this one's layout."""
        values = {name: getattr(self, name) for name in _LASTING}
        return {n: list(v) if isinstance(v, list | tuple) else v for n, v in values.items()}


def split_names(names: str) -> list[str]:
    return [name.strip() for name in names.split(",")]
