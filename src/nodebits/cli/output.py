"""Notes, progress bars and result tables."""

import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from rich.live import Live
    from rich.table import Table

_QUIET_SECONDS = 1.0  # work that ends sooner shows no bar
_LOG_SECONDS = 5
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def note(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def check_output(output: Path | list[Path] | None, *inputs: str | Path) -> None:
    """Check every file that a command will write against every file that it reads."""
    from nodebits.io.output_checks import check_writable

    for path in [output] if isinstance(output, Path) else output or []:
        check_writable(path, *inputs)


def check_table_output(output: Path | None, *inputs: str | Path) -> None:
    check_output(output, *inputs)
    if output is not None:
        from nodebits.io.table_writer import table_format

        table_format(output)


def check_model_output(output: Path | None, *inputs: str | Path) -> None:
    from nodebits.io.output_checks import check_model_name

    check_output(output, *inputs)
    if output is not None:
        check_model_name(output)


def print_table(
    header: list[str], rows: Iterable[Iterable[object]], left: Iterable[int] = ()
) -> None:
    """Aligned columns: to the right, except those whose places are in ``left``."""
    from rich.cells import cell_len

    lines = [header, *([printable("" if cell is None else cell) for cell in row] for row in rows)]
    widths, left = [max(map(cell_len, column)) for column in zip(*lines, strict=True)], set(left)
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (
            c + gap if p in left else gap + c
            for p, (c, gap) in enumerate(zip(line, gaps, strict=True))
        )
        print("  ".join(cells).rstrip())


def write_result(chunks: Iterable[dict[str, "np.ndarray"]], output: Path | None) -> None:
    """To a file, or as CSV to standard output."""
    from nodebits.io.table_writer import delimited, write_table

    if output is None:
        sys.stdout.writelines(delimited(chunks))
    else:
        write_table(output, chunks)
        note(f"Wrote {output}.")


class _Bar:
    """One bar for the stage in hand, started by a timer."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.state = ("Working", 0, 0)
        self.display: Live | None = None
        self.closed = False

    def __call__(self, stage: str, done: int, total: int) -> None:
        self.state = (stage, done, total)

    def start(self) -> None:
        from rich.console import Console
        from rich.live import Live

        with self.lock:
            if not self.closed:
                console = Console(stderr=True)
                self.display = Live(
                    console=console,
                    get_renderable=self.render,
                    transient=True,
                    redirect_stdout=False,
                )
                self.display.start()

    def render(self) -> "Table":
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        stage, done, total = self.state
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(total or None, done, width=30), stage)
        return row

    def close(self) -> None:
        with self.lock:
            self.closed = True
            if self.display is not None:
                self.display.stop()


class _Log:
    """A line now and then, for a log file or a pipe."""

    def __init__(self) -> None:
        self.started = self.last = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if (now := time.monotonic()) > self.last + _LOG_SECONDS:
            self.last = now
            note(f"[{now - self.started:.0f} s] {stage}{f': {done / total:.0%}' if total else ''}")


@contextmanager
def working() -> Iterator[None]:
    """Show progress, and say so when kernels are being compiled."""
    from nodebits.runtime import progress

    bar = _Bar()
    timer = threading.Timer(_QUIET_SECONDS, bar.start)
    if sys.stderr.isatty():
        timer.start()
    token = progress.listener.set(bar if sys.stderr.isatty() else _Log())
    telling = progress.reader.set(note)
    progress.on_first_compile = lambda: note("Compiling for this CPU. Later runs skip this.")
    try:
        yield
    finally:
        timer.cancel()
        bar.close()
        progress.listener.reset(token)
        progress.reader.reset(telling)
        progress.on_first_compile = None
