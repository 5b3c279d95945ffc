"""Codes out to other tools, always with their ids."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError, check_choice, import_extra
from nodebits.io import table_writer as tables
from nodebits.io.atomic import replacing
from nodebits.runtime import progress
from nodebits.runtime.rows import row_blocks
from nodebits.runtime.threads import run_tasks

FORMATS = ("csv", "tsv", "parquet", "npy", "word2vec", "faiss", "pgvector")
_ENDINGS = {
    "txt": "word2vec",
    "vec": "word2vec",
    "emb": "word2vec",
    "index": "faiss",
    "copy": "pgvector",
}
_COPY_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})
_PLAIN_ID = re.compile(r'[^-+=@,"\t\r\n][^,"\t\r\n]*')  # needs no quotes and no apostrophe
_VALUES_PER_CHUNK = 2**22
_VALUES_PER_PARQUET_PART = 2**26


def export_format(path: str | os.PathLike[str], format: str | None = None) -> str:
    ending = Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]
    if format is None and (format := _ENDINGS.get(ending, ending)) not in FORMATS:
        raise InputError(
            f"Cannot tell a format from the name {path}. Give --format: {', '.join(FORMATS)}."
        )
    check_choice("format", format, FORMATS)
    return str(format)


def export(
    codes: Embedding, path: str | os.PathLike[str], format: str | None = None, packed: bool = False
) -> list[Path]:
    """Write codes in the format that ``format`` or the file's ending names.

    ``packed`` gives npy and Parquet files bytes in place of values. The formats that have no
    place for ids (npy and faiss) get a second file, ``NAME.ids.csv``. Returns the files written.
    """
    path, format = Path(path), export_format(path, format)
    if packed and format not in ("npy", "parquet"):
        raise InputError(f"--packed applies to npy and Parquet, not to {format}.")
    with progress.stage("Writing"), replacing(path) as draft:
        if format == "parquet":
            chunks = (
                _packed_columns(c) if packed else c.columns()
                for c in _chunks(codes, _VALUES_PER_PARQUET_PART)
            )
            tables.write_parquet(draft, chunks, "id, unhex(code) AS code" if packed else "*")
            return [path]
        with tables.open_output(draft, path.name) as stream:
            if format == "npy":
                np.save(stream, codes.packed if packed else np.asarray(codes))
            elif format == "faiss":
                stream.write(_faiss_index(codes).data)
            else:
                stream.writelines(text.encode() for text in _TEXT_FORMATS[format](codes))
                return [path]
        ids_path = path.with_suffix(".ids.csv")
        tables.write_table(ids_path, [{"id": codes.ids}])
        return [path, ids_path]


def _chunks(codes: Embedding, values: int = _VALUES_PER_CHUNK) -> Iterator[Embedding]:
    blocks = row_blocks(len(codes), values // codes.dimensions) or [slice(0, 0)]
    for number, rows in enumerate(blocks):
        progress.report(number, len(blocks))
        yield codes.take(rows)


def _packed_columns(codes: Embedding) -> tables.Columns:
    return {
        "id": codes.ids,
        "code": np.array([row.tobytes().hex() for row in codes.packed], object),
    }


def _value_lines(codes: Embedding, separator: str) -> list[str]:
    """Each node's values, with the separator before every one."""
    from nodebits.kernels.text import format_floats, format_rows

    write, values = format_floats if codes.levels is None else format_rows, np.asarray(codes)
    texts = run_tasks(lambda rows: write(values[rows], ord(separator)), row_blocks(len(values)))
    return b"".join(texts).decode().split("\n")[:-1]


def _joined(starts: list[Any], ends: list[str]) -> str:
    return "".join([f"{start}{end}\n" for start, end in zip(starts, ends, strict=True)])


def _delimited(separator: str) -> Callable[[Embedding], Iterator[str]]:
    def lines(codes: Embedding) -> Iterator[str]:
        yield separator.join(codes.take(slice(0)).columns()) + "\n"
        for chunk in _chunks(codes):
            ids = chunk.ids.tolist()
            if chunk.ids.dtype == object and not all(map(_PLAIN_ID.fullmatch, ids)):
                yield from (
                    t.partition("\n")[2] for t in tables.delimited([chunk.columns()], separator)
                )
            else:
                yield _joined(ids, _value_lines(chunk, separator))

    return lines


def _word2vec(codes: Embedding) -> Iterator[str]:
    yield f"{len(codes)} {codes.dimensions}\n"
    for chunk in _chunks(codes):
        ids = chunk.ids.tolist()
        if chunk.ids.dtype == object and (spaced := [i for i in ids if re.search(r"\s", i)]):
            raise InputError(
                f"word2vec text cannot hold an id with a space, such as {spaced[0]!r}. Use CSV."
            )
        yield _joined(ids, _value_lines(chunk, " "))


def _pgvector(codes: Embedding) -> Iterator[str]:
    """COPY's text format: ``bit(d)`` for binary codes, and ``vector(d)`` for the others."""
    for chunk in _chunks(codes):
        if codes.levels == 2:
            digits = np.unpackbits(chunk.packed, axis=1, count=codes.dimensions) + np.uint8(
                ord("0")
            )
            values = [
                f"\t{row.decode()}" for row in digits.view(f"S{codes.dimensions}")[:, 0].tolist()
            ]
        else:
            values = [f"\t[{line[1:]}]" for line in _value_lines(chunk, ",")]
        yield _joined([str(node).translate(_COPY_ESCAPES) for node in chunk.ids.tolist()], values)


def _faiss_index(codes: Embedding) -> np.ndarray:
    """A flat index with this package's ranking. Float codes go in as unit rows."""
    from nodebits.kernels.dense import unit_rows

    faiss = import_extra("faiss", "faiss")
    if codes.levels == 2:
        binary = faiss.IndexBinaryFlat(8 * codes.bytes_per_node)
        binary.add(np.ascontiguousarray(codes.packed))
        return faiss.serialize_index_binary(binary)
    index = faiss.IndexFlatIP(codes.dimensions)
    for chunk in _chunks(codes):
        index.add(unit_rows(chunk.data) if codes.levels is None else np.asarray(chunk, np.float32))
    return faiss.serialize_index(index)


_TEXT_FORMATS = {
    "csv": _delimited(","),
    "tsv": _delimited("\t"),
    "word2vec": _word2vec,
    "pgvector": _pgvector,
}
