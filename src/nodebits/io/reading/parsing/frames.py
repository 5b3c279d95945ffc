"""pandas and Polars frames, and Arrow tables."""

from typing import TYPE_CHECKING, Any

from nodebits.errors import InputError
from nodebits.io.reading.parsing.raw_table import RawTable, typed_table
from nodebits.io.reading.parsing.spelling import Spelling
from nodebits.io.reading.read_options import ReadOptions
from nodebits.io.sql import Database

if TYPE_CHECKING:
    import pandas as pd


def frame_table(
    database: Database, frame: Any, where: str, options: ReadOptions, of_nodes: bool
) -> RawTable:
    """A pandas index becomes the first columns. Mere row numbers do so only in a node table."""
    frame = (
        frame.collect()
        if hasattr(frame, "collect_schema") and not hasattr(frame, "height")
        else frame
    )
    index_columns = 0
    if hasattr(frame, "reset_index"):
        frame, names, index_columns = _plain_pandas(frame, options, of_nodes)
    elif hasattr(frame, "column_names"):
        names = list(frame.column_names)
        frame = frame.rename_columns(_numbered(names))
    elif hasattr(frame, "columns") and hasattr(frame, "rename"):
        names = list(frame.columns)
        frame = frame.rename(dict(zip(names, _numbered(names), strict=True)))
    else:
        raise InputError(
            f"{where} must be a path or a data frame, not {type(frame).__name__}. "
            "For matrices, use nodebits.Graph(adjacency, features)."
        )
    if not names:
        raise InputError(f"{where} has no columns.")
    database.connection.register("frame", frame)
    spelling = Spelling(where, options.decimal or ".", options.date_format)
    relation = database.connection.view("frame")
    table = typed_table(database, relation, spelling, names, keeps_structs=options.old_rules)
    table.index_columns = index_columns
    return table


def _numbered(names: list[str]) -> list[str]:
    return [f"c{place}" for place in range(len(names))]


def _plain_pandas(
    frame: "pd.DataFrame | pd.Series", options: ReadOptions, of_nodes: bool
) -> tuple["pd.DataFrame", list[str], int]:
    """A frame that DuckDB can scan, its columns' names, and how many of them were the index."""
    import pandas as pd

    if frame.ndim == 1:  # such as the result of groupby(...).size()
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    names = [
        "_".join(filter(None, map(str, name))) if frame.columns.nlevels > 1 else str(name)
        for name in frame.columns
    ]
    index = frame.index
    levels = ["" if name is None else str(name) for name in index.names]
    if levels == ["", ""] and not of_nodes:  # such as the result of stack()
        levels = ["source", "target"]
    is_row_numbers = levels == [""] and index.equals(pd.RangeIndex(len(index)))
    is_repeat = levels != [""] and set(levels) <= set(names)  # set_index(..., drop=False)
    if is_repeat or (not of_nodes and (is_row_numbers or options.old_rules)):
        levels = []
    frame = frame.set_axis(_numbered(names), axis=1)
    frame = frame.rename_axis([f"index{level}" for level in range(index.nlevels)])
    frame = frame.reset_index(drop=not levels)
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.SparseDtype):
            frame[name] = frame[name].sparse.to_dense()
        elif isinstance(dtype, pd.PeriodDtype):
            frame[name] = frame[name].dt.to_timestamp()
        elif isinstance(getattr(dtype, "categories", dtype), pd.IntervalIndex | pd.IntervalDtype):
            frame[name] = frame[name].astype("category").cat.rename_categories(str).astype(object)
        elif dtype == "float16":
            frame[name] = frame[name].astype("float32")
    return frame, [*levels, *names], len(levels)
