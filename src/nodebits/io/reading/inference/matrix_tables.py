"""Recognises a table that is a matrix, and reads its entries as edges."""

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.graph.ids import IdIndex, as_ids, node_ids
from nodebits.graph.table import Tokens, is_number
from nodebits.io.reading import column_names
from nodebits.io.reading.parsing.contents import Network
from nodebits.io.reading.parsing.layout import looks_numeric
from nodebits.io.reading.parsing.loaded_table import load_table
from nodebits.io.reading.parsing.matrices import network_of_matrix
from nodebits.io.reading.parsing.raw_table import RawTable
from nodebits.io.reading.read_options import ReadOptions

_LONGEST_EDGE_ROW = 4  # a narrower table must show more, to be taken for a matrix
_MANY_ZEROS = 0.2
_SPELLED = {"": "0", "nan": "0", "na": "0", "false": "0", "true": "1"}


def matrix_of_table(table: RawTable, options: ReadOptions) -> Network | None:
    """None if the table is a list of edges."""
    is_stated = options.format == "matrix"
    says_ends = options.source or options.target or options.columns or options.format
    if not is_stated and (says_ends or options.old_rules or table.format != "table"):
        return None
    labels = _row_labels(table)
    if is_stated or _is_matrix(table, labels):
        return _read(table, labels is not None, options)
    return None


def _numbers(rows: list[list[str]]) -> np.ndarray | None:
    """The cells, if all are numbers or empty."""
    numbers = []
    for row in rows:
        cells = [_SPELLED.get(cell.lower(), cell) for cell in row]
        if not all(map(looks_numeric, cells)):
            return None
        try:
            numbers.append([float(cell.replace(",", ".")) for cell in cells])
        except ValueError:
            return None
    return np.array(numbers)


def _row_labels(table: RawTable) -> list[str] | None:
    """The first column's cells, if it labels the rows."""
    cells = [row[0] for row in table.head]
    if len(set(cells)) < len(cells):
        return None
    is_index = table.index_columns or not table.names[0]
    is_named = table.has_header and not looks_numeric(table.names[0]) and len(cells) > 2
    names_columns = is_named and {*cells} <= {*table.names[1:]}
    return cells if is_index or names_columns or _numbers([cells]) is None else None


def _is_matrix(table: RawTable, labels: list[str] | None) -> bool:
    first = int(labels is not None)
    names = table.names[first:]
    if len(names) < 3 - first or len(table.head) < 2 or table.index_columns > 1 or table.is_ragged:
        return False
    has_usual_ends = table.has_header and column_names.usual_ends(table.names) is not None
    if has_usual_ends and not (labels and {*labels} <= {*names}):
        return False
    if labels is not None and len(labels) > 3 and _numbers([labels]) is None:
        columns = set(map(str.casefold, names))
        if sum(label.casefold() in columns for label in labels) >= 0.8 * len(labels):
            return True  # and a cell that is no number is then an error
    if (body := _numbers([row[first:] for row in table.head])) is None:
        return False
    are_row_numbers = labels == list(map(str, range(len(body))))
    if labels is not None and not are_row_numbers:
        if {*labels} == {*names} or ({*labels} <= {*names} and len(names) > _LONGEST_EDGE_ROW):
            return True
        if _numbers([labels]) is None:
            is_square = not table.has_header and _is_adjacency(body)
            return is_square or not table.names[0] or _is_sparse(body, 1)
    if labels is None and _has_numbered_header(table, body):
        body = body[1:]
    is_labelled_alike = labels == names and len(names) > _LONGEST_EDGE_ROW
    return is_labelled_alike or _is_adjacency(body) or _is_sparse(body, 2)


def _has_numbered_header(table: RawTable, body: np.ndarray) -> bool:
    """A first row of distinct whole numbers above a square matrix, or of 0, 1, 2 and so on."""
    first = body[0]
    if table.has_header or len(set(first)) < len(first) or np.any(first % 1):
        return False
    is_count = len(first) > 3 and np.array_equal(first, np.arange(len(first)))
    return is_count or (len(body) == len(first) + 1 and _is_adjacency(body[1:]))


