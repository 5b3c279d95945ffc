"""Pajek's networks, and Cytoscape's simple interaction format (SIF).

NetworkX's Pajek parser is not used: it merges vertices that share a label, skips lists of
neighbours, and takes edges that follow arcs for arcs.
"""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from nodebits.errors import InputError
from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.contents import Network, network_of_records
from nodebits.io.reading.parsing.layout import is_comment, looks_numeric
from nodebits.io.reading.read_options import ReadOptions

Record = dict[str, object]
_MOST_UNLISTED = 1_000_000
_CAPTION = " label"  # no key of a vertex holds a space before it
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_LINKS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_SHAPES = ("ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman")
_DRAWING = {"s_size", "x_fact", "y_fact", "phi", "r", "q", "ic", "bc", "bw", "lc", "la", "lr"}
_DRAWING |= {"lphi", "fos", "font"}


def read_pajek(file: File, options: ReadOptions) -> Network:
    """The labels are the ids if every vertex has its own. Else they are names, beside numbers."""
    with file.open_text(options.encoding) as text:
        vertices, *sections = _sections(file, text.readlines())
    with _fitting(file, vertices[0][0]):
        count, first_mode = (int(word) for word in [*vertices[0][1][1:], "0"][:2])
    if count > _MOST_UNLISTED + len(vertices) + 2 * sum(map(len, sections)):
        raise InputError(f"{file} declares {count:,} vertices, and its lines name far fewer.")
    records: dict[int, Record] = {vertex: {} for vertex in range(1, count + 1)}
    for number, words in vertices[1:]:
        with _fitting(file, number):
            records[int(words[0])].update(_vertex(words))
    labels = [record.pop(_CAPTION, None) for record in records.values()]
    are_ids = all(labels) and len(set(labels)) == count
    ids: list[Hashable] = list(labels) if are_ids else list(records)
    for record, label in zip(records.values(), labels, strict=True):
        if label and not are_ids:
            record["name"] = label

    has_arcs = any(rows and not title[0].startswith("*edges") for (_, title), *rows in sections)
    edges: list[tuple[Hashable, Hashable, Record]] = []
    for (_, title), *rows in sections:
        for row, (number, words) in enumerate(rows, 1):
            with _fitting(file, number):
                links = _links(title[0], row, words, first_mode, count)
            if has_arcs and title[0].startswith("*edges"):
                links += [(target, source, given) for source, target, given in links]
            edges += [(ids[source - 1], ids[target - 1], given) for source, target, given in links]
    nodes = dict(zip(ids, records.values(), strict=True))
    network = network_of_records(str(file), nodes, edges, options)
    network.symmetric = not has_arcs
    return network


@contextmanager
def _fitting(file: File, number: int) -> Iterator[None]:
    try:
        yield
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{file}: line {number:,} does not fit its section of a Pajek file, or names a vertex "
            "that the file does not have."
        ) from error


def _sections(file: File, lines: list[str]) -> list[list[tuple[int, list[str]]]]:
    """The vertices and then each section of links, as numbered lines of words."""
    sections: list[list[tuple[int, list[str]]]] = []
    for number, line in enumerate(lines, 1):
        words = [quoted or plain for quoted, plain in _WORD.findall(line)]
        if not words or words[0].startswith("%"):
            continue
        if line.lstrip().startswith("*"):
            words[0] = words[0].lower()
            sections.append([])
        if sections:
            sections[-1].append((number, words))
    # A project file goes on with partitions and vectors, each under a *Vertices of its own.
    titles = [section[0][1][0] for section in sections]
    if "*vertices" not in titles or titles.count("*network") > 1:
        raise InputError(f"{file} is not a Pajek file with one network and its *Vertices.")
    links = [section for section, title in zip(sections, titles, strict=True) if title in _LINKS]
    return [sections[titles.index("*vertices")], *links]


def _vertex(words: list[str]) -> Record:
    """A number, a label, a position, a shape, and then pairs of a key and its value."""
    shape = next((place for place, word in enumerate(words[2:], 2) if word in _SHAPES), len(words))
    pairs = zip(words[shape + 1 :: 2], words[shape + 2 :: 2], strict=False)
    record: Record = {key: value for key, value in pairs if key.lower() not in _DRAWING}
    if words[1:]:
        record[_CAPTION] = words[1]
    return record


def _links(
    section: str, row: int, words: list[str], first_mode: int, count: int
) -> list[tuple[int, int, Record]]:
    links: list[tuple[int, int, Record]]
    if section == "*matrix":  # of two modes, the columns are the second
        if len(words) != count - first_mode:
            raise ValueError(section)
        cells = enumerate(map(float, words), first_mode + 1)
        links = [(row, column, {"weight": weight}) for column, weight in cells if weight]
    elif section.endswith("list"):
        links = [(int(words[0]), int(word), {}) for word in words[1:]]
    else:
        words = words[words[0].endswith(":") :]  # the number of a relation
        has_weight = len(words) > 2 and looks_numeric(words[2])
        links = [(int(words[0]), int(words[1]), {"weight": float(words[2])} if has_weight else {})]
    if not all(0 < end <= count for link in links for end in link[:2]):
        raise ValueError(section)
    return links


def read_sif(file: File, options: ReadOptions) -> Network:
    """Each line has a node, and perhaps a type of interaction and the nodes that it reaches."""
    with file.open_text(options.encoding) as text:
        lines = text.readlines()
    separator = "\t" if any("\t" in line for line in lines) else None  # then ids may hold spaces
    nodes: dict[Hashable, Record] = {}
    edges: list[tuple[Hashable, Hashable, Record]] = []
    for number, line in enumerate(lines, 1):
        words = [word.strip() for word in line.split(separator) if word.strip()]
        if is_comment(line):
            continue
        if len(words) == 2:
            raise InputError(
                f"{file}: line {number:,} of this SIF file has no node after its type."
            )
        nodes |= {node: {} for node in (*words[:1], *words[2:])}
        edges += [(words[0], target, {"interaction": words[1]}) for target in words[2:]]
    return network_of_records(str(file), nodes, edges, options)
