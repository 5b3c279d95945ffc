"""Text whose lines are not rows of cells: adjacency lists, and NetworkX's edge lists."""

from dataclasses import replace

from nodebits.graph.ids import as_ids
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.text_tables import TextTable
from nodebits.io.reading.read_options import ReadOptions

_LONGEST_EDGE_LINE = 4  # source, target, weight and time; a longer line lists neighbours


def edge_lines(text: TextTable, format_name: str, options: ReadOptions) -> RawTable:
    """The table of edges that a text file holds."""
    rows, is_headless = text.layout.rows, text.layout.names is None
    has_braces = all("".join(row[2:3]).startswith("{") for row in rows)
    if text.layout.separator is None and is_headless and has_braces:
        return _AttributeLines(text)
    widths = set(map(len, rows))
    lists_neighbours = text.is_ragged and len(widths) > 2 and max(widths) > _LONGEST_EDGE_LINE
    if (earlier := options.remembered) and earlier.edges.format == "adjlist":
        lists_neighbours |= text.layout.separator in (None, earlier.edges.separator)
    is_stated = options.format is not None or bool(options.columns)
    if format_name == "adjlist" or (lists_neighbours and is_headless and not is_stated):
        return _NeighbourLines(text)
    return text


class _NeighbourLines(RawTable):
    """On each line a node, and then its neighbours."""

    format = "adjlist"

    def __init__(self, text: TextTable) -> None:
        super().__init__(text.database, ["source", "target"], text.spelling)
        self.types, self.layout = ["VARCHAR"] * 2, replace(text.layout, rows=[], unsure=False)
        self.notes = [f"Read {self.where} as an adjacency list: a node, then its neighbours."]
        text.load_lines()
        node = "rtrim(words[1], ':')"
        (lone,) = self.database.arrays(f"SELECT DISTINCT {node} FROM lines WHERE len(words) = 1")
        self.lone_ids = as_ids(lone)
        self.database.run(f"CREATE TABLE data AS SELECT {node} c0, unnest(words[2:]) c1 FROM lines")
        self.database.run("DROP TABLE lines")


class _AttributeLines(RawTable):
    """Lines such as ``a b {'weight': 2}``, which NetworkX writes by default."""

    def __init__(self, text: TextTable) -> None:
        text.names, text.rest_of_line = ["source", "target", "weight"], True
        text.load([0, 1, 2], [0, 1, 2])
        run, pattern = text.database.run, "'weight': ([^,}]+)"
        run("UPDATE data SET c2 = regexp_extract(c2, $pattern, 1)", pattern=pattern)
        is_weighted = bool(run("FROM data WHERE c2 != '' LIMIT 1").fetchall())
        run("UPDATE data SET c2 = '1' WHERE c2 = ''")
        super().__init__(text.database, text.names[: 2 + is_weighted], text.spelling)
        self.types = ["VARCHAR"] * len(self.names)