def _is_adjacency(body: np.ndarray) -> bool:
    """Whether these rows start a square matrix with no self-loops, or a symmetric one."""
    rows, width = body.shape
    if width < 3 or not (rows == width or 20 <= rows < width):
        return False
    corner = body[:, :rows]
    if not corner.diagonal().any() or np.isin(body, (0, 1)).all():
        return True
    return width > _LONGEST_EDGE_ROW and (width > 7 or np.array_equal(corner, corner.T))


def _is_sparse(body: np.ndarray, ends: int) -> bool:
    """Whether the columns that would be ends are mostly like the rest: small, and often 0."""
    if body.shape[1] < 3 or len(body) < 3 or body.min() < 0:
        return False
    front, rest = body[:, :ends], body[:, ends:]
    if np.isin(body, (0, 1)).all():
        return len(body) > 3 or body.shape[1] > 3
    is_often_zero = (front == 0).any(axis=0).all() and min(
        np.mean(p == 0) for p in (front, rest)
    ) >= _MANY_ZEROS
    is_alike = not front.any() or front.max() <= rest.max() <= 10 * front.max()
    return bool(body.shape[1] + 2 - ends > _LONGEST_EDGE_ROW and is_often_zero and is_alike)


def _read(table: RawTable, has_labels: bool, options: ReadOptions) -> Network:
    first = int(has_labels)
    head = _numbers([row[first:] for row in table.head])
    skips_row = (
        not has_labels and head is not None and len(head) > 1 and _has_numbered_header(table, head)
    )
    names = table.head[0] if skips_row else table.names[first:] if table.has_header else None
    places = list(range(first, len(table.names)))
    places = [place for place in places if table.names[place]]  # a line may end in a separator
    loaded = load_table(table, [*range(first), *places], [*range(first)], None)
    entries = []
    for place, column in zip(places, loaded.columns(places), strict=True):
        if isinstance(column, Tokens) or not is_number(column):
            raise InputError(f"{table.where}: column {place + 1} of the matrix is not all numbers.")
        entries.append(sp.csr_array(np.where(column == column, column, 0)[None, int(skips_row) :]))
    if not entries:
        raise InputError(f"{table.where} has no column of numbers, so it is no matrix.")
    matrix = sp.vstack(entries, format="csr").T
    height, width = matrix.shape
    rows = node_ids(loaded.ids(0), height) if has_labels else None
    columns = None if names is None else node_ids(as_ids(list(filter(None, names))), width)
    if rows is None or columns is None:
        known = next((ids for ids in (rows, columns) if ids is not None), np.arange(height))
        rows = known if height == width else np.arange(height) if rows is None else rows
        columns = known if height == width else np.arange(width) if columns is None else columns
    if rows.dtype == columns.dtype == object:
        matrix, rows, columns = _without_totals(matrix, rows, columns)
        if [row.casefold() for row in rows] == [column.casefold() for column in columns]:
            columns = rows
        height, width = matrix.shape
    shared = np.count_nonzero(IdIndex(rows).find(columns) >= 0)
    # A name means one node wherever it stands. Numbers do so only if both sides have the same.
    is_one_kind = shared == height == width or (shared and object in (rows.dtype, columns.dtype))
    network = network_of_matrix(table.where, matrix, rows, columns, not is_one_kind)
    network.notes.append(
        f"Read {table.where} as a matrix of {height:,} rows and {width:,} columns."
        + " If it lists edges, give --format table." * (options.format is None)
    )
    return network


def _without_totals(
    matrix: sp.csc_array, rows: np.ndarray, columns: np.ndarray
) -> tuple[sp.csc_array, np.ndarray, np.ndarray]:
    """Less a last row or column that is called a total, and is the sum of the others."""
    for _ in ("rows", "columns"):
        is_named = len(rows) > 1 and rows[-1].casefold() in (*column_names.TOTALS, "all")
        if is_named and np.allclose(matrix[:-1].sum(axis=0), matrix[[-1]].sum(axis=0)):
            matrix, rows = matrix[:-1], rows[:-1]
        matrix, rows, columns = matrix.T, columns, rows
    return matrix, rows, columns
