"""The saved-model file: an uncompressed zip of ``model.json`` and aligned ``.npy`` arrays.

docs/model-format.md describes it. Nothing in it is pickled, and loading builds only the
classes that the caller lists.
"""

import dataclasses
import io
import json
import mmap
import os
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nodebits import __version__
from nodebits.errors import InputError
from nodebits.graph.ids import object_array
from nodebits.io.atomic import replacing
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.shards import Sharded, gather_shards, is_sharded, map_shards

FORMAT_VERSION = 1
_MANIFEST = "model.json"
_ALIGNMENT = 64
_CACHED_BYTES = 2**22  # a piece this small is still in cache when its checksum has been taken
_LOCAL_HEADER_BYTES = 30
_ZIP64_FIELD_BYTES = 20
_PADDING_FIELD = 0xD935  # the extra field that Android's zipalign pads with


def write_archive(
    path: str | os.PathLike[str], parts: dict[str, Any], durable: bool = True
) -> None:
    """Save a tree of JSON values, arrays, CSR matrices and dataclasses. Shards are streamed."""
    with replacing(path, durable) as draft, zipfile.ZipFile(draft, "w") as archive:
        tree = {name: _encode(part, archive) for name, part in parts.items()}
        manifest = {"format": "nodebits", "version": FORMAT_VERSION, "writer": __version__}
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest | {"parts": tree}))


def _write_array(
    pieces: Iterable[np.ndarray], shape: tuple[int, ...], dtype: Any, archive: zipfile.ZipFile
) -> str:
    member = zipfile.ZipInfo(f"{len(archive.filelist)}.npy")
    header = _LOCAL_HEADER_BYTES + len(member.filename) + 4 + _ZIP64_FIELD_BYTES
    padding = -(archive.start_dir + header) % _ALIGNMENT
    member.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
    layout = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
    with archive.open(member, "w", force_zip64=True) as file:
        np.lib.format.write_array_header_1_0(file, layout)
        for piece in pieces:
            data = np.ascontiguousarray(piece, dtype).reshape(-1).view(np.uint8)
            for span in row_blocks(len(data), _CACHED_BYTES):
                file.write(data[span].data)
    return member.filename


def _pieces(array: Any) -> Iterable[np.ndarray]:
    return array.stream() if is_sharded(array) else [array]


def _json_items(values: np.ndarray) -> np.ndarray:
    """UTF-8 bytes of the values as JSON, with a comma after each."""
    texts = (
        json.dumps(values[rows].tolist(), separators=(",", ":"), default=np.generic.item)[1:-1]
        for rows in row_blocks(len(values), 2**16)
    )
    return np.frombuffer(b"".join(f"{text},".encode() for text in texts), np.uint8)


def _write_strings(values: Any, archive: zipfile.ZipFile) -> str:
    items = map_shards(_json_items, values)

    def pieces() -> Iterator[np.ndarray]:
        yield np.frombuffer(b"[", np.uint8)
        left = len(items) - 1  # all but the last comma
        for piece in _pieces(items):
            yield piece[:left]
            left = max(left - len(piece), 0)
        yield np.frombuffer(b"]", np.uint8)

    return _write_array(pieces(), (max(len(items), 1) + 1,), np.uint8, archive)


def _write_matrix(matrix: Any, archive: zipfile.ZipFile) -> list[Any]:
    ones = all(
        gather_shards(lambda d: bool(d.min(initial=1) == 1 == d.max(initial=1)), matrix.data)
    )
    # SciPy maps the indices and offsets without a copy only if they are of one type.
    kind = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    places = (matrix.indices, matrix.indptr)
    return [
        None if ones else _encode(matrix.data, archive),
        *({"array": _write_array(_pieces(a), a.shape, kind, archive)} for a in places),
    ]


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, np.ndarray | Sharded) and value.dtype == object:
        return {"strings": _write_strings(value, archive)}
    if isinstance(value, np.ndarray | Sharded):
        return {"array": _write_array(_pieces(value), value.shape, value.dtype, archive)}
    if hasattr(value, "indptr"):
        return {"csr": _write_matrix(value, archive), "shape": list(map(int, value.shape))}
    if dataclasses.is_dataclass(value):
        fields = {
            f.name: _encode(getattr(value, f.name), archive) for f in dataclasses.fields(value)
        }
        return {"class": type(value).__name__, "fields": fields}
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, archive) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [_encode(item, archive) for item in value]
    return value.item() if isinstance(value, np.generic) else value


