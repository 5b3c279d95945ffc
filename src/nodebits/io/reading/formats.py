"""Stage 2: identifies a file's format by its name and its first bytes, or refuses it by name."""

import json
import re
from pathlib import PurePath

from nodebits.errors import InputError
from nodebits.io.reading.files import WORKBOOK_SUFFIXES, File

MATRIX_FORMATS = ("mat", "npz", "npy", "mtx")
NETWORK_FORMATS = ("graphml", "gml", "gexf", "multiline_adjlist")
TEXT_FORMATS = ("table", "adjlist", "konect", "matrix", "excel")
FORMATS = (
    *TEXT_FORMATS,
    "parquet",
    "json",
    "jsonl",
    "pajek",
    "sif",
    *MATRIX_FORMATS,
    *NETWORK_FORMATS,
)
_HEAD_BYTES = 2**16
_SUFFIXES = {name: name for name in FORMATS if name not in ("table", "matrix", "konect", "excel")}
_SUFFIXES |= {"pq": "parquet", "adj": "adjlist", "mm": "mtx", "cyjs": "json", "ndjson": "jsonl"}
_SUFFIXES |= {suffix[1:]: "excel" for suffix in WORKBOOK_SUFFIXES}

_CONVERT = "which nodebits does not read. Convert it to CSV, Parquet or GraphML"
_PICKLE = "a pickle, which can run code when opened. Save it as CSV, Parquet or .npz"
_REFUSED_SUFFIXES = {
    "nb": "a saved model, where a graph's data was expected",
    **dict.fromkeys(("pkl", "pickle", "gpickle", "pt", "pth"), _PICKLE),
    **dict.fromkeys(("dot", "gv"), f"in Graphviz's DOT format, {_CONVERT}"),
    **dict.fromkeys(("nt", "nq", "ttl", "n3", "rdf", "owl", "jsonld"), f"RDF, {_CONVERT}"),
    **dict.fromkeys(("g6", "s6", "d6", "graph6", "sparse6"), f"in a graph6 format, {_CONVERT}"),
    **dict.fromkeys(("yaml", "yml"), f"YAML, {_CONVERT}"),
    "metis": f"in METIS format, {_CONVERT}",
    "tgf": f"in the Trivial Graph Format, {_CONVERT}",
    "lgl": f"in LGL format, {_CONVERT}",
}

# Each pattern is matched at the start of the file, or else after its leading comments.
_SIGNATURES = {
    r"PAR1[\x00-\x1f]": "parquet",
    r"\x93NUMPY": "npy",
    r"MATLAB \d\.\d MAT-file": "mat",
    r"(?i)%%?MatrixMarket": "mtx",
    r"% ?(sym|asym|bip)\s+\w+\s": "konect",
    r"(?s)\s*<.*<graphml\b|\s*<graphml\b": "graphml",
    r"(?s)\s*<.*<gexf\b|\s*<gexf\b": "gexf",
    r'\s*(\{\s*"|\[\s*[{\[])': "json",
    r"(?i)\s*\*(vertices\s+\d|network\b)": "pajek",
    r"(?i)\s*((creator|version)\b.*\s+){0,2}graph\s*\[": "gml",
}
_REFUSED_SIGNATURES = {
    r"\s*(strict\s+)?(di)?graph\b[^\n{,]*\s*\{(?!['}].*\n\S+ \S+ \{)": "in Graphviz's DOT format",
    r"(?s)\s*(@prefix|@base|PREFIX)\s[^\n]*<|\s*<.*<rdf:RDF": "RDF",
    r"\s*(<[^>\s]+>|_:\S+)\s+<[^>\s]+>\s+.*\.[ \t\r]*(\n|$)": "RDF",
    r"(?is)\s*<.*XGMML": "XGMML",
    r"(?i)\s*<(!doctype html|html|table)\b": "HTML",
    r"\s*<(\?xml|!DOCTYPE|!--|\w+>\s*<)": "XML other than GraphML or GEXF",
    r"(?i)\s*dl\b[\s,]*(n[rcm]?\s*=\s*\d|format\s*=)": "in UCINET's DL format",
    r"(?i)\s*nodedef\s*>": "in GUESS's GDF format",
    r"(?i)\s*\*(node|tie) (data|properties)": "in NetDraw's VNA format",
    r"(?>\d+( +[^\d\s].*)?\r?\n){2,}+#\s*\n\d+ \d": "in the Trivial Graph Format",
    r"\s*\(tlp\b": "in Tulip's format",
    r"\s*LEDA\.GRAPH": "in LEDA's format",
    r"(c\b.*\n|\s)*p +(edges?|col|sp|max|min|tw|td|mat) +\d+ +\d+": "in DIMACS format",
    r">>(graph|sparse|digraph)6<<": "in a graph6 format",
    r"(.*\n){2}[RPCI][SUHZR][AE] +\d+ +\d+ +\d+": "in Harwell-Boeing format",
    r"(?i)\s*(create|merge)\s*\(\w*:": "a Cypher script",
    r"(?im)(\s*--.*\n)*\s*(create table|insert into|begin transaction|pragma) ?\S": "an SQL script",
    r"\s*\|.*\|\s*\n\|[-:| ]{3,}\|": "a Markdown table",
    r"\s*\\begin\{": "LaTeX",
    r"SQLite format 3\x00": "an SQLite database",
    r"ARROW1\x00|FEA1[\x00-\x08]|\xff\xff\xff\xff": "in Arrow's IPC or Feather format",
    r"ORC[\x00-\x09\x0b-\x1f]|ORC\n[\x00-\x1f]": "in ORC format",
    r"Obj\x01": "in Avro format",
    r"\x89HDF": "in HDF5 format",
    r"\x80[\x02-\x05]": "a pickle",
    r"\x1f\x8b": "compressed by gzip, under a name that does not end in .gz",
    r"PK\x03\x04": "a zip archive or a workbook, under a name that does not say so",
    r"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed by neither gzip nor zip",
    r"(?s).{257}ustar[\x00 ]": "a tar archive",
}
_COMMENTS = re.compile(r"(\s*(#|%|//).*\n)*")
_NETWORKX_LIST = re.compile(r"#.*\n# GMT .*\n#.*\n")


