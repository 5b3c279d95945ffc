"""The part of the neighbors command that takes several nodes as examples."""

import itertools
from collections.abc import Callable
from pathlib import Path

from nodebits.cli.output import check_output, note, working
from nodebits.cli.query import Query
from nodebits.errors import InputError

_ID_TITLES = ("id", "ids", "node", "node_id")
_TITLE_LINES = 10
_SEPARATORS = ",;\t"


def read_ids(path: Path, is_node: Callable[[str], bool]) -> list[str]:
    """An id or a name on each line, under any title, or else the id column of a table."""
    import csv

    from nodebits.graph.table import column_key

    try:
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip(" ,;\t")]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as that, with an id a line.") from None
    if not lines:
        raise InputError(f"{path} holds no ids.")
    for number, separator in itertools.product(range(len(lines[:_TITLE_LINES])), _SEPARATORS):
        titles = list(map(column_key, next(csv.reader([lines[number]], delimiter=separator))))
        if (title := next((t for t in titles if t in _ID_TITLES), None)) and len(titles) > 1:
            place, rows = titles.index(title), csv.reader(lines[number + 1 :], delimiter=separator)
            return [cell for row in rows if len(row) > place and (cell := row[place].strip())]
    ids = [line.strip().strip('"') for line in lines]
    if len(ids) == 1 or is_node(ids[0]):
        return ids
    if any(mark in ids[1] for mark in _SEPARATORS) and not is_node(ids[1]):
        raise InputError(f"{path} has several columns, and none is named id.")
    note(f"Took {ids[0]!r}, the first line of {path}, as a title.")
    return ids[1:]


def answer_like(query: Query, others: list[str], ids_file: Path | None) -> None:
    from nodebits.models.predictor.like import like

    check_output(query.output, *([] if ids_file is None else [ids_file]))
    saved, allowed = query.open(needs_node=False)
    searcher = saved.searcher()

    def is_node(text: str) -> bool:
        try:
            searcher.rows(text)
        except InputError:
            return False
        return True

    ids = [] if query.node is None else [query.node, *others]
    ids += [] if ids_file is None else read_ids(ids_file, is_node)
    with working():
        hits = like(searcher, ids, query.k, allowed)
    note(f"Most like these {len(set(ids)):,} examples:")
    query.show_group(searcher, hits, ids)
