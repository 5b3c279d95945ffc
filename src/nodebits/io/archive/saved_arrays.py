"""Arrays that are still in a model file, so that a job pays only for the rows that it reads.

Rows that are taken singly are not checked, as a checksum covers a whole array.
"""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from nodebits.graph.ids import IdIndex, as_texts, object_array

if TYPE_CHECKING:
    import scipy.sparse as sp

_QUICKLY_PARSED_BYTES = 2**20
_FILTER_SLOTS = 2**22


class OpenFile(Protocol):
    def array(self, name: str, checked: bool = True) -> np.ndarray: ...

    def reading(self) -> AbstractContextManager[None]:
        """Reports what goes wrong inside it as damage to the file."""


class SavedArray:
    def __init__(self, file: OpenFile, name: str) -> None:
        self.file, self.name = file, name

    @cached_property
    def loaded(self) -> np.ndarray:
        return self.file.array(self.name)

    @cached_property
    def _unchecked(self) -> np.ndarray:
        return self.file.array(self.name, checked=False)

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex(self.loaded)

    def __len__(self) -> int:
        return len(self._unchecked)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        return self._unchecked[rows]

    def find(self, ids: np.ndarray) -> np.ndarray:
        """The row of each id in this array of ids, or -1."""
        return self._index.find(ids)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """A copy or a pickle is an ordinary array, free of the file."""
        return np.array, (self.loaded,)


def loaded(array: np.ndarray | SavedArray) -> np.ndarray:
    return array.loaded if isinstance(array, SavedArray) else array


class SavedStrings(SavedArray):
    """A JSON list. After its first line, each holds one item and then a comma or the bracket."""

    @cached_property
    def loaded(self) -> np.ndarray:
        with self.file.reading():
            return object_array(json.loads(self.file.array(self.name).tobytes()))

    @property
    def _is_read_by_line(self) -> bool:
        text = self._unchecked  # format 1 has no line feeds
        is_long = len(text) > _QUICKLY_PARSED_BYTES
        return is_long and text[1] == ord("\n") and "loaded" not in vars(self)

    @cached_property
    def _line_ends(self) -> np.ndarray:
        from nodebits.kernels.lookup import line_ends

        return line_ends(self._unchecked)

    def __len__(self) -> int:
        return len(self._line_ends) - 1 if self._is_read_by_line else len(self.loaded)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        if isinstance(rows, slice) or not self._is_read_by_line:
            return self.loaded[rows]
        starts, stops = self._line_ends[rows] + 1, self._line_ends[rows + 1] - 1
        text = self._unchecked.data
        items = b",".join(text[a:b] for a, b in zip(starts.tolist(), stops.tolist(), strict=True))
        with self.file.reading():
            return object_array(json.loads(b"[" + items + b"]"))

    def find(self, ids: np.ndarray) -> np.ndarray:
        """Only the lines whose hash is that of a wanted id are parsed."""
        if not self._is_read_by_line:
            return super().find(ids)
        from nodebits.kernels.lookup import line_ends, line_slots

        listed = "".join(f"\n{json.dumps(text)}," for text in as_texts(ids).tolist())
        wanted = np.frombuffer(f"{listed}\n".encode(), np.uint8)
        is_wanted = np.zeros(_FILTER_SLOTS, bool)
        is_wanted[line_slots(wanted, line_ends(wanted), _FILTER_SLOTS)] = True
        slots = line_slots(self.file.array(self.name), self._line_ends, _FILTER_SLOTS)
        candidates = np.flatnonzero(is_wanted[slots])
        return np.append(candidates, -1)[IdIndex(self[candidates]).find(ids)]


class SavedMatrix:
    """A CSR matrix. ``data`` is None where it is all ones."""

    def __init__(
        self,
        data: SavedArray | None,
        indices: SavedArray,
        indptr: SavedArray,
        shape: tuple[int, ...],
        trusted: bool,
    ) -> None:
        self.data, self.indices, self.shape, self._trusted = data, indices, shape, trusted
        self._offsets = indptr

    @property
    def indptr(self) -> np.ndarray:
        return self._offsets.loaded

    @cached_property
    def loaded(self) -> "sp.csr_array":
        import scipy.sparse as sp

        data = np.ones(len(self.indices), np.float32) if self.data is None else self.data.loaded
        with self.indices.file.reading():
            matrix = sp.csr_array((data, self.indices.loaded, self.indptr), self.shape)
            matrix.check_format(full_check=not self._trusted)  # kernels trust the indices
        return matrix

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return type(self.loaded), (self.loaded,)
