"""Writes trees of JSON values, arrays, CSR matrices and tagged dataclasses. Shards are streamed."""

import json
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from nodebits import __version__
from nodebits.io.archive import zip_layout
from nodebits.io.archive.saved_arrays import SavedArray
from nodebits.io.atomic import explained_failures, replacing
from nodebits.runtime.aliases import FilePath
from nodebits.runtime.row_stores import Sharded
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.saved_forms import FORM_OF_CLASS
from nodebits.runtime.shards import gather_shards, map_shards, stream_rows

_ALIGNMENT = 64
_CACHED_BYTES = 2**22  # a piece this small is still in cache when its checksum has been taken
_ZIP64_FIELD_BYTES = 20
_PADDING_FIELD = 0xD935  # the extra field that Android's zipalign pads with


@dataclass(frozen=True)
class Streamed:
    """An array that is made a block of rows at a time, while it is written."""

    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Iterable[np.ndarray]


@dataclass(frozen=True)
class StreamedMatrix:
    """A CSR matrix that is made in the same way. ``data`` is None if it is all ones."""

    shape: tuple[int, int]
    data: Streamed | None
    indices: Streamed
    indptr: np.ndarray


def write_parts(draft: Path, parts: Mapping[str, object]) -> None:
    with zipfile.ZipFile(draft, "w") as archive:
        length = zipfile.ZipInfo(zip_layout.LENGTH_MEMBER)
        length.extra = zip_layout.LENGTH_FIELD + bytes(8)
        archive.writestr(length, b"")
        _TreeWriter(archive).write_parts(zip_layout.MANIFEST, parts)


def write_archive(path: FilePath, parts: Mapping[str, object], durable: bool = True) -> None:
    """Replace ``path`` with a file of these parts, atomically."""
    with replacing(path, durable) as draft:
        write_parts(draft, parts)


def append_to_archive(path: FilePath, name: str, parts: Mapping[str, object]) -> None:
    """Add parts under the manifest ``name``, atomically. The caller holds the file's lock.

    No byte that an open reader uses is changed: the old directory stays, and a new one follows.
    """
    with explained_failures(path), Path(path).open("r+b") as file:
        length = zip_layout.finished_length(file)
        zip_layout.set_finished_length(file, length)
        file.truncate(length)
        try:
            with zipfile.ZipFile(file, "a") as archive:
                archive.start_dir = length
                _TreeWriter(archive).write_parts(f"{name}.json", parts)
            zip_layout.set_finished_length(file, file.tell())
        except OSError:
            file.truncate(length)
            raise


class _TreeWriter:
    """Each array becomes a member that is named by its place in the tree."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive

    def write_parts(self, manifest_name: str, parts: Mapping[str, object]) -> None:
        manifest = {
            "format": "nodebits",
            "version": zip_layout.FORMAT_VERSION,
            "writer": __version__,
            "parts": {name: self._node(part, name) for name, part in parts.items()},
        }
        self.archive.writestr(zipfile.ZipInfo(manifest_name), json.dumps(manifest))

    def _node(self, value: Any, place: str) -> object:
        value = value.loaded if isinstance(value, SavedArray) else value
        if isinstance(value, np.ndarray | Sharded) and value.dtype == object:
            return {"strings": self._strings(value, place)}
        if isinstance(value, np.ndarray | Sharded | Streamed):
            return {"array": self._member(_blocks(value), value.shape, value.dtype, place)}
        if (form := FORM_OF_CLASS.get(type(value))) is not None:
            fields = {key: getattr(value, field) for key, field in form.fields.items()}
            return {"tag": form.tag, "fields": self._children(fields, place)}
        if hasattr(value, "indptr"):
            return {"csr": self._matrix(value, place), "shape": list(map(int, value.shape))}
        if isinstance(value, dict):
            return {"dict": self._children(value, place)}
        if isinstance(value, list | tuple):
            return [self._node(item, f"{place}/{number}") for number, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    def _children(self, items: dict[str, object], place: str) -> dict[str, object]:
        """A key may be a user's column name, so only its plain characters name a member."""
        return {
            key: self._node(item, f"{place}/{re.sub('[^a-z0-9_]+', '-', str(key).lower())[:60]}")
            for key, item in items.items()
        }

    def _member(
        self, pieces: Iterable[np.ndarray], shape: tuple[int, ...], dtype: DTypeLike, place: str
    ) -> str:
        if f"{place}.npy" in self.archive.NameToInfo:
            place += f".{len(self.archive.filelist)}"
        member = zipfile.ZipInfo(f"{place}.npy")
        header = zip_layout.LOCAL_HEADER_BYTES + len(member.filename) + 4 + _ZIP64_FIELD_BYTES
        padding = -(self.archive.start_dir + header) % _ALIGNMENT
        member.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
        layout = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        with self.archive.open(member, "w", force_zip64=True) as file:
            np.lib.format.write_array_header_1_0(file, layout)
            for piece in pieces:
                data = np.ascontiguousarray(piece, dtype).reshape(-1).view(np.uint8)
                for span in row_blocks(len(data), _CACHED_BYTES):
                    file.write(data[span].data)
        return member.filename

    def _strings(self, values: np.ndarray | Sharded, place: str) -> str:
        """A JSON list with one item a line, so that some can be read without the rest."""
        lines = map_shards(_json_lines, values)
        last_comma = max(len(lines) - 2, 0)

        def pieces() -> Iterator[np.ndarray]:
            yield np.frombuffer(b"[\n", np.uint8)
            left = last_comma
            for piece in stream_rows(lines):
                yield piece[:left]
                left = max(left - len(piece), 0)
            yield np.frombuffer(b"]\n", np.uint8)

        return self._member(pieces(), (last_comma + 4,), np.uint8, place)

    def _matrix(self, matrix: Any, place: str) -> list[object]:
        data = matrix.data
        if not isinstance(matrix, StreamedMatrix) and all(gather_shards(_is_all_ones, data)):
            data = None
        weights = self._node(data, f"{place}/data")
        # SciPy maps the indices and offsets without a copy only if they are of one type.
        kind = np.int32 if max(matrix.indptr[-1], *matrix.shape) < 2**31 else np.int64
        indices, indptr = (
            {"array": self._member(_blocks(array), array.shape, kind, f"{place}/{name}")}
            for name, array in (("indices", matrix.indices), ("indptr", matrix.indptr))
        )
        return [weights, indices, indptr]


def _blocks(array: np.ndarray | Sharded | Streamed) -> Iterable[np.ndarray]:
    return array.blocks if isinstance(array, Streamed) else stream_rows(array)


def _is_all_ones(values: np.ndarray) -> bool:
    return bool(values.min(initial=1) == 1 == values.max(initial=1))


def _json_lines(values: np.ndarray) -> np.ndarray:
    """The values as JSON, with a comma and a line feed after each."""
    texts = (
        json.dumps(values[rows].tolist(), separators=(",\n", ":"), default=np.generic.item)[1:-1]
        for rows in row_blocks(len(values), 2**16)
    )
    return np.frombuffer(b"".join(f"{text},\n".encode() for text in texts), np.uint8)
