"""Stage 1: finds input files, also inside zip archives, and opens them as bytes or text."""

import errno
import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, TypeGuard, cast

from nodebits.errors import InputError
from nodebits.runtime.aliases import FilePath

MAX_EXPANSION = 500  # no real table compresses this well, so such a file is refused
_ALWAYS_ALLOWED = 2**28
_EDGE_WORDS = ("edge", "cites", "adjlist", "link")
_NOT_DATA = ("readme", "license", "licence", "citing", ".")


def base_name(path: str) -> str:
    """A file's own name, in lower case and without .gz."""
    return PurePath(path).name.lower().removesuffix(".gz")


@dataclass(frozen=True)
class File:
    path: Path
    member: str | None = None
    """The file's name inside the zip archive at ``path``."""

    def __str__(self) -> str:
        return str(self.path) if self.member is None else f"{self.path}/{self.member}"

    @property
    def name(self) -> str:
        return base_name(self.member or self.path.name)

    @property
    def paths(self) -> list[Path]:
        """The file, or a folder's Parquet files."""
        return sorted(self.path.rglob("*.parquet")) if self.path.is_dir() else [self.path]

    @property
    def is_lasting(self) -> bool:
        """False of a pipe, which can be read only once."""
        return self.path.is_file() or self.path.is_dir()

    @property
    def is_plain(self) -> bool:
        return self.member is None and self.path.suffix.lower() != ".gz"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                packed = stream
                if self.member is not None:
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    stream = stack.enter_context(archive.open(self.member))
                if str(self).lower().endswith(".gz"):
                    stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream)))
                if not self.is_plain:
                    stream = io.BufferedReader(_Bounded(stream, packed, self), 2**20)
                yield stream
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
            if getattr(error, "errno", None) == errno.ENOSPC:
                raise  # from the caller's own writing
            raise InputError(
                f"Cannot read {self}: {getattr(error, 'strerror', None) or error}."
            ) from error

    @contextmanager
    def open_text(self, encoding: str) -> Iterator[IO[str]]:
        """Text with every kind of line end turned into a line feed."""
        with self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding)
            except UnicodeError as error:
                raise self.wrong_encoding(encoding) from error

    def wrong_encoding(self, encoding: str) -> InputError:
        return InputError(
            f"{self} is not {encoding.removesuffix('-sig').upper()} text. Name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16, or save it as UTF-8."
        )

    def seekable(self) -> IO[bytes]:
        with self.open() as stream:
            return io.BytesIO(stream.read())


class _Bounded(io.RawIOBase):
    """A decompressed stream that stops once it is implausibly large."""

    def __init__(self, stream: IO[bytes], packed: IO[bytes], file: File) -> None:
        self.stream, self.packed, self.file = stream, packed, file
        self.unpacked = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        count = cast(io.BufferedIOBase, self.stream).readinto(buffer)
        self.unpacked += count
        if self.unpacked > max(MAX_EXPANSION * self.packed.tell(), _ALWAYS_ALLOWED):
            raise InputError(
                f"{self.file} expands to over {MAX_EXPANSION} times its size. "
                "If that is right, unpack it first."
            )
        return count


def is_path(value: object) -> TypeGuard[FilePath]:
    return isinstance(value, str | os.PathLike)


def find_files(given: FilePath) -> list[File]:
    """The file at a path, or a zip archive's data files. ``archive.zip/name`` picks one."""
    path = Path(given).expanduser()
    archive = next(
        (p for p in (path, *path.parents) if p.suffix.lower() == ".zip" and p.is_file()), None
    )
    if archive is None:
        if not path.exists():
            raise InputError(f"There is no file {given}.")
        if path.is_dir() and not any(path.rglob("*.parquet")):
            raise InputError(f"{given} is a folder without Parquet files. Name a file in it.")
        return [File(path)]
    with File(archive).open() as stream:
        names = sorted(name for name in zipfile.ZipFile(stream).namelist() if name[-1] != "/")
    files = [File(archive, name) for name in names]
    files = [file for file in files if not file.name.startswith(_NOT_DATA)]
    if path != archive:
        wanted = path.relative_to(archive).as_posix()
        files = [file for file in files if f"/{file.member}".endswith(f"/{wanted}")]
    if not files:
        raise InputError(
            f"There is no data file at {given}. The archive holds: {', '.join(names[:20])}."
        )
    return files


def split_archive(files: list[File]) -> tuple[File, list[File]]:
    """An archive's edge file, and its other files, which are node tables."""
    edges = (
        files if len(files) == 1 else [f for f in files if any(w in f.name for w in _EDGE_WORDS)]
    )
    if len(edges) != 1:
        raise InputError(
            f"Cannot tell which file of {files[0].path} holds the edges. Name one of them: "
            + ", ".join(map(str, files[:20]))
        )
    return edges[0], [file for file in files if file is not edges[0]]
