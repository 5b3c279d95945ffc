"""A workbook's sheet as comma-separated text, so that it is read as any other table is."""

import csv
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO

from nodebits.errors import InputError
from nodebits.graph.ids import as_text
from nodebits.io.reading.files import File


@contextmanager
def open_sheet(file: File) -> Iterator[IO[str]]:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as text:
        with file.open_workbook() as workbook:
            names = [file.sheet] if file.sheet else workbook.sheet_names
            if len(names) != 1:
                raise InputError(f"{file} has {len(names)} sheets. Unpack it, and name one.")
            rows = workbook.get_sheet_by_name(names[0]).to_python()
        csv.writer(text, lineterminator="\n").writerows(map(_as_cell, row) for row in rows)
        text.seek(0)
        yield text


def _as_cell(value: object) -> str:
    return as_text(value.total_seconds() if isinstance(value, timedelta) else value)
