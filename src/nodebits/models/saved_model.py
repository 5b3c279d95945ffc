"""Saves a model, and opens one: whole, or only the parts that a job needs."""

import copy
import gc
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodebits.codes.embedding import Embedding
from nodebits.collection.nodes import Collection
from nodebits.collection.storage import collection_parts, read_collection
from nodebits.io.archive import Archive, write_archive
from nodebits.io.archive.zip_layout import Revision
from nodebits.io.atomic import locked
from nodebits.io.output_checks import check_model_name
from nodebits.models.catalogue import EVERY_METHOD, method_class, method_name
from nodebits.runtime.aliases import FilePath
from nodebits.search.searcher import Searcher

if TYPE_CHECKING:
    from nodebits.models.base import Estimator


class SavedModel:
    """A model file's parts, each read on first use. Only ``model`` imports scikit-learn."""

    def __init__(self, path: FilePath) -> None:
        self.archive = Archive(path)
        with self.archive.reading():
            about = self.archive.read("about")
            self.method: str = about["method"]
            self.parameters: dict[str, Any] = about["parameters"]
            self.summary: list[str] = about["summary"]
            self.title = EVERY_METHOD[self.method].title

    @cached_property
    def nodes(self) -> Collection:
        return read_collection(self.archive)

    @property
    def embedding(self) -> Embedding:
        return self.nodes.embedding

    def searcher(self) -> Searcher:
        return Searcher(self.nodes, lambda: self.model.searcher().get_encoder())

    @cached_property
    def model(self) -> "Estimator":
        model = method_class(self.method, EVERY_METHOD)(**self.parameters)
        with self.archive.reading():
            for key, value in self.archive.read("fitted").items():
                setattr(model, model.saved_fields[key], value)
        model.collection_, model.summary_ = self.nodes, self.summary
        model.mapped_file_ = self.archive.revision
        return model


def save_model(model: "Estimator", path: FilePath, codes_only: bool) -> None:
    check_model_name(path)
    with locked(path):
        if _is_file(model.mapped_file_, Path(path)):
            _unmap(model)
        about = {
            "method": method_name(type(model)),
            "parameters": model.get_params(),
            "summary": model.summary_,
        }
        fitted = {key: getattr(model, name) for key, name in model.saved_fields.items()}
        nodes = model.collection_.codes_only() if codes_only else model.collection_
        write_archive(path, {"about": about, "fitted": fitted, **collection_parts(nodes)})


def _is_file(revision: Revision | None, path: Path) -> bool:
    if revision is None or not path.is_file():
        return False
    return (path.stat().st_dev, path.stat().st_ino) == (revision.device, revision.inode)


def _unmap(model: "Estimator") -> None:
    """Bring the model into memory, since Windows refuses to replace a file that is mapped."""
    model.mapped_file_ = None
    for name in model.saved_fields.values():
        setattr(model, name, copy.deepcopy(getattr(model, name)))
    model.collection_ = copy.deepcopy(model.collection_.compacted())
    gc.collect()
