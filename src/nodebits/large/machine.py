"""Amounts of memory as users write them, and how much a run may take of what is free."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from nodebits.errors import InputError
from nodebits.io.sql import open_database

PROGRAM_BYTES = 400_000_000  # Python, the libraries, and the samples that models are fitted on
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *([kmgtp])(i?)b?")
_SHARE = 0.8  # of a limit, as DuckDB takes it
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_USED = re.compile(r"^(?:anon|total_rss) (\d+)$", re.MULTILINE)


def parse_size(size: int | str) -> int:
    """Bytes. 1GB is 10^9 and 1GiB is 2^30.

    >>> parse_size("1.5 GB"), parse_size("64MiB")
    (1500000000, 67108864)
    """
    if match := _SIZE.fullmatch(str(size).strip().lower()):
        size = int(float(match[1]) * (1024 if match[3] else 1000) ** ("kmgtp".index(match[2]) + 1))
    if not str(size).isdecimal() or int(size) < 10**6:
        raise InputError(f"memory must be a size of at least 1MB, such as 4GB, not {size!r}.")
    return int(size)


def format_size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def free_budget() -> int:
    """The program itself, which is loaded already, and 80% of the memory that is free.

    It is never over 80% of the machine's memory, a container's limit or ``ulimit -d``.
    """
    with open_database("the memory limit") as database:
        setting = database.run("SELECT current_setting('memory_limit')").fetchall()[0][0]
    most = parse_size(setting)  # 80% of the machine's or the container's
    free = psutil.virtual_memory().available  # the machine's, even inside a container
    if sys.platform == "linux":
        import resource

        free = min(free, max(most / _SHARE - _used_in_container(), 0))
        if (limit := resource.getrlimit(resource.RLIMIT_DATA)[0]) > 0:
            most = min(most, int(limit * _SHARE))
    return min(most, PROGRAM_BYTES + int(free * _SHARE))


def _used_in_container() -> int:
    """What this process's control group holds that cannot be dropped as a cached file can."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers not in ("", "memory"):  # version 2, and version 1
                continue
            root = _CONTROL_GROUPS / controllers
            for path in (root / group.lstrip("/") / "memory.stat", root / "memory.stat"):
                if path.exists() and (used := _USED.search(path.read_text())):
                    return int(used[1])
    return 0
