"""One codec for each kind of code: how its values are stored, and how two codes are compared.

Searches order rows by a 32-bit *key*, which sorts as the distance does.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from nodebits.codes import packing
from nodebits.errors import InputError, check_choice, check_integer
from nodebits.runtime.saved_forms import saved_as

MAX_DIMENSIONS = 4096
LEVELS = (2, *range(3, packing.MAX_LEVELS + 1, 2))
FARTHEST_KEY = 2**31 - 1
_NO_NAMES = np.empty(0, np.int64)
_ROWS_PER_PRODUCT, _FEW_QUERIES = 512, 32


class Heaps(NamedTuple):
    """Some queries' best rows so far, in the layout that kernels/scan.py describes."""

    entries: np.ndarray
    starts: np.ndarray
    skipped: np.ndarray
    skip_starts: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Codec(ABC):
    dimensions: int

    metric: ClassVar[Literal["hamming", "inner product", "cosine"]]
    value_type: ClassVar[type[np.generic]] = np.int8
    rounding: ClassVar[float] = 0
    """How far two computations of one distance may differ."""

    @property
    @abstractmethod
    def levels(self) -> int | None:
        """How many values a dimension can take, or None for floats."""

    @property
    @abstractmethod
    def kind(self) -> str:
        """What users are told that the codes are."""

    @property
    def row_bytes(self) -> int:
        return self.pack(np.ones((1, self.dimensions), self.value_type)).nbytes

    @abstractmethod
    def pack(self, values: np.ndarray) -> np.ndarray:
        """The stored form of values that are known to be valid."""

    @abstractmethod
    def unpack(self, data: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def check(self, values: np.ndarray) -> None:
        """Refuse values that this kind of code cannot hold."""

    @abstractmethod
    def from_floats(self, vectors: np.ndarray, like: np.ndarray) -> np.ndarray:
        """Stored codes that point as ``vectors`` do, with magnitudes as in the values ``like``."""

    @abstractmethod
    def pair_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The distance between each stored code and its partner."""

    @abstractmethod
    def scan(
        self,
        data: np.ndarray,
        rows: slice,
        names: np.ndarray | None,
        queries: np.ndarray,
        heaps: Heaps,
    ) -> None:
        """Enter ``data[rows]`` in the queries' heaps, as ``names[rows]`` or by row number."""

    def bytes_of(self, data: np.ndarray) -> np.ndarray:
        """The codes as bytes for other tools."""
        return data

    def penalties(self, data: np.ndarray) -> np.ndarray:
        """What is added to the distance to each node when it is recommended."""
        return np.zeros(len(data), np.uint8)

    def for_links(self) -> "Codec":
        """The codec whose scans add those penalties."""
        return self

    def comparable(self, data: np.ndarray) -> np.ndarray:
        """Float32 rows whose inner products rank as the distances do, in reverse."""
        return self.unpack(data).astype(np.float32)

    def scans_with_blas(self, queries: int) -> bool:
        return False

    def key_of(self, radius: float) -> int:
        """The last key whose distance is at most ``radius``."""
        return int(np.clip(np.floor(radius), -FARTHEST_KEY, FARTHEST_KEY - 1))

    def distances_of(self, keys: np.ndarray) -> np.ndarray:
        return keys

    def _pair_products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", self.comparable(first), self.comparable(second))


class _PlaneCodec(Codec):
    """Codes that are stored as bit planes."""

    is_penalised: ClassVar[bool] = False

    @property
    @abstractmethod
    def levels(self) -> int: ...

    def pack(self, values: np.ndarray) -> np.ndarray:
        return packing.pack(values.astype(np.int8, copy=False), self.levels)

    def unpack(self, data: np.ndarray) -> np.ndarray:
        return packing.unpack(data, self.dimensions, self.levels)

    def check(self, values: np.ndarray) -> None:
        allowed = packing.level_values(self.levels)
        if sum(np.count_nonzero(values == level) for level in allowed) != values.size:
            raise InputError(f"Codes with {self.levels} levels hold only {allowed.tolist()}.")

    def from_floats(self, vectors: np.ndarray, like: np.ndarray) -> np.ndarray:
        # Every code gets the same share of each magnitude, so that none is longer than another.
        sizes = np.quantile(np.abs(like), np.linspace(0, 1, self.dimensions), method="nearest")
        ranks = np.abs(vectors).argsort(axis=1).argsort(axis=1)
        return self.pack(np.copysign(sizes[ranks], vectors))

    def scan(
        self,
        data: np.ndarray,
        rows: slice,
        names: np.ndarray | None,
        queries: np.ndarray,
        heaps: Heaps,
    ) -> None:
        from nodebits.kernels.scan import scan_planes

        layout = -(-self.dimensions // 8), packing.magnitude_count(self.levels)
        names = _NO_NAMES if names is None else names[rows]
        scan_planes(data[rows], names, rows.start, queries, *layout, self.is_penalised, *heaps)


@saved_as("binary_codes", "dimensions")
@dataclass(frozen=True)
class BinaryCodec(_PlaneCodec):
    """Values of +-1, compared by the Hamming count."""

    metric = "hamming"
    levels = 2
    kind = "binary"

    def pack(self, values: np.ndarray) -> np.ndarray:
        return np.packbits(values > 0, axis=1)

    def pair_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.bitwise_count(first ^ second).sum(axis=1, dtype=np.int32)


@saved_as("link_codes", "dimensions most_penalty")
@dataclass(frozen=True)
class LinkCodec(BinaryCodec):
    """Bits, and a last byte that is larger the fewer edges a node has: its penalty."""

    most_penalty: int
    """That of a node with no edges."""

    def pack(self, values: np.ndarray) -> np.ndarray:
        return np.pad(super().pack(values), ((0, 0), (0, 1)))

    def unpack(self, data: np.ndarray) -> np.ndarray:
        return super().unpack(self.bytes_of(data))

    def bytes_of(self, data: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(data[:, :-1])

    def pair_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return super().pair_distances(first[:, :-1], second[:, :-1])

    def penalties(self, data: np.ndarray) -> np.ndarray:
        return data[:, -1]

    def for_links(self) -> Codec:
        return _PenalisedCodec(self.dimensions, self.most_penalty)


class _PenalisedCodec(LinkCodec):
    is_penalised = True


@saved_as("low_bit_codes", "dimensions levels")
@dataclass(frozen=True)
class LowBitCodec(_PlaneCodec):
    """Values of 0, +-1, +-2, +-4 and so on, compared by minus the inner product."""

    level_count: int
    metric = "inner product"

    @property
    def levels(self) -> int:
        return self.level_count

    @property
    def kind(self) -> str:
        return f"{self.levels}-level"

    def pair_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return -self._pair_products(first, second).astype(np.int32)

    def scans_with_blas(self, queries: int) -> bool:
        """Popcount takes a pass for each pair of magnitudes, so BLAS wins where there are many."""
        return self.levels > 7 and queries > _FEW_QUERIES

    def scan(
        self,
        data: np.ndarray,
        rows: slice,
        names: np.ndarray | None,
        queries: np.ndarray,
        heaps: Heaps,
    ) -> None:
        if not self.scans_with_blas(len(queries)):
            return super().scan(data, rows, names, queries, heaps)
        from nodebits.kernels.scan import scan_products

        # Float32 products are exact here, since none passes 2^24.
        values, unscaled = self.comparable(queries), np.empty(0, np.float32)
        for block, block_names in _product_blocks(rows, names, len(queries)):
            scan_products(values @ self.comparable(data[block]).T, unscaled, block_names, *heaps)


@saved_as("float_codes", "dimensions")
@dataclass(frozen=True)
class FloatCodec(Codec):
    """Float32 values, compared by 1 - cosine. The key is that float's bits."""

    metric = "cosine"
    value_type = np.float32
    rounding = 1e-6
    levels = None
    kind = "float"

    def pack(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values, np.float32)

    def unpack(self, data: np.ndarray) -> np.ndarray:
        return data

    def check(self, values: np.ndarray) -> None:
        if not np.isfinite(self.pack(values)).all():
            raise InputError("Float codes must be finite.")

    def from_floats(self, vectors: np.ndarray, like: np.ndarray) -> np.ndarray:
        return self.pack(vectors)

    def bytes_of(self, data: np.ndarray) -> np.ndarray:
        raise InputError("Float codes have no packed form. Use np.asarray(codes).")

    def comparable(self, data: np.ndarray) -> np.ndarray:
        from nodebits.kernels.dense import unit_rows

        return unit_rows(data)

    def pair_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return 1 - self._pair_products(first, second)

    def scans_with_blas(self, queries: int) -> bool:
        return True

    def scan(
        self,
        data: np.ndarray,
        rows: slice,
        names: np.ndarray | None,
        queries: np.ndarray,
        heaps: Heaps,
    ) -> None:
        from nodebits.kernels.dense import inverse_lengths
        from nodebits.kernels.scan import scan_products

        units = self.comparable(queries)
        for block, block_names in _product_blocks(rows, names, len(queries)):
            scan_products(units @ data[block].T, inverse_lengths(data[block]), block_names, *heaps)

    def key_of(self, radius: float) -> int:
        return int(np.float32(min(radius + 0.0, 4)).view(np.int32)) if radius >= 0 else -1

    def distances_of(self, keys: np.ndarray) -> np.ndarray:
        return keys.view(np.float32)


def _product_blocks(
    rows: slice, names: np.ndarray | None, queries: int
) -> list[tuple[slice, np.ndarray]]:
    """Blocks whose products with the queries stay in cache, and their rows' names."""
    size = _ROWS_PER_PRODUCT * (1 if queries > _FEW_QUERIES else 4)
    blocks = [slice(s, min(s + size, rows.stop)) for s in range(rows.start, rows.stop, size)]
    return [(b, np.arange(b.start, b.stop) if names is None else names[b]) for b in blocks]


def codec_for(dimensions: int, levels: int | None) -> Codec:
    """The codec that users mean by a number of levels."""
    dimensions = check_integer("dimensions", dimensions, 1, MAX_DIMENSIONS)
    if levels is None:
        return FloatCodec(dimensions)
    check_choice("levels", levels, LEVELS)
    return BinaryCodec(dimensions) if levels == 2 else LowBitCodec(dimensions, int(levels))
