"""Short names for the types that the whole package passes around. Importing them loads no SciPy.

``Rows``, the protocol that all rows meet, is in ``rows``. ``Adjacency`` is in ``graph.adjacency``.
"""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias, TypeVar, Union

import numpy as np
from numpy.typing import ArrayLike

from nodebits.runtime.row_stores import Sharded

if TYPE_CHECKING:
    import scipy.sparse as sp

Array: TypeAlias = np.ndarray | Sharded
"""A dense array whose rows may be in shards."""

ArrayT = TypeVar("ArrayT", bound=Array)
"""For a step whose result is in shards exactly when its input is."""

Matrix: TypeAlias = Union[np.ndarray, "sp.csr_array"]
"""A dense or CSR matrix in memory."""

MatrixLike: TypeAlias = Union[ArrayLike, "sp.sparray", "sp.spmatrix"]
"""A matrix as users give it: anything that NumPy or SciPy can read."""

NodeId: TypeAlias = int | str | np.integer
Ids: TypeAlias = NodeId | Iterable[NodeId] | np.ndarray
"""One id or several, as users give them."""

FilePath: TypeAlias = str | os.PathLike[str]
