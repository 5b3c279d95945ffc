"""Joins the template, the scripts and the data into one HTML file that needs no network."""

import base64
import html
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from importlib import resources
from pathlib import Path
from string import Template

import numpy as np

from nodebits.errors import import_extra

_FILES = resources.files("nodebits.report")
_PIECE_BYTES = 3 * 2**22  # browsers limit the length of one string
_QUICK, _USUAL, _LARGE_BYTES = 1, 6, 2**23


def paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{html.escape(line)}</p>" for line in lines)


def plotting_library() -> str:
    return import_extra("plotly.offline", "plot").get_plotlyjs()


def write_page(path: Path, markup: Mapping[str, str], parts: Mapping[str, object]) -> None:
    """``markup`` fills the template as it is. scripts/unpack.js reads the ``parts``."""
    before, after = _FILES.joinpath("page.html").read_text("utf-8").split("$parts")
    style = _FILES.joinpath("page.css").read_text("utf-8")
    fields = {**markup, "style": style, "modules": _import_map()}
    # A file's name may hold bytes that are not text.
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.write(Template(before).substitute(fields))
        for name, value in parts.items():
            file.writelines(_part(name, value))
        file.write(Template(after).substitute(fields))


def _import_map() -> str:
    """Each script is a module at a data address, so that they need no bundler."""
    scripts = (file for file in _FILES.joinpath("scripts").iterdir() if file.name.endswith(".js"))
    imports = {
        f"page/{script.name}": "data:text/javascript;base64," + _base64(script.read_bytes())
        for script in sorted(scripts, key=lambda script: script.name)
    }
    return json.dumps({"imports": imports})


def _part(name: str, value: object) -> Iterator[str]:
    """An array or a JSON value, compressed. As base64, users' text cannot be taken for markup."""
    if isinstance(value, np.ndarray):
        kind, content = value.dtype.name, value.astype(value.dtype.newbyteorder("<")).tobytes()
    else:
        kind, content = "json", json.dumps(value, separators=(",", ":")).encode()
    compressed = zlib.compress(content, _QUICK if len(content) > _LARGE_BYTES else _USUAL)
    yield f'<div data-name="{name}" data-type="{kind}">'
    for start in range(0, len(compressed), _PIECE_BYTES):
        piece = _base64(compressed[start : start + _PIECE_BYTES])
        yield f'<script type="text/plain">{piece}</script>'
    yield "</div>"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