def identify(file: File) -> str:
    """One of ``FORMATS``. Only a file that shows no other format is a table."""
    if file.path.is_dir():
        return "parquet"
    suffix = "xlsx" if file.sheet else PurePath(file.name).suffix[1:]
    if suffix in _REFUSED_SUFFIXES:
        raise InputError(f"{file} is {_REFUSED_SUFFIXES[suffix]}.")
    named = _SUFFIXES.get(suffix, "adjlist" if "adjlist" in file.name else None)
    if named not in (None, "adjlist", "json", "jsonl") or not file.is_lasting:
        return named or "table"
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").decode("latin-1")
    if named == "jsonl":
        return "json" if re.match(r"\s*\[\s*\{", head) else named
    shown = named if named == "json" else _by_signature(head, _SIGNATURES)
    if shown == "json" and _is_json_lines(head):
        return "jsonl"
    if _NETWORKX_LIST.match(head):
        return "multiline_adjlist" if re.search(r"\{.*\}\r?\n", head) else "adjlist"
    if shown is not None:
        return shown
    refused = "in METIS format" if _is_metis(head, suffix) else None
    if refused := refused or _by_signature(head, _REFUSED_SIGNATURES):
        raise InputError(f"{file} is {refused}, {_CONVERT}.")
    return named or ("graphml" if suffix == "xml" else "table")


def _by_signature(head: str, signatures: dict[str, str]) -> str | None:
    texts = head[:4096], _COMMENTS.sub("", head, count=1)[:4096]
    found = (name for form, name in signatures.items() for text in texts if re.match(form, text))
    return next(found, None)


def _is_json_lines(head: str) -> bool:
    first, _, rest = head.lstrip().partition("\n")
    try:
        return bool(rest.strip()) and isinstance(json.loads(first), dict | list)
    except (ValueError, RecursionError):
        return False


def _is_metis(head: str, suffix: str) -> bool:
    """A line with the numbers of nodes and edges, and then line i lists the neighbours of i."""
    lines = [line.split() for line in head.splitlines()[:500] if not line.startswith("%")]
    if len(head) >= _HEAD_BYTES - 3:
        lines = lines[:-1]  # it may be cut off
    if len(lines) < 4 or not 2 <= len(lines[0]) <= 4:
        return False
    if not all(re.fullmatch(r"[0-9]{1,18}", word) for line in lines for word in line):
        return False
    filled = [line for line in lines if line]
    has_weights = len(lines[0]) > 2 and re.fullmatch("[01]{1,3}", lines[0][2])
    starts_repeat = len({line[0] for line in filled}) < len(filled)  # an adjacency list's do not
    if len(set(map(len, filled))) > 2 and (suffix == "graph" or (has_weights and starts_repeat)):
        return True
    lists = {node: set(map(int, line)) for node, line in enumerate(lines[1:], 1)}
    pairs = [(node, other) for node in lists for other in lists[node] if other in lists]
    is_mutual = all(node != other and node in lists[other] for node, other in pairs)
    return len(pairs) > 4 and is_mutual and int(lines[0][0]) >= max(node for node, _ in pairs)
