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
from nodebits.ids import object_array
from nodebits.storage.atomic import replacing

FORMAT_VERSION = 1
_MANIFEST = "model.json"
_ALIGNMENT = 64
_LOCAL_HEADER_BYTES = 30
_ZIP64_FIELD_BYTES = 20
_PADDING_FIELD = 0xD935  # the extra field that Android's zipalign pads with


def write_archive(path: str | os.PathLike[str], parts: dict[str, Any]) -> None:
    """Save a tree of JSON values, arrays, CSR matrices and dataclasses."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        tree = {name: _encode(part, archive) for name, part in parts.items()}
        manifest = {"format": "nodebits", "version": FORMAT_VERSION, "writer": __version__}
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest | {"parts": tree}))


def _write_array(array: np.ndarray, archive: zipfile.ZipFile) -> str:
    member = zipfile.ZipInfo(f"{len(archive.filelist)}.npy")
    header = _LOCAL_HEADER_BYTES + len(member.filename) + 4 + _ZIP64_FIELD_BYTES
    padding = -(archive.start_dir + header) % _ALIGNMENT
    member.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
    array = np.ascontiguousarray(array)
    with archive.open(member, "w", force_zip64=True) as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.reshape(-1).view(np.uint8).data)
    return member.filename


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        text = json.dumps(value.tolist(), separators=(",", ":"), default=np.generic.item)
        return {"strings": _write_array(np.frombuffer(text.encode(), np.uint8), archive)}
    if isinstance(value, np.ndarray):
        return {"array": _write_array(value, archive)}
    if hasattr(value, "indptr"):
        ones = value.data.min(initial=1) == 1 == value.data.max(initial=1)
        arrays = [None if ones else value.data, value.indices, value.indptr]
        return {"csr": _encode(arrays, archive), "shape": list(map(int, value.shape))}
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

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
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
        if zlib.crc32(content) != member.CRC:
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
            matrix.check_format(full_check=True)
            return matrix
        if "dict" in node:
            return {key: self._decode(item, classes) for key, item in node["dict"].items()}
        kind: Any = classes[node["class"]]
        fields = {key: self._decode(item, classes) for key, item in node["fields"].items()}
        return getattr(kind, "unchecked", kind)(**fields)
