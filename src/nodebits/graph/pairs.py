"""Pairs of rows as single integers, which can be sorted and searched."""

import numpy as np


def pair_keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One int64 for each pair, which sorts as the entries of a CSR matrix do."""
    return rows.astype(np.int64) << 32 | columns


def rows_of_keys(keys: np.ndarray) -> np.ndarray:
    """The pairs again, as (pairs, 2)."""
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def is_among(keys: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    if not len(ascending):
        return np.zeros(len(keys), bool)
    return ascending[np.searchsorted(ascending, keys).clip(max=len(ascending) - 1)] == keys