class Archive:
    """An open model file. Its parts are memory-mapped, and checked only when they are read."""

    def __init__(self, path: str | os.PathLike[str], trusted: bool = False) -> None:
        """A ``trusted`` file is one that this process wrote, and is not checked."""
        self.path, self._trusted = Path(path), trusted
        if not self.path.is_file():
            raise InputError(f"There is no model file at {path}. Make one with: nodebits embed")
        with self._reading(), self.path.open("rb") as file, zipfile.ZipFile(file) as archive:
            self._members = {member.filename: member for member in archive.infolist()}
            self._bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            manifest = json.loads(bytes(self._member(_MANIFEST)))
            if manifest["format"] != "nodebits":
                raise ValueError("another format")
            self.version, self._parts = int(manifest["version"]), dict(manifest["parts"])
        if self.version != FORMAT_VERSION:
            raise InputError(
                f"{path} has model format {self.version}, and nodebits {__version__} reads format "
                f"{FORMAT_VERSION}. Upgrade nodebits."
            )

    def read(self, part: str, classes: Iterable[type] = ()) -> Any:
        """A part of the model, or None if the file was saved without it."""
        with self._reading():
            return self._decode(self._parts.get(part), {kind.__name__: kind for kind in classes})

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except PermissionError as error:
            raise InputError(f"Cannot read {self.path}: permission denied.") from error
        except (
            zipfile.BadZipFile,
            struct.error,
            LookupError,
            NotImplementedError,
            OSError,
            RecursionError,
            TypeError,
            ValueError,
        ) as error:
            raise InputError(
                f"{self.path} is not a nodebits model, or is cut off or damaged ({error}). "
                "Copy it again, or make a new one with: nodebits embed"
            ) from error

    def _member(self, name: str) -> memoryview:
        member = self._members[name]
        name_end = member.header_offset + _LOCAL_HEADER_BYTES
        start = name_end + sum(struct.unpack_from("<HH", self._bytes, name_end - 4))
        content = memoryview(self._bytes)[start : start + member.file_size]
        if not self._trusted and zlib.crc32(content) != member.CRC:
            raise ValueError(f"the checksum of {name} is wrong")
        return content

    def _array(self, name: str) -> np.ndarray:
        content = self._member(name)
        header = io.BytesIO(content[:4096])
        np.lib.format.read_magic(header)
        shape, _, dtype = np.lib.format.read_array_header_1_0(header)
        return np.frombuffer(content[header.tell() :], dtype).reshape(shape)

    def _decode(self, node: Any, classes: dict[str, type]) -> Any:
        if isinstance(node, list):
            return [self._decode(item, classes) for item in node]
        if not isinstance(node, dict):
            return node
        if "array" in node:
            return self._array(node["array"])
        if "strings" in node:
            return object_array(json.loads(self._array(node["strings"]).tobytes()))
        if "csr" in node:
            import scipy.sparse as sp

            data, indices, indptr = self._decode(node["csr"], classes)
            data = np.ones(len(indices), np.float32) if data is None else data
            matrix = sp.csr_array((data, indices, indptr), tuple(node["shape"]))
            matrix.check_format(full_check=not self._trusted)
            return matrix
        if "dict" in node:
            return {key: self._decode(item, classes) for key, item in node["dict"].items()}
        kind: Any = classes[node["class"]]
        fields = {key: self._decode(item, classes) for key, item in node["fields"].items()}
        return getattr(kind, "unchecked", kind)(**fields)
