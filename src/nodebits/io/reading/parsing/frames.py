"""Data frames."""

from nodebits.errors import InputError
from nodebits.io.reading.parsing.raw_table import RawTable, typed_table
from nodebits.io.reading.parsing.values import Spelling
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.sql import Database


def frame_table(database: Database, frame: object, where: str, options: ReadOptions) -> RawTable:
    if not hasattr(frame, "columns"):
        raise InputError(
            f"{where} must be a path or a data frame, not {type(frame).__name__}. "
            "For matrices, use nodebits.Graph(adjacency, features)."
        )
    database.connection.register("frame", frame)
    spelling = Spelling(where, options.decimal or ".", options.date_format)
    return typed_table(database, database.connection.view("frame"), spelling)
