"""JSON that maps each id to its features."""

import json
from functools import partial

import numpy as np

from nodebits.errors import InputError
from nodebits.graph.ids import as_ids
from nodebits.io.reading.column_names import LABEL_FILE_WORDS
from nodebits.io.reading.files import File
from nodebits.io.reading.parsing.contents import NodeValues, columns_of
from nodebits.io.reading.read_options import ReadOptions


def _distinct_keys(where: str, pairs: list[tuple[str, object]]) -> dict[str, object]:
    merged = dict(pairs)
    if len(merged) < len(pairs):
        for key, value in pairs:
            if merged[key] != value:
                raise InputError(f"{where} gives {key!r} twice, with different values. Keep one.")
    return merged


def read_json(file: File, options: ReadOptions) -> NodeValues:
    """``{id: [feature, ...]}``, ``{id: {feature: value}}``, ``{id: vector}`` or ``{id: label}``."""
    with file.open_text(options.encoding) as text:
        try:
            content = json.load(text, object_pairs_hook=partial(_distinct_keys, str(file)))
        except RecursionError:
            raise InputError(
                f"{file} is nested too deeply. Features nest two levels deep."
            ) from None
        except json.JSONDecodeError as error:
            raise InputError(f"{file} is not valid JSON: {error}.") from None
    if not isinstance(content, dict) or not content:
        raise InputError(
            f'{file} must map each id to its features, like {{"17": [3, 8], "18": [2]}}.'
        )
    ids, values = as_ids([key.strip() for key in content]), list(content.values())
    if any(word in file.name for word in LABEL_FILE_WORDS):
        return NodeValues(str(file), ids, {"label": np.array(values, object)})
    records = [value if isinstance(value, dict) else {} for value in values]
    if any(isinstance(item, str | list) for record in records for item in record.values()):
        return NodeValues(str(file), ids, columns_of(records))
    return NodeValues(str(file), ids, {"features": values})
