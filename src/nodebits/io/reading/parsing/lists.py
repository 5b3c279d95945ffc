"""Types a column of lists: vectors of one length, or each row's tokens."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodebits.errors import InputError
from nodebits.graph.ids import IdIndex, as_ids, is_blank, sorted_ids
from nodebits.graph.table import Column, Tokens
from nodebits.io.reading.remembered import Form


def type_lists(lists: Sequence[Any], name: str, where: str, form: Form | None) -> Column:
    """Vectors if the lists are numbers of one length, and else each row's tokens.

    ``form`` says which, if an earlier file or the header does.
    """
    try:
        filled = [row for row, items in enumerate(lists) if items is not None and len(items)]
        lengths = np.array([len(lists[row]) for row in filled], np.int64)
        if (
            filled
            and form != "tokens"
            and lengths.min() == lengths.max()
            and not isinstance(lists[filled[0]], dict | set | str)
        ):
            matrix = np.array([lists[row] for row in filled])
            are_numbers = matrix.ndim == 2 and matrix.dtype.kind in "biuf"
            if are_numbers and (form == "vectors" or _are_vectors(matrix)):
                vectors = np.full((len(lists), matrix.shape[1]), np.nan, np.float32)
                with np.errstate(over="ignore"):  # an infinite value is refused later
                    vectors[filled] = matrix
                return vectors
        rows = [[lists[row]] if isinstance(lists[row], str) else lists[row] for row in filled]
        tokens = [token for items in rows for token in items]
        kinds = set(map(type, tokens))
        if any(issubclass(kind, list | dict | np.ndarray) for kind in kinds):
            raise ValueError("its lists are nested")
        if any(map(is_blank, tokens if kinds - {int} else ())):
            raise ValueError("a list holds an empty value")
        if any(issubclass(kind, float | np.floating) for kind in kinds) and np.any(
            np.mod(tokens, 1)
        ):
            raise ValueError(f"its vectors have from {lengths.min()} to {lengths.max()} numbers")
        values = [
            v
            for items in rows
            for v in (items.values() if isinstance(items, dict) else [1] * len(items))
        ]
        ids = as_ids(
            np.array(tokens) if kinds == {int} and max(map(abs, tokens)) < 2**63 else tokens
        )
        owners = np.repeat(np.array(filled, np.int64), list(map(len, rows)))
        return count_tokens(owners, ids, np.array(values, np.float32), len(lists))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{where}: cannot use the lists in {name!r}: {str(error).rstrip('.')}."
        ) from error


def _are_vectors(matrix: np.ndarray) -> bool:
    """Whole numbers that are distinct in every row are more likely lists of feature ids."""
    ordered = np.sort(matrix, axis=1)
    repeats = np.mean((ordered[:, 1:] == ordered[:, :-1]).any(axis=1)) > 0.9
    return bool(matrix.dtype.kind in "bf" or matrix.min() < 0 or repeats)


def count_tokens(rows: np.ndarray, tokens: np.ndarray, values: np.ndarray, count: int) -> Tokens:
    if not np.isfinite(values).all():
        raise InputError(
            f"The value of feature {tokens[~np.isfinite(values)][0]} is not a finite number"
        )
    vocabulary = sorted_ids(tokens)
    places = (rows.astype(np.int32), IdIndex(vocabulary).find(tokens).astype(np.int32))
    counts = sp.csr_array((values.astype(np.float32), places), (count, len(vocabulary)))
    counts.eliminate_zeros()
    return Tokens(counts, vocabulary)


def deciding_lists(lists: Sequence[Sized | None]) -> list[Sized]:
    """The shortest and the longest filled list, which tell vectors from tokens."""
    filled = [items for items in lists if items is not None and len(items)]
    return [pick(filled, key=len) for pick in (min, max)] if filled else []
