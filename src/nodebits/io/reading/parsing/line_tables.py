"""Edges as text that is no plain table: adjacency lists, NetworkX's edge lists and KONECT."""

import re
from dataclasses import replace

from nodebits.errors import InputError
from nodebits.graph.ids import as_ids
from nodebits.io.reading.files import base_name
from nodebits.io.reading.parsing.layout import is_comment, without_remark
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.parsing.text_tables import TextTable
from nodebits.io.reading.read_options import ReadOptions

_KEY = "(?:^\\{{|, )'{}': "
_VALUE = r"""(?:np\.\w+\()?('[^']*'|"[^"]*"|[^,})]+)"""  # NumPy 2 prints np.float64(2.0)
_LONGEST_EDGE_LINE = 4  # source, target, weight and time; a longer line lists neighbours


def edge_lines(text: TextTable, format_name: str, options: ReadOptions) -> RawTable:
    """The table of edges that a text file holds."""
    rows, is_headless = text.layout.rows, text.layout.names is None
    if format_name == "konect":
        return _konect(text)
    is_table = options.old_rules and text.layout.separator is not None
    if not is_table and (separator := _networkx_separator(text)) is not None:
        return _AttributeLines(text, separator, options)
    if text.layout.separator is None and is_headless:
        rows = text.layout.rows = list(map(without_remark, rows))
        text.number_columns()
    widths = set(map(len, rows))
    lists_neighbours = text.is_ragged and len(widths) > 2 and max(widths) > _LONGEST_EDGE_LINE
    lists_neighbours &= options.old_rules or not _is_prose(rows)
    has_colons = text.layout.separator is None and all(row[0][-1] == ":" for row in rows if row)
    lists_neighbours |= has_colons and not options.old_rules
    if (earlier := options.remembered) and earlier.edges.format == "adjlist":
        lists_neighbours |= text.layout.separator in (None, earlier.edges.separator)
    is_stated = options.format is not None or bool(options.columns)
    if format_name == "adjlist" or (lists_neighbours and is_headless and not is_stated):
        return _NeighbourLines(text)
    says_weighted = re.search(r"(?<!un)weighted|\.ncol$", base_name(text.where))
    if says_weighted and is_headless and len(text.names) == 3 and not options.old_rules:
        text.names[2] = "weight"
    return text


def _is_prose(rows: list[list[str]]) -> bool:
    """Lists of neighbours start with different nodes, and have none of a sentence's marks."""
    words = [word for row in rows for word in row]
    marked = sum(bool(re.search(r"""[;={}"`]|\w[.,!?]$""", word)) for word in words)
    return marked > 0.02 * len(words) or len({row[0] for row in rows if row}) < 0.9 * len(rows)


def _konect(text: TextTable) -> RawTable:
    """The first line says whether there are two kinds of node, and what a third column means."""
    direction, meaning = [*text.copy.first_lines[0].lstrip("% ").split(), "", ""][:2]
    if meaning == "dynamic":
        raise InputError(
            f"{text.where} is a dynamic KONECT network, whose rows add and remove edges. "
            "For every edge that ever existed, give --format table."
        )
    third = "weight" if meaning in ("positive", "posweighted", "multiposweighted") else "value"
    text.rename(["source", "target", third, "time", *text.names[4:]][: len(text.names)])
    text.kinds = ("source", "target") if direction == "bip" else None
    text.symmetric = direction == "sym"
    return text


def _networkx_separator(text: TextTable) -> str | None:
    """What parts the ends, if the lines have tuples as ends or a dictionary after them."""
    lines = [line for line in text.copy.first_lines if line.strip() and not is_comment(line)]
    if not any("{" in line or line.startswith("(") for line in lines[:1]):
        return None
    for separator in (" ", "\t", ",", ";", "|"):
        found = [re.fullmatch(_line_pattern(separator), line.rstrip()) for line in lines]
        if found and all(match and (match[3] or match[1][0] == "(") for match in found):
            return separator
    if all(re.search(r"\s\{('.*)?\}$", line.rstrip()) for line in lines):
        raise InputError(
            f"{text.where} is a NetworkX edge list whose ids hold its separator, so their ends "
            'cannot be told. Write it with delimiter="\\t".'
        )
    return None


def _line_pattern(separator: str) -> str:
    """Groups for the two ends and the attributes, in a form that DuckDB and Python both read."""
    end, gap = rf"(\([^()]*\)|[^{separator}]+)", f"[{separator}]+"
    return rf"\s*{end}{gap}{end}(?:{gap}(\{{(?:'.*)?\}})|{gap}[-+.\de]+)?\s*"


class _NeighbourLines(RawTable):
    """On each line a node, and then its neighbours."""

    format = "adjlist"

    def __init__(self, text: TextTable) -> None:
        super().__init__(text.database, ["source", "target"], text.spelling)
        self.types, self.layout = ["VARCHAR"] * 2, replace(text.layout, rows=[], unsure=False)
        self.notes = [f"Read {self.where} as an adjacency list: a node, then its neighbours."]
        text.copy.load_lines()
        node = "rtrim(words[1], ':')"
        (lone,) = self.database.arrays(f"SELECT DISTINCT {node} FROM lines WHERE len(words) = 1")
        self.lone_ids = as_ids(lone)
        self.database.run(f"CREATE TABLE data AS SELECT {node} c0, unnest(words[2:]) c1 FROM lines")
        self.database.run("DROP TABLE lines")


class _AttributeLines(RawTable):
    """Lines such as ``a b {'weight': 2}``, which NetworkX writes by default.

    Its own parser evaluates each line as Python, which takes many times as long.
    """

    def __init__(self, text: TextTable, separator: str, options: ReadOptions) -> None:
        text.copy.load_raw_lines()
        run, pattern = text.database.run, f"^{_line_pattern(separator)}$"
        run(
            """CREATE TABLE parts AS SELECT line, unnest(regexp_extract(line, $pattern,
            ['a', 'b', 'attributes'])) FROM raw WHERE trim(line) != ''""",
            pattern=pattern,
        )
        if odd := run("SELECT line FROM parts WHERE a = '' LIMIT 1").fetchone():
            raise InputError(
                f"{text.where}: line {text.copy.line_number(odd[0].split()):,}, {odd[0][:80]!r}, "
                "is not two ids and their attributes, as the lines before it are."
            )
        query = (
            "SELECT DISTINCT unnest(regexp_extract_all(attributes, $key, 1)) FROM parts ORDER BY 1"
        )
        keys = [key for (key,) in run(query, key=_KEY.format("([^']+)")).fetchall()]
        super().__init__(text.database, ["source", "target", *keys], text.spelling)
        self.types, self.spelling.decimal = ["VARCHAR"] * len(self.names), "."
        cells, patterns = ["a AS c0", "b AS c1"], {}
        for place, key in enumerate(keys, 2):
            patterns[f"key{place}"] = _KEY.format(re.escape(key)) + _VALUE
            value = f"nullif(trim(regexp_extract(attributes, $key{place}, 1), $quotes), '')"
            is_weight = key.lower() == (options.weight or "weight").lower()
            cells.append(f"coalesce({value}, {1 if is_weight else 'NULL'}::VARCHAR) AS c{place}")
            patterns["quotes"] = "'\""
        run(f"CREATE TABLE data AS SELECT {', '.join(cells)} FROM parts", **patterns)
        run("DROP TABLE raw; DROP TABLE parts")
