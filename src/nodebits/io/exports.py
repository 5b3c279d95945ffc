"""Codes out to other tools, always with their ids."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from nodebits.codes.codecs import BinaryCodec, LinkCodec
from nodebits.codes.embedding import Embedding
from nodebits.errors import InputError, check_choice, import_extra
from nodebits.io import table_writer as tables
from nodebits.io.spreadsheet import escape_cells
from nodebits.runtime import progress
from nodebits.runtime.aliases import FilePath
from nodebits.runtime.blocks import map_rows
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
_WITHOUT_IDS = ("npy", "faiss")
# Readers would split such a cell, trim it, skip it as empty or take it for a comment.
_NEEDS_QUOTES = re.compile(r'[,"\t\r\n]|^[\s#]|\s$|^$')
_VALUES_PER_CHUNK = 2**22
_VALUES_PER_PARQUET_PART = 2**26


def export_format(path: FilePath, format: str | None = None) -> str:
    ending = Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]
    if format is None and (format := _ENDINGS.get(ending, ending)) not in FORMATS:
        raise InputError(
            f"Cannot tell a format from the name {path}. Give --format: {', '.join(FORMATS)}."
        )
    check_choice("format", format, FORMATS)
    if format == "parquet":
        tables.check_parquet_name(path)
    return str(format)


def export_paths(path: FilePath, format: str | None = None) -> list[Path]:
    """Every file that ``export`` will write. A name that it would refuse is refused here."""
    path = Path(path)
    if export_format(path, format) in _WITHOUT_IDS:
        return [path, path.parent / f"{path.stem}.ids.csv"]
    return [path]


def export(
    codes: Embedding,
    path: FilePath,
    format: str | None = None,
    packed: bool = False,
    links: str | None = None,
) -> list[Path]:
    """Write codes in the format that ``format`` or the file's ending names.

    ``packed`` gives npy and Parquet files bytes in place of values. The formats that have no
    place for ids (npy and faiss) get a second file, ``NAME.ids.csv``, which holds them exactly.
    With ``links`` as "results" or "queries", the Hamming distance from a query to a result is that
    of ``links(rerank=False)``. Returns the files written.
    """
    format, paths = export_format(path, format), export_paths(path, format)
    if packed and format not in ("npy", "parquet"):
        raise InputError(f"--packed applies to npy and Parquet, not to {format}.")
    codes = codes if links is None else _with_penalty_bits(codes, links)
    with progress.stage("Writing"):
        if format == "parquet":
            columns = _packed_columns if packed else Embedding.columns
            chunks = map(columns, _chunks(codes, _VALUES_PER_PARQUET_PART))
            tables.write_parquet(path, chunks, "id, unhex(code) AS code" if packed else "*")
        elif format in _WITHOUT_IDS:
            # Both are written before either replaces an earlier file.
            with tables.open_output(path) as stream, tables.open_output(paths[1]) as ids_stream:
                if format == "npy":
                    np.save(stream, codes.packed if packed else np.asarray(codes))
                else:
                    stream.write(_faiss_index(codes).data)
                stream.flush()
                ids_stream.writelines(map(str.encode, _id_lines(codes.ids)))
        else:
            with tables.open_output(path) as stream:
                stream.writelines(map(str.encode, _TEXT_FORMATS[format](codes)))
    return paths


def _with_penalty_bits(codes: Embedding, side: str) -> Embedding:
    """Further bits, of which a result has as many set as its penalty, and a query none."""
    check_choice("links", side, ("results", "queries"))
    if not isinstance(codes.codec, LinkCodec):
        return codes
    width, most = codes.dimensions, codes.codec.most_penalty

    def widened(packed: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        further = (np.arange(most) < penalties[:, None]) & (side == "results")
        return np.packbits(np.hstack([np.unpackbits(packed, axis=1, count=width), further]), axis=1)

    data = map_rows(widened, codes.packed, codes.penalties)
    return Embedding.unchecked(data, BinaryCodec(width + most), codes.ids)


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

    values = np.asarray(codes)
    write = format_floats if values.dtype.kind == "f" else format_rows
    texts = run_tasks(lambda rows: write(values[rows], ord(separator)), row_blocks(len(values)))
    return b"".join(texts).decode().split("\n")[:-1]


def _csv_cells(texts: list[str]) -> list[str]:
    """Each text as it is, or in quotes where it needs them."""
    if all(texts) and not re.search(r'[,"\s#]', "".join(texts)):  # the usual case, quickly
        return texts
    return ['"' + t.replace('"', '""') + '"' if _NEEDS_QUOTES.search(t) else t for t in texts]


def _id_lines(ids: np.ndarray) -> Iterator[str]:
    """For programs, so no id is escaped for spreadsheets."""
    yield "id\n"
    for rows in row_blocks(len(ids), 2**16):
        block = ids[rows].tolist()
        yield "\n".join(_csv_cells(block) if ids.dtype == object else map(str, block)) + "\n"


def _joined(starts: list[int] | list[str], ends: list[str]) -> str:
    return "".join([f"{start}{end}\n" for start, end in zip(starts, ends, strict=True)])


def _delimited(separator: str) -> Callable[[Embedding], Iterator[str]]:
    def lines(codes: Embedding) -> Iterator[str]:
        yield separator.join(codes.take(slice(0)).columns()) + "\n"
        for chunk in _chunks(codes):
            ids = chunk.ids.tolist()
            if chunk.ids.dtype == object:
                ids = _csv_cells(escape_cells(ids))
            yield _joined(ids, _value_lines(chunk, separator))

    return lines


def _word2vec(codes: Embedding) -> Iterator[str]:
    yield f"{len(codes)} {codes.dimensions}\n"
    for chunk in _chunks(codes):
        ids = chunk.ids.tolist()
        if chunk.ids.dtype == object and (spaced := [i for i in ids if i.split() != [i]]):
            raise InputError(
                f"word2vec text cannot hold an empty id, or an id with a space: {spaced[0]!r}. "
                "Use CSV."
            )
        yield _joined(ids, _value_lines(chunk, " "))


def _pgvector(codes: Embedding) -> Iterator[str]:
    """COPY's text format: ``bit(d)`` for binary codes, and ``vector(d)`` for the others."""
    for chunk in _chunks(codes):
        if codes.codec.metric == "hamming":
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
    faiss = import_extra("faiss", "faiss")
    if codes.codec.metric == "hamming":
        binary = faiss.IndexBinaryFlat(8 * codes.packed.shape[1])
        binary.add(np.ascontiguousarray(codes.packed))
        return faiss.serialize_index_binary(binary)
    index = faiss.IndexFlatIP(codes.dimensions)
    for chunk in _chunks(codes):
        index.add(codes.codec.comparable(chunk.data))
    return faiss.serialize_index(index)


_TEXT_FORMATS = {
    "csv": _delimited(","),
    "tsv": _delimited("\t"),
    "word2vec": _word2vec,
    "pgvector": _pgvector,
}
