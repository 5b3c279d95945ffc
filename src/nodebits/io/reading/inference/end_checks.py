"""Signs that the two columns taken for an edge's ends are something else. Each one asks."""

import itertools
import math
import re

import numpy as np

from nodebits.errors import InputError
from nodebits.io.reading import column_names
from nodebits.io.reading.inference.parts import EdgeList, ids_in_use
from nodebits.io.reading.inference.samples import CLEAR_OVERLAP, Sample
from nodebits.io.reading.parsing.raw_table import RawTable

_FEW_VALUES = 12  # a column with no more may hold types, classes or ratings


def doubt(table: RawTable, reason: str) -> InputError:
    shown = ", ".join(filter(None, table.names[:8])) + (", ..." if len(table.names) > 8 else "")
    naming = "" if table.has_header else " Or name them all, as in --columns source,type,target."
    return InputError(
        f"{table.where}: cannot tell which columns are an edge's ends, as {reason}. Give --source "
        f"and --target, from: {shown}.{naming} For other layouts, give --format matrix or adjlist."
    )


def check_rivals(table: RawTable, chosen: list[Sample], candidates: list[Sample]) -> None:
    """Whether other columns have as good a claim, or the chosen ones only name each other."""
    source, target = chosen
    others = [column for column in candidates if column is not source]
    are_nodes = all(c.is_integer and c.overlap(source) >= CLEAR_OVERLAP for c in others)
    are_nodes = are_nodes and others[-1].numbers != sorted(others[-1].numbers)
    if len(others) > 2 and source.is_unique and len(source.values) > _FEW_VALUES and are_nodes:
        raise doubt(table, "every column holds the same ids, as in lists of neighbours")
    if (
        sum(0 < len(c.values) <= 3 and "0" in c.values for c in candidates) > 4
        and len(target.values) <= 3
    ):
        raise doubt(table, "its columns repeat a few numbers, as those of a matrix do")
    if source.overlap(target):
        return
    pairs = set(zip(source.cells, target.cells, strict=True))
    if 1 < len(pairs) == len(source.values) == len(target.values) <= 0.8 * len(source.cells):
        raise doubt(table, f"{source.name!r} and {target.name!r} always go together")
    texts = [c for c in candidates if not c.is_integer and len(c.values) > _FEW_VALUES]
    for a, b in itertools.combinations(texts, 2):
        if a.overlap(b) >= CLEAR_OVERLAP:
            raise doubt(table, f"{a.name!r} and {b.name!r} share ids, and the first two do not")


def check_first_column(table: RawTable, a: Sample, b: Sample, c: Sample) -> None:
    """Of three columns of integers, whether the first is a clock or numbers the rows."""
    if len(c.values) <= _FEW_VALUES // 2 or b.overlap(c) < CLEAR_OVERLAP:
        return
    repeats = np.mean(np.equal(b.numbers, c.numbers))
    rises = a.numbers == sorted(a.numbers)
    steps = (math.gcd(*(int(n - s.numbers[0]) for n in map(float, s.values))) for s in (a, b))
    is_clock = rises and len(a.values) > 4 and next(steps) >= 10 > next(steps)
    is_apart = len(c.values) > _FEW_VALUES and not a.overlap(b) and not a.overlap(c)
    is_counter = (
        rises
        and a.is_unique
        and not repeats
        and max(a.numbers) > 1.25 * max(*b.numbers, *c.numbers)
    )
    is_key = table.has_header and a.is_unique and column_names.plain(a.name).endswith("id")
    if repeats < 0.1 and (
        is_clock or (rises and is_apart and len(a.values) > 4) or is_counter or is_key
    ):
        raise doubt(table, f"{a.name!r} may number or date the rows")


def check_third_column(table: RawTable, edges: EdgeList, third: Sample) -> None:
    """Whether one end has so few numbers that they are types, and the next column is the end.

    It takes every row to tell, since the first rows of a sorted file have few sources too.
    """
    if edges.ids.dtype == object or not third.is_integer or len(third.values) <= _FEW_VALUES:
        return
    used = (edges.ids[ids_in_use(len(edges.ids), end)] for end in (edges.sources, edges.targets))
    few, many = sorted(used, key=len)
    is_few = 1 < len(few) <= len(many) / 3 and few.max() <= many.max() / 4
    if is_few and 0.8 * many.max() <= max(third.numbers) <= 1.25 * many.max():
        raise doubt(table, f"{third.name!r} may hold ids, and one of the first two types of link")


def check_cells(table: RawTable, source: Sample, target: Sample) -> None:
    """Whether the cells are single ids, and not lists of them or halves of a printed pair."""
    opens, closes = re.compile(r"[(\[][^)\]]*"), re.compile(r"[^(\[]*[)\]],?")
    if source.all_match(opens) and target.all_match(closes):
        raise InputError(f"{table.where} has its edges in brackets. Remove those.")
    for column, other in ((source, target), (target, source)):
        pieces = [re.findall(r"""[^\s;,|'"\[\]][^;,|'"\[\]]*""", value) for value in column.values]
        lists = sum(
            len(found) > 1 and len(other.values.intersection(found)) > 1 for found in pieces
        )
        if lists > max(len(pieces) / 4, 1):
            raise InputError(
                f"{table.where}: column {column.name!r} holds lists of nodes. Give each edge a row "
                "of its own. If they are single ids, name the ends with --source and --target."
            )
