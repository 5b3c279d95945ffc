"""Saves a model: by appending its changes to the file that it came from, or as a whole file."""

import copy
import gc
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from nodebits.collection.storage import MOST_CHANGES, base_part, change_name
from nodebits.io.archive import Archive, append_to_archive
from nodebits.io.archive.writer import write_parts
from nodebits.io.atomic import locked, remove_drafts, replacing
from nodebits.io.output_checks import check_model_name
from nodebits.models.catalogue import method_name
from nodebits.models.saved_model import SavedModel
from nodebits.runtime.aliases import FilePath

if TYPE_CHECKING:
    from nodebits.models.base import Estimator

Contents = Literal["everything", "codes only", "serving"]


def save_model(
    model: "Estimator", path: FilePath, contents: Contents = "everything", reopen: bool = False
) -> None:
    """With ``reopen``, a model that replaces its own file moves to the new one, not into memory.

    No other thread may use it meanwhile.
    """
    check_model_name(path)
    with locked(path):
        is_own_file = _is_own_file(model, Path(path))
        if is_own_file and contents == "everything" and _appended(model, path, reopen):
            return
        is_mapped = model.origin_ is not None and model.origin_.is_mapped
        must_unmap = is_own_file and is_mapped  # Windows refuses to replace a mapped file
        with replacing(path) as draft:
            write_parts(draft, _parts(model, contents))
            if must_unmap:
                (_forget_file if reopen else _copy_into_memory)(model)
        if must_unmap and reopen:
            SavedModel(path).fill(model)
        elif contents == "everything" and (must_unmap or not is_mapped) and Path(path).is_file():
            model.origin_ = SavedModel(path).origin(model.collection_, is_mapped=False)


def _about(model: "Estimator") -> dict[str, object]:
    method, parameters = method_name(type(model)), model.get_params()
    return {"method": method, "parameters": parameters, "summary": model.summary_}


def _parts(model: "Estimator", contents: Contents) -> dict[str, object]:
    fitted = {key: getattr(model, name) for key, name in model.saved_fields.items()}
    nodes = model.collection_
    if contents == "codes only":
        nodes = nodes.codes_only()
    elif contents == "serving":
        nodes = nodes.for_serving()
        fitted |= {"encoder": None} if "encoder" in fitted else {}
    parts: dict[str, object] = {"about": _about(model), "fitted": fitted, "nodes": base_part(nodes)}
    return parts if model.ranker_ is None else parts | {"ranker": model.ranker_}


def _is_own_file(model: "Estimator", path: Path) -> bool:
    if model.origin_ is None or not path.is_file():
        return False
    status, revision = path.stat(), model.origin_.revision
    return (status.st_dev, status.st_ino) == (revision.device, revision.inode)


def _appended(model: "Estimator", path: FilePath, even_if_none: bool) -> bool:
    """Append the model's new changes, if the file is as it was and has room for them."""
    origin, nodes = model.origin_, model.collection_
    if origin is None or nodes.base_columns is not origin.nodes.base_columns:
        return False
    changes = nodes.changes[len(origin.nodes.changes) :]
    if not (changes or even_if_none) or origin.appended + len(changes) > MOST_CHANGES:
        return False
    if origin.room <= sum(change.size for change in changes) or origin.about != _about(model):
        return False
    if Archive(path).revision != origin.revision:
        return False
    remove_drafts(path)
    if changes:
        first = origin.appended + 1
        parts = {change_name(number): change for number, change in enumerate(changes, first)}
        append_to_archive(path, change_name(first), parts)
        model.origin_ = SavedModel(path).origin(nodes, origin.is_mapped)
    return True


def _copy_into_memory(model: "Estimator") -> None:
    model.origin_ = None
    for name in model.saved_fields.values():
        setattr(model, name, copy.deepcopy(getattr(model, name)))
    model.collection_ = copy.deepcopy(model.collection_.compacted())
    gc.collect()


def _forget_file(model: "Estimator") -> None:
    for name in (*model.saved_fields.values(), "collection_", "summary_", "origin_"):
        delattr(model, name)
    gc.collect()
