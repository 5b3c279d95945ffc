"""The options of ``read_graph``."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from nodebits.errors import InputError, check_choice
from nodebits.io.reading.formats import FORMATS
from nodebits.runtime.runner import Runner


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
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    node_filter: Sequence[str] = ()
    edge_filter: Sequence[str] = ()
    directed: bool = False
    two_kinds: bool | None = None
    """Whether the two ends of an edge have separate ids. By default the column names decide."""
    kind_names: Sequence[str] = ()
    count_repeats: bool = False
    header: bool | None = None
    node_header: bool | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    format: str | None = None
    """The edge file's format, where its name does not tell."""
    later: bool = False
    """A later part of a graph: it may have no edges, and no label or name column."""
    rules: int = 2
    """1 reads ids, names and columns as version 0.1.0 did, for the models that it saved."""
    runner: Runner | None = None
    """Set by ``embed``: tables are then read in chunks, and the graph is held in shards."""

    def __post_init__(self) -> None:
        for name in ("include", "exclude", "node_filter", "edge_filter"):
            if isinstance(value := getattr(self, name), str):
                setattr(self, name, [value])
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
