"""What reading a graph found out about its files, kept as hints for reading later ones.

It holds names of columns and ways of spelling, and never a cell. A hint applies only where it
fits the later file, and any option that the user gives comes first.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from nodebits.graph.table import column_key

Form = Literal["text", "tokens", "vectors", ".", ",", "day first", "month first"]
"""How a column is read: by its type, its decimal mark or the order of its dates."""


@dataclass
class TableMemory:
    names: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    """The columns of an edge's ends, or that of a node's id."""
    forms: dict[str, Form] = field(default_factory=dict)
    format: str = "table"
    separator: str | None = None
    decimal: str | None = None
    has_header: bool = True
    rest_of_line: bool = False
    kind: str | None = None
    name_column: str | None = None
    name_is_feature: bool = False

    def shared_names(self, names: list[str]) -> int:
        return len(set(map(column_key, names)) & set(map(column_key, self.names)) - {""})

    def forms_of(self, names: list[str]) -> dict[str, Form]:
        """The forms of a later table's columns, whose names may differ in letter case."""
        exact, loose = set(self.names), {column_key(name): name for name in self.names}
        earlier = {n: n if n in exact else loose.get(column_key(n), "") for n in names}
        return {name: self.forms[old] for name, old in earlier.items() if old in self.forms}

    def is_header(self, cells: list[str]) -> bool:
        """Whether a row repeats this table's column names."""
        return self.has_header and self.shared_names(cells) >= min(len(cells), 2)


@dataclass
class Remembered:
    edges: TableMemory
    nodes: list[TableMemory]
    decimal_ids: bool = False
    """Whether ids such as 2.0 were text, which must then not become 2."""

    @classmethod
    def of_json(cls, saved: dict[str, Any]) -> "Remembered":
        tables = [TableMemory(**table) for table in saved["nodes"]]
        return cls(TableMemory(**saved["edges"]), tables, saved["decimal_ids"])

    def node_table(self, names: list[str], kind: str | None) -> TableMemory:
        """The earlier tables that one with these columns continues, as one."""
        tables = [table for table in self.nodes if kind is None or table.kind == kind]
        counts = [table.shared_names(names) for table in tables]
        if not any(counts):
            return TableMemory(kind=kind)
        closest = [
            table for table, count in zip(tables, counts, strict=True) if count == max(counts)
        ]
        merged = TableMemory(**vars(closest[0]))
        if len({table.kind for table in closest}) > 1:
            merged.kind = None
        same_kind = [table for table in tables if table.kind == closest[0].kind]
        merged.names = [name for table in same_kind for name in table.names]
        merged.forms = {name: form for table in same_kind for name, form in table.forms.items()}
        for table in same_kind:
            if table.name_column is not None:
                merged.name_column, merged.name_is_feature = (
                    table.name_column,
                    table.name_is_feature,
                )
        return merged
