"""Replaces a file whole or not at all, and lets one writer at a time change it."""

import glob
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from nodebits.errors import WriteError
from nodebits.io.output_checks import check_writable
from nodebits.runtime.aliases import FilePath

_held_locks: ContextVar[frozenset[Path]] = ContextVar("held_locks", default=frozenset())


@contextmanager
def _claimed(path: Path, wait: bool) -> Iterator[None]:
    """Hold the system's lock on a file, which ends with the process, even if that is killed."""
    if sys.platform == "win32":  # a locked file could not be read there, so another stands for it
        from filelock import FileLock

        with FileLock(f"{path}.lock", timeout=-1 if wait else 0):
            yield
        return
    import fcntl

    while True:
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            # The holder that this one waited for may have put another file in its place.
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield
                return


@contextmanager
def locked(path: FilePath) -> Iterator[None]:
    """Wait until no other thread or process is changing ``path``, and keep them waiting."""
    target = Path(path).resolve()
    check_writable(path)
    with ExitStack() as stack:
        if target.is_file() and target not in _held_locks.get():
            with explained_failures(path):
                stack.enter_context(_claimed(target, wait=True))
            stack.callback(_held_locks.reset, _held_locks.set(_held_locks.get() | {target}))
        yield


def remove_drafts(path: FilePath) -> None:
    """Remove what killed writers of ``path`` left. A living writer holds its draft's lock."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f".{glob.escape(target.name[:100])}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError), _claimed(draft, wait=False):
            draft.unlink()


@contextmanager
def explained_failures(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise WriteError(f"Cannot write {path}: {reason}. Any earlier file is intact.") from error


@contextmanager
def replacing(path: FilePath, durable: bool = True) -> Iterator[Path]:
    """Yield a draft beside ``path``, which takes its place only if the block ends well.

    A ``durable`` file is on the disk before that, so it also survives a loss of power.
    """
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a device or a pipe is written to, never replaced
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    if durable:  # the others are a work folder's, which clears its own
        remove_drafts(target)
    try:
        with explained_failures(path):
            draft.touch(exist_ok=False)
            with _claimed(draft, wait=True):
                if target.exists():
                    shutil.copymode(target, draft)
                yield draft
                if durable:
                    with draft.open("r+b") as file:
                        os.fsync(file.fileno())
                draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
