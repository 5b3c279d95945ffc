"""The edge columns that no option names: numbers to summarise, and the edges' relations."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import as_text, distinct_values, is_blank
from nodebits.graph.table import Column, Table, Tokens, column_key, find_column, is_number
from nodebits.io.reading.column_names import named_column, plain
from nodebits.io.reading.inference.parts import EdgeList
from nodebits.io.reading.parsing.contents import Values
from nodebits.io.reading.parsing.loaded_table import LoadedTable
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.values import Spelling, type_values
from nodebits.io.reading.read_options import ReadOptions

MOST_SUMMARISED = 16
MOST_RELATIONS = 1000
NO_RELATION = "(blank)"
ISO_TIME = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?"
_HEAD_ROWS = 200
_RELATION_NAMES = (
    *("relation", "relationship", "rel", "predicate", "interaction", "type", "label"),
    *("relation_type", "relationship_type", "rel_type", "reltype", "edge_type", "edge_label"),
    *("link_type", "event_type", "interaction_type"),
)
_NO_QUANTITY = re.compile(r"(^|_)(id|key|index|idx|type|label|class|code)$|^unnamed|^weights?$")
_NUMBER_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|BOOLEAN|DECIMAL\(.*\)")
_TIME_TYPE = re.compile(r"DATE|TIMESTAMP[\w ]*")


def may_be_quantity(name: str) -> bool:
    """False of a name such as userId, whose mean would say nothing."""
    words = column_key(re.sub("(?<=[a-z])(?=[A-Z])", "_", name.lstrip("~:").partition(":")[0]))
    return bool(words) and not _NO_QUANTITY.search(words)


def usual_relation(names: list[str]) -> str | None:
    by_plain = {plain(name): name for name in reversed(names)}
    return next((by_plain[usual] for usual in _RELATION_NAMES if usual in by_plain), None)


def names_relations(column: str, values: int, rows: int) -> bool:
    """Whether a column with a usual name is taken unasked. A label may be each edge's own."""
    is_label = plain(column) == "label" and column[0] not in "~:"
    return 1 < values <= min(MOST_RELATIONS, rows // (10 if is_label else 1))


@dataclass
class FurtherColumns:
    summarised: list[str]
    relation: str | None
    is_relation_asked: bool
    chosen_columns: list[str]

    @classmethod
    def choose(cls, unused: list[str], options: ReadOptions, where: str) -> "FurtherColumns":
        """By their names. ``unused`` leaves out the ends, the weights and the times of a split."""
        if options.old_rules:
            return cls([], None, False, [])
        find = named_column if options.later else partial(find_column, where=where)
        relation = usual_relation(unused)
        if (asked := options.relation_column) is not None:
            relation = None if asked.lower() == "none" else find(asked, unused)
        if options.summarise is not None:
            wanted = [find(name, unused) for name in options.summarise if name.lower() != "none"]
        elif options.include:
            wanted = [named_column(name, unused) for name in options.include]
        else:
            excluded = {relation, *(named_column(name, unused) for name in options.exclude)}
            wanted = [name for name in unused if may_be_quantity(name) and name not in excluded]
        summarised = list(dict.fromkeys(filter(None, wanted)))
        chosen = (named_column(name, unused) for name in (*options.include, *options.exclude))
        return cls(summarised, relation, asked is not None, list(filter(None, chosen)))

    @classmethod
    def of_table(cls, table: RawTable, taken: list[int], options: ReadOptions) -> "FurtherColumns":
        """The first rows rule out columns of text, so that those are never loaded."""
        unused = [name for place, name in enumerate(table.names) if name and place not in taken]
        chosen = cls.choose(unused, options, table.where)
        numbers = (name for name in chosen.summarised if starts_with_numbers(table, name))
        chosen.summarised = [name for name, _ in zip(numbers, range(MOST_SUMMARISED), strict=False)]
        return chosen

    @property
    def names(self) -> list[str]:
        return [*self.summarised, *filter(None, [self.relation])]

    def used_in(self, edges: EdgeList) -> list[str]:
        return [name for name in self.names if name in (*edges.values, edges.relation_column)]

    def load(self, loaded: LoadedTable, edges: EdgeList) -> None:
        """Give the edges their ``values`` and ``relations``."""
        edges.chosen_columns = self.chosen_columns
        for name in self.summarised:
            try:
                column = load_numbers(loaded, loaded.raw.names.index(name))
            except InputError as error:
                edges.notes.append(f"Not summarised: {error}")
                continue
            if not isinstance(column, Tokens) and is_number(column):
                edges.values[name] = column
        if self.relation is not None:
            cell = f"coalesce(nullif(trim(c{loaded.raw.names.index(self.relation)}::VARCHAR), ''), "
            cell += f"'{NO_RELATION}')"
            names = sorted(set().union(*loaded.chunks.survey(partial(_distinct, cell))))
            if self._names_relations(names, edges):
                edges.relations = loaded.chunks.select(partial(_places, cell, names))["places"]

    def take(self, columns: dict[str, Values], spelling: Spelling, edges: EdgeList) -> None:
        """As ``load``, from the attributes of a graph file or object."""
        edges.chosen_columns = self.chosen_columns
        for name in self.summarised:
            column = columns[name]
            try:
                column = type_values(column, name, spelling) if isinstance(column, list) else column
            except InputError as error:
                edges.notes.append(f"Not summarised: {error}")
                continue
            has_room = len(edges.values) < MOST_SUMMARISED
            if has_room and isinstance(column, np.ndarray) and is_number(column):
                edges.values[name] = column
        if self.relation is not None:
            cells = [NO_RELATION if is_blank(v) else as_text(v) for v in columns[self.relation]]
            found, places = distinct_values(np.array(cells, object))
            if self._names_relations(sorted(found), edges):
                edges.relations = np.argsort(np.argsort(found))[places].astype(np.int16)

    def _names_relations(self, names: list[str], edges: EdgeList) -> bool:
        if len(names) > MOST_RELATIONS and self.is_relation_asked:
            raise InputError(
                f"{edges.where}: column {self.relation!r} names over {MOST_RELATIONS:,} relations, "
                "which is the limit. Give --relation-column none."
            )
        is_found = names_relations(self.relation or "", len(names), len(edges.sources))
        if not self.is_relation_asked and not is_found:
            return False
        edges.relation_column, edges.relation_names = self.relation, names
        return True


def starts_with_numbers(table: RawTable, name: str) -> bool:
    place = table.names.index(name)
    if table.layout is not None:
        head = [row[place] for row in table.layout.rows[:_HEAD_ROWS] if place < len(row)]
    elif table.types[place] == "VARCHAR":
        query = f"SELECT c{place} FROM data LIMIT {_HEAD_ROWS}"
        head = [cell for (cell,) in table.database.run(query).fetchall()]
    else:
        return any(kind.fullmatch(table.types[place]) for kind in (_NUMBER_TYPE, _TIME_TYPE))
    return are_numbers(head, name, table.spelling)


def are_numbers(head: list[str], name: str, spelling: Spelling) -> bool:
    """Whether a column that starts with these cells may hold numbers or times."""
    try:
        return is_number(type_values(head, name, replace(spelling, forms=dict(spelling.forms))))
    except InputError:
        return True  # later rows may settle it, and otherwise the user is told why


def load_numbers(loaded: LoadedTable, place: int) -> Column:
    """A typed column. DuckDB reads ISO times, of which nearly every row has its own."""
    if loaded.raw.types[place] == "VARCHAR" and all(
        loaded.chunks.survey(partial(_holds_iso_times, place))
    ):
        return loaded.chunks.select(partial(_iso_times, place))["seconds"]
    return loaded.columns([place])[0]


def _holds_iso_times(place: int, table: RawTable) -> bool:
    fits = (
        f"regexp_full_match(c{place}, '{ISO_TIME}') AND TRY_CAST(c{place} AS TIMESTAMP) IS NOT NULL"
    )
    query = f"SELECT 1 FROM data WHERE c{place} IS NOT NULL AND NOT ({fits}) LIMIT 1"
    return not table.database.run(query).fetchall()


def _iso_times(place: int, table: RawTable) -> Table:
    query = f"SELECT coalesce(epoch(c{place}::TIMESTAMP), 'nan'::DOUBLE) FROM data"
    return Table({"seconds": table.database.arrays(query)[0]})


def _distinct(cell: str, table: RawTable) -> list[str]:
    query = f"SELECT DISTINCT {cell} FROM data LIMIT {MOST_RELATIONS + 1}"
    return [name for (name,) in table.database.run(query).fetchall()]


def _places(cell: str, names: list[str], table: RawTable) -> Table:
    query = f"SELECT (list_position($names, {cell}) - 1)::SMALLINT AS places FROM data"
    return Table(
        {"places": np.asarray(table.database.run(query, names=names).fetchnumpy()["places"])}
    )
