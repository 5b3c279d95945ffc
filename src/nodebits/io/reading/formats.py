"""Stage 2: identifies a source's format, or refuses it by name."""

from pathlib import PurePosixPath

from nodebits.errors import InputError
from nodebits.io.reading.files import File

MATRIX_FORMATS = ("mat", "npz", "npy", "mtx")
NETWORK_FORMATS = ("graphml", "gml", "gexf")
FORMATS = ("table", "adjlist", "parquet", "json", *MATRIX_FORMATS, *NETWORK_FORMATS)
_OTHER_SUFFIXES = {"pq": "parquet", "adj": "adjlist", "xml": "graphml", "mm": "mtx"}
_REFUSED = {
    "pkl": "a pickle, which can run code when opened. Save it as CSV, Parquet or .npz",
    "xlsx": "a spreadsheet. Save its sheet as CSV",
    "nb": "a saved model, where a graph's data was expected",
}
_REFUSED |= dict.fromkeys(("pickle", "gpickle", "pt", "pth"), _REFUSED["pkl"])
_REFUSED |= dict.fromkeys(("xls", "ods"), _REFUSED["xlsx"])


def identify(file: File) -> str:
    """One of ``FORMATS``."""
    suffix = PurePosixPath(file.name).suffix[1:]
    if suffix in _REFUSED:
        raise InputError(f"{file} is {_REFUSED[suffix]}.")
    if file.path.is_dir():
        return "parquet"
    if (suffix := _OTHER_SUFFIXES.get(suffix, suffix)) in FORMATS:
        return suffix
    return "adjlist" if "adjlist" in file.name else "table"
