"""Stage 1: finds input files, also in zip archives and workbooks, and opens them."""

import errno
import gzip
import io
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, TypeGuard, cast

from nodebits.errors import InputError
from nodebits.io.reading.parquet_folders import parquet_files
from nodebits.runtime.aliases import FilePath

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MAX_EXPANSION = 500  # no real table compresses this well, so such a file is refused
_ALWAYS_ALLOWED = 2**28
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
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
    sheet: str | None = None
    """One of the sheets of the workbook at ``path``."""
    copy: Path | None = None
    """Where the bytes of a pipe were saved."""

    def __str__(self) -> str:
        return "/".join(filter(None, (str(self.path), self.member, self.sheet)))

    @property
    def name(self) -> str:
        return base_name(self.sheet or self.member or self.path.name)

    @cached_property
    def paths(self) -> list[Path]:
        """The file, or a folder's Parquet files."""
        return parquet_files(self.path) if self.path.is_dir() else [self.copy or self.path]

    @property
    def is_lasting(self) -> bool:
        """False of a pipe, which can be read only once."""
        return self.copy is not None or self.path.is_file() or self.path.is_dir()

    @property
    def is_plain(self) -> bool:
        return self.member is None and self.path.suffix.lower() != ".gz"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context((self.copy or self.path).open("rb"))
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

    @contextmanager
    def kept(self) -> Iterator["File"]:
        """A file that can be read more than once, as its format is found before it is parsed."""
        if self.is_lasting:
            yield self
            return
        with tempfile.TemporaryDirectory(prefix="nodebits-") as folder:
            copy = Path(folder) / "pipe"
            try:
                with self.path.open("rb") as pipe, copy.open("wb") as target:
                    shutil.copyfileobj(pipe, target, 2**20)
            except OSError as error:
                raise InputError(f"Cannot copy {self} to {folder}: {error.strerror}.") from error
            yield replace(self, copy=copy)

    @contextmanager
    def open_workbook(self) -> Iterator["CalamineWorkbook"]:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with CalamineWorkbook.from_filelike(self.seekable()) as workbook:
                yield workbook
        except CalamineError as error:
            raise InputError(f"{self} is not a readable Excel workbook: {error}") from error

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
    """The file at a path, a zip archive's data files, or a workbook's sheets.

    ``archive.zip/name`` and ``book.xlsx/sheet`` pick one.
    """
    path = Path(given).expanduser()
    containers = (
        p for p in (path, *path.parents) if p.suffix.lower() in (".zip", *WORKBOOK_SUFFIXES)
    )
    archive = next(filter(Path.is_file, containers), None)
    if archive is None:
        if not path.exists():
            raise InputError(f"There is no file {given}.")
        file = File(path)
        if not file.paths:
            raise InputError(f"{given} is a folder without Parquet files. Name a file in it.")
        return [file]
    if archive.suffix.lower() != ".zip":
        return _find_sheets(archive, None if path == archive else path.name)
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


def _find_sheets(path: Path, wanted: str | None) -> list[File]:
    with File(path).open_workbook() as workbook:
        names = workbook.sheet_names
        if wanted is not None:
            sheets = [name for name in names if name.casefold() == wanted.casefold()]
        elif len(names) == 1:
            return [File(path)]
        else:
            sheets = [name for name in names if workbook.get_sheet_by_name(name).height > 1]
            sheets = [name for name in sheets if not name.lower().startswith(_NOT_DATA)]
    if not sheets:
        raise InputError(
            f"{path} has no {'table' if wanted is None else f'sheet {wanted!r}'}. "
            f"Its sheets are: {', '.join(names)}."
        )
    return [File(path, sheet=name) for name in sheets]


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
