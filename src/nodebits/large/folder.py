"""Runs jobs one at a time and keeps their results in a folder, so that a killed run can resume.

A run with the same inputs and seed asks for the same jobs in the same order. So a job's file is
named by its place in that order, and a job whose file exists is not run again. A file that is no
longer needed is replaced by a marker, since every job that read it has finished too.
"""

import copy
import errno
import hashlib
import shutil
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nodebits import __version__
from nodebits.errors import InputError, WriteError
from nodebits.io.archive import Archive, write_archive
from nodebits.io.atomic import remove_drafts, replacing
from nodebits.io.reading.files import File
from nodebits.large.machine import PROGRAM_BYTES, format_size
from nodebits.runtime import progress
from nodebits.runtime.aliases import FilePath
from nodebits.runtime.runner import Call, HeldResult, Runner, Shard, evaluate

_LEAST_JOB_BYTES = 2**24
_MARK = "made-by-nodebits"
_OTHER_FILES = 48  # left for Python, the libraries and the inputs
_FILES_FOR_A_SHARD = 2
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


def _most_open_shards() -> int:
    """A memory-mapped file stays open, and a process may have only so many."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if limit == resource.RLIM_INFINITY:
        return sys.maxsize
    return max((limit - _OTHER_FILES) // _FILES_FOR_A_SHARD, 4)


class _Stored(HeldResult):
    def __init__(self, path: Path, is_ours: bool) -> None:
        self.path, self.is_ours = path, is_ours

    def open(self) -> Any:
        """Memory-mapped. A file from an earlier run is checked on its first use."""
        try:
            value = Archive(self.path, trusted=self.is_ours).read("result")
        except InputError as error:
            if isinstance(cause := error.__cause__, OSError) and cause.errno in _SHORTAGES:
                raise cause from None  # the file is sound, so the folder must be kept
            raise InputError(
                f"The work folder {self.path.parent} was damaged, and has been removed. "
                "Run the command again."
            ) from error
        self.is_ours = True
        return value


class DiskRunner(Runner):
    scratch: Path

    def __init__(self, folder: Path, memory: int) -> None:
        self.folder, self.memory, self.scratch = folder, memory, folder / "scratch"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        self.most_open = _most_open_shards()
        self._steps = 0
        self._unneeded: list[Path] = []
        self._is_saving = False

    def _next_step(self) -> str:
        # Files go here and not when they are let go, because an error lets go of all of them.
        while self._unneeded and not self._is_saving:
            if (path := self._unneeded.pop()).exists():
                path.with_suffix(".used").touch()
                path.unlink()
        self._steps += 1
        return f"{self._steps:05}"

    def _evaluate(self, job: Shard) -> Any:
        return evaluate(job, _Stored.open, self.most_open)

    def _finish(self, jobs: Sequence[Call]) -> list[_Stored]:
        step, results = self._next_step(), []
        for number, job in enumerate(jobs):
            path = self.folder / f"{step}-{number}.done"
            is_new = not path.exists() and not path.with_suffix(".used").exists()
            if is_new:
                with progress.part(number, len(jobs)):
                    write_archive(path, {"result": self._evaluate(job)}, durable=False)
            results.append(_Stored(path, is_new))
        return results

    def run(self, jobs: Sequence[Call]) -> list[HeldResult]:
        results = self._finish(jobs)
        for result in results:
            weakref.finalize(result, self._unneeded.append, result.path).atexit = False
        return list(results)

    def gather(self, jobs: Sequence[Call]) -> list[Any]:
        # A copy lets go of the file, of which only so many can be open.
        return [copy.deepcopy(result.open()) for result in self._finish(jobs)]

    def stream(self, shard: Shard, pieces: list[slice]) -> Iterator[np.ndarray]:
        self._is_saving = True  # what is streamed leaves no file, so it would be needed again
        return map(self._evaluate(shard).__getitem__, pieces)

    def staged(self, write: Callable[[Path], None]) -> Path:
        path = self.folder / f"{self._next_step()}.parquet"
        if not path.exists():
            with replacing(path) as draft:
                write(draft)
        return path


def fingerprint(files: list[File], job: object) -> str:
    """Differs if the version, the settings or any input file does."""
    stamps = [
        (str(path.resolve()), file.member, path.stat().st_size, path.stat().st_mtime_ns)
        for file in files
        for path in file.paths
    ]
    return hashlib.sha256(repr((__version__, stamps, job)).encode()).hexdigest()


def _root(output: Path, parent: FilePath | None) -> Path:
    return Path(output.parent if parent is None else parent).resolve() / f"{output.name}.work"


def earlier_budget(output: Path, parent: FilePath | None, key: str) -> int | None:
    """The budget of an unfinished run with this key, if one left its work."""
    for folder in _root(output, parent).glob(f"{key[:16]}-*"):
        if (budget := folder.name.rpartition("-")[2]).isdecimal():
            return int(budget)
    return None


@contextmanager
def work_folder(
    output: Path, parent: FilePath | None, key: str, budget: int
) -> Iterator[DiskRunner]:
    """A runner in ``OUTPUT.work``, which is removed unless the same job could go on from it."""
    root = _root(output, parent)
    with _locked(root):
        folder, keep = root / f"{key[:16]}-{budget}", False
        for other in root.iterdir():
            if other.is_dir() and other != folder:
                shutil.rmtree(other)
        for draft in folder.glob(".*.part"):
            draft.unlink()
        remove_drafts(output)  # now, so that they do not count against the free disk
        resuming = "Resuming the run" if any(folder.glob("*.done")) else "Working"
        progress.tell(f"{resuming} in {root}, within {format_size(budget)} of memory.")
        try:
            folder.mkdir(exist_ok=True)
            yield DiskRunner(folder, max((budget - PROGRAM_BYTES) // 2, _LEAST_JOB_BYTES))
        except (WriteError, OSError) as error:
            keep = any(folder.glob("*.done")) or any(folder.glob("*.parquet"))
            advice = f" Finished work is kept in {root}: the same command resumes it." * keep
            if getattr(error, "errno", None) == errno.EMFILE:
                advice = f" Allow more with ulimit -n.{advice}"
            raise WriteError(f"{str(error).removesuffix('.')}.{advice}") from error
        except BaseException as error:
            keep = not isinstance(error, InputError)
            raise
        finally:
            if not keep:
                shutil.rmtree(root, ignore_errors=True)


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    if root.exists() and not (root / _MARK).exists() and (root.is_file() or any(root.iterdir())):
        raise InputError(f"{root} exists and is not a work folder. Move it, or give --work.")
    lock = FileLock(root / "lock", timeout=0)
    try:
        root.mkdir(exist_ok=True)
        (root / _MARK).touch()
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is using {root}. Wait for it, or choose another -o."
        ) from None
    except OSError as error:
        raise WriteError(f"Cannot make the work folder {root}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
