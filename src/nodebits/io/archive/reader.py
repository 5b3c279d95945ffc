"""Opens a model file. Arrays are memory-mapped, and checked when they are first read whole."""

import io
import json
import mmap
import os
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nodebits import __version__
from nodebits.errors import InputError
from nodebits.io.archive import format_1, zip_layout
from nodebits.io.archive.saved_arrays import SavedArray, SavedMatrix, SavedStrings
from nodebits.runtime.aliases import FilePath
from nodebits.runtime.saved_forms import FORM_OF_TAG

_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: format_1.migrate}
"""From the manifest's parts in each earlier format to those of the next."""
_CHANGES_SHARE = 0.25  # of the rest of the file, beyond which rewriting it pays
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    struct.error,
    AttributeError,
    LookupError,
    NotImplementedError,
    OSError,
    RecursionError,
    TypeError,
    ValueError,
)


class Archive:
    """The file as it was when it was opened, whatever is saved to its path afterwards."""

    def __init__(self, path: FilePath, trusted: bool = False) -> None:
        """A ``trusted`` file is one that this process wrote, and is not checked."""
        self.path, self._trusted = Path(path), trusted
        self._checked: set[str] = set()
        if not self.path.is_file():
            raise InputError(f"There is no model file at {path}. Make one with: nodebits embed")
        with self.reading(), self.path.open("rb", buffering=0) as file:
            length, status = zip_layout.finished_length(file), os.fstat(file.fileno())
            self._bytes = mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ)
            with zipfile.ZipFile(self._bytes) as archive:  # type: ignore[call-overload]
                self._members = {member.filename: member for member in archive.infolist()}
                checksum = zlib.crc32(self._bytes[archive.start_dir :])
            self.revision = zip_layout.Revision(status.st_dev, status.st_ino, length, checksum)
            manifest = self._manifest(zip_layout.MANIFEST)
            self.version = int(manifest["version"])
        if self.version not in (*_MIGRATIONS, zip_layout.FORMAT_VERSION):
            raise InputError(
                f"{path} has model format {self.version}, and nodebits {__version__} reads formats "
                f"up to {zip_layout.FORMAT_VERSION}. Upgrade nodebits."
            )
        with self.reading():
            self._parts = dict(manifest["parts"])
            for name in self._members:
                if name.endswith(".json") and name != zip_layout.MANIFEST:
                    self._parts |= self._manifest(name)["parts"]
            for version in range(self.version, zip_layout.FORMAT_VERSION):
                self._parts = _MIGRATIONS[version](self._parts)

    @property
    def room(self) -> int:
        """How many more bytes are worth appending. An earlier format takes none."""
        manifest = self._members[zip_layout.MANIFEST]  # the last member that was not appended
        most = int((manifest.header_offset + manifest.file_size) * (1 + _CHANGES_SHARE))
        return most - self.revision.length if self.version == zip_layout.FORMAT_VERSION else 0

    def __contains__(self, part: str) -> bool:
        return part in self._parts

    def read(self, part: str, *, lazily: bool = False) -> Any:
        """A part, or None if the file has none. ``lazily`` gives Saved* in place of arrays."""
        with self.reading():
            return self._decode(self._parts.get(part), lazily)

    def check(self) -> None:
        """Verify every checksum now."""
        with self.reading():
            for name in self._members:
                self.member(name)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except PermissionError as error:
            raise InputError(f"Cannot read {self.path}: permission denied.") from error
        except _SIGNS_OF_DAMAGE as error:
            raise InputError(
                f"{self.path} is not a nodebits model, or is cut off or damaged ({error}). "
                "Copy it again, or make a new one with: nodebits embed"
            ) from error

    def member(self, name: str, checked: bool = True) -> memoryview:
        member = self._members[name]
        name_end = member.header_offset + zip_layout.LOCAL_HEADER_BYTES
        start = name_end + sum(struct.unpack_from("<HH", self._bytes, name_end - 4))
        content = memoryview(self._bytes)[start : start + member.file_size]
        if checked and not self._trusted and name not in self._checked:
            if zlib.crc32(content) != member.CRC:
                raise ValueError(f"the checksum of {name} is wrong")
            self._checked.add(name)
        return content

    def array(self, name: str, checked: bool = True) -> np.ndarray:
        with self.reading():
            content = self.member(name, checked)
            header = io.BytesIO(content[:4096])
            np.lib.format.read_magic(header)
            shape, _, dtype = np.lib.format.read_array_header_1_0(header)
            return np.frombuffer(content[header.tell() :], dtype).reshape(shape)

    def _manifest(self, name: str) -> dict[str, Any]:
        manifest = json.loads(bytes(self.member(name)))
        if manifest["format"] != "nodebits":
            raise ValueError("another format")
        return manifest

    def _decode(self, node: Any, lazily: bool) -> Any:
        if isinstance(node, list):
            return [self._decode(item, lazily) for item in node]
        if not isinstance(node, dict):
            return node
        if "dict" in node:
            return {key: self._decode(item, lazily) for key, item in node["dict"].items()}
        if "tag" in node:
            form = FORM_OF_TAG[node["tag"]]
            fields = {
                form.fields[key]: self._decode(item, lazily or key in form.lazy_keys)
                for key, item in node["fields"].items()
            }
            return form.kind(**fields)
        saved: SavedArray | SavedMatrix
        if "csr" in node:
            data, indices, indptr = self._decode(node["csr"], lazily=True)
            saved = SavedMatrix(data, indices, indptr, tuple(node["shape"]), self._trusted)
        elif "strings" in node:
            saved = SavedStrings(self, node["strings"])
        else:
            saved = SavedArray(self, node["array"])
        return saved if lazily else saved.loaded
