"""Where things lie in a model file, for its reader and its writer alike."""

import os
import struct
from typing import IO, NamedTuple

FORMAT_VERSION = 2
MANIFEST = "model.json"
LOCAL_HEADER_BYTES = 30

# A zip's directory is at its end, which moves when a change is appended. So the first member's
# header has an extra field with the length of the finished file: 0 until the first change.
LENGTH_MEMBER = "length"
LENGTH_FIELD = struct.pack("<HH", 0x626E, 8)
_LENGTH_PREFIX = LENGTH_MEMBER.encode() + LENGTH_FIELD
_LENGTH_OFFSET = LOCAL_HEADER_BYTES + len(_LENGTH_PREFIX)


class Revision(NamedTuple):
    """One state of one file. Every save gives another."""

    device: int
    inode: int
    length: int
    directory_checksum: int


def finished_length(file: IO[bytes]) -> int:
    """How much of the file is whole. What follows is a change that is not, or never was, done."""
    size = os.fstat(file.fileno()).st_size  # first, as a writer sets the field before it appends
    file.seek(LOCAL_HEADER_BYTES)
    head = file.read(len(_LENGTH_PREFIX) + 8)
    stated = int.from_bytes(head[-8:], "little") if head.startswith(_LENGTH_PREFIX) else 0
    return stated or size


def set_finished_length(file: IO[bytes], length: int) -> None:
    """Commit all that has been written, with one write of eight aligned bytes."""
    file.flush()
    os.fsync(file.fileno())
    file.seek(_LENGTH_OFFSET)
    file.write(length.to_bytes(8, "little"))
    file.flush()
    os.fsync(file.fileno())
