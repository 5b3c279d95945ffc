"""Replaces a file whole or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nodebits.errors import InputError, WriteError


def check_writable(path: str | os.PathLike[str], *inputs: str | os.PathLike[str]) -> None:
    """Refuse, before any long work, an output that is hopeless or is one of the inputs."""
    target = Path(path).resolve()
    if target.is_file() and any(Path(p).exists() and target.samefile(p) for p in inputs):
        raise InputError(f"{path} is also an input, and would be overwritten. Choose another -o.")
    if target.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")


def _draft_name(name: str, token: str) -> str:
    return f".{name[:100]}.{token}.part"


def remove_drafts(path: str | os.PathLike[str]) -> None:
    """Remove what a killed writer of ``path`` left."""
    target = Path(path).resolve()
    for draft in target.parent.glob(_draft_name(glob.escape(target.name), "[0-9a-f]" * 8)):
        draft.unlink()


@contextmanager
def replacing(path: str | os.PathLike[str], durable: bool = True) -> Iterator[Path]:
    """Yield a draft beside ``path``, which takes its place only if the block ends well.

    A ``durable`` file is on the disk before that, so it also survives a loss of power.
    """
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a device or a pipe is written to, never replaced
        return
    target = Path(path).resolve()
    draft = target.with_name(_draft_name(target.name, secrets.token_hex(4)))
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        if durable:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        reason = error.strerror or error
        raise WriteError(f"Cannot write {path}: {reason}. Any earlier file is intact.") from error
    finally:
        draft.unlink(missing_ok=True)
