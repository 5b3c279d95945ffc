"""Reads a file of nodes that must never be results."""

import csv
from pathlib import Path

import numpy as np

from nodebits.collection.nodes import Collection
from nodebits.errors import InputError
from nodebits.graph.ids import as_texts
from nodebits.runtime import progress


def blocked_nodes(nodes: Collection, path: Path) -> np.ndarray:
    """A mask of the nodes whose id, id without its kind, or name is a line or its first cell."""
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 text with an id a line: {error}.") from error
    ids = as_texts(nodes.ids).tolist()
    spellings = [ids]
    if (kinds := nodes.column("kinds")) is not None:
        spellings.append([node.removeprefix(f"{k}:") for node, k in zip(ids, kinds, strict=True)])
    if (names := nodes.column("names")) is not None:
        spellings.append(names.tolist())
    known = set().union(*spellings)
    listed = [next(filter(known.__contains__, _readings(line)), None) for line in lines if line]
    if unknown := listed[1:].count(None):  # the first line may be a header
        if not any(listed):
            raise InputError(
                f"No line of {path} starts with a node's id or name. Ids here look like {ids[0]!r}."
            )
        progress.tell(f"{unknown:,} lines of {path} name no node of the model.")
    elif listed == [None]:
        progress.tell(f"The one line of {path} names no node, so nothing is excluded.")
    left, blocked = set(listed) - {None}, np.zeros(len(ids), bool)
    for texts in spellings:  # an exact id is never taken for another node's name as well
        blocked |= np.fromiter(map(left.__contains__, texts), bool, len(ids))
        left = left.difference(texts)
    return blocked


def _readings(line: str) -> list[str]:
    cells = [next(csv.reader([line], delimiter=mark))[0].strip() for mark in ",;\t"]
    return [line, *cells, *(cell.removesuffix(".0") for cell in cells)]
