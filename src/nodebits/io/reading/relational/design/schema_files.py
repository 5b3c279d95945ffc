"""A schema as a TOML file that people edit."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from nodebits.errors import InputError
from nodebits.io.reading.files import File, is_path
from nodebits.io.reading.relational.design.schemas import Schema
from nodebits.io.reading.relational.recognition import is_url, without_password
from nodebits.runtime.aliases import FilePath

_ESCAPED = re.compile(r"[\x00-\x1f\x7f]")


def read_schema_file(given: FilePath) -> tuple[Schema, str | list[str] | None]:
    """With its source, where a relative path starts at the file's own folder."""
    path = Path(given).expanduser()
    with File(path).open_text("utf-8-sig") as file:
        text = file.read()
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{given} is not valid TOML: {error}.") from error
    schema, source = Schema.of_data(data, str(given)), data.get("source")
    if source is None:
        return schema, None
    sources = source if isinstance(source, list) else [source]
    if not all(isinstance(item, str) for item in sources):
        raise InputError(f"{given}: source must be a path or a URL in quotes, or a list of paths.")
    found = [
        item if is_url(item) else str(path.parent / Path(item).expanduser()) for item in sources
    ]
    return schema, found if isinstance(source, list) else found[0]


def schema_text(schema: Schema, counts: Mapping[str, int], source: object, folder: Path) -> str:
    """For a file in ``folder``. ``counts`` has each table's number of rows."""
    lines = []
    sources = source if isinstance(source, list | tuple) else [source]
    if all(map(is_path, sources)):
        written = [_from_folder(str(item), folder) for item in sources]
        lines.append(f"source = {_value(written if len(written) > 1 else written[0])}")
    lines += [f"# {_comment(note)}" for note in schema.notes]
    for group, sections in schema.as_data().items():
        for name, settings in sections.items():
            lines += ["", *_section(group, name, settings, counts)]
    for doubt in schema.doubts:
        lines += ["", f"# {_comment(doubt.question)} If so, take the # from its lines."]
        for name, settings in Schema({}, doubt.choices).as_data()["relations"].items():
            lines += [f"# {line}" for line in _section("relations", name, settings, {})]
    return "\n".join(lines).lstrip() + "\n"


def _from_folder(source: str, folder: Path) -> str:
    if is_url(source):
        return without_password(source)
    path = Path(source).expanduser()
    return (
        path if path.is_absolute() else Path(os.path.relpath(path.resolve(), folder.resolve()))
    ).as_posix()


def _section(
    group: str, name: str, settings: Mapping[str, object], counts: Mapping[str, int]
) -> list[str]:
    rows = counts.get(str(settings.get("table")))
    title = f"[{group}.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _value(name)}]"
    title += "" if rows is None else f"  # {rows:,} rows"
    return [title, *(f"{key} = {_value(value)}" for key, value in settings.items())]


def _value(value: object) -> str:
    """JSON's strings, lists and booleans are also TOML's, once DEL is escaped."""
    if isinstance(value, dict):
        return "{{ {} }}".format(", ".join(f"{key} = {_value(v)}" for key, v in value.items()))
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    return _ESCAPED.sub(" ", text)
