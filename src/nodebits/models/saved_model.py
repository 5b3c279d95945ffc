"""Opens a saved model: whole, or only the parts that a job needs."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nodebits.codes.embedding import Embedding
from nodebits.collection.nodes import Collection
from nodebits.collection.storage import read_collection, saved_changes
from nodebits.errors import InputError
from nodebits.io.archive import Archive
from nodebits.io.archive.zip_layout import Revision
from nodebits.models.catalogue import EVERY_METHOD, method_class
from nodebits.runtime.aliases import FilePath
from nodebits.search.searcher import Searcher

if TYPE_CHECKING:
    from nodebits.models.base import Estimator
    from nodebits.models.predictor.estimator import Predictor
    from nodebits.search.ranker import Ranker


@dataclass(frozen=True)
class Origin:
    """The file that a model was opened from or saved to, to which a save can append."""

    revision: Revision
    nodes: Collection
    about: dict[str, Any]
    room: int
    """How many more bytes of changes it takes before rewriting it pays."""
    appended: int
    """How many changes it holds."""
    is_mapped: bool


class SavedModel:
    """A model file's parts, each read on first use. Only ``model`` imports scikit-learn."""

    def __init__(self, path: FilePath) -> None:
        self.archive = Archive(path)
        with self.archive.reading():
            self.about: dict[str, Any] = self.archive.read("about")
            self.method: str = self.about["method"]
            self.parameters: dict[str, Any] = self.about["parameters"]
            self.summary: list[str] = list(self.about["summary"])
            self.title = EVERY_METHOD[self.method].title

    @property
    def has_codes(self) -> bool:
        """False for a Predictor, which is opened by ``predictor`` alone."""
        return "nodes" in self.archive

    @cached_property
    def nodes(self) -> Collection:
        if not self.has_codes:
            raise InputError(
                "This model was made by train --method trees, and holds no codes. "
                "Use it with predict, or make codes with embed."
            )
        return read_collection(self.archive)

    @property
    def embedding(self) -> Embedding:
        return self.nodes.embedding

    def searcher(self) -> Searcher:
        return Searcher(
            self.nodes, lambda: self.model.searcher().get_encoder(), lambda: self.ranker
        )

    @cached_property
    def ranker(self) -> "Ranker | None":
        """A copy, so that it does not keep the file open."""
        if "ranker" not in self.archive:
            return None
        from nodebits.search import ranker  # noqa: F401 (it registers the saved tags)

        return copy.deepcopy(self.archive.read("ranker"))

    @cached_property
    def model(self) -> "Estimator":
        model = method_class(self.method, EVERY_METHOD)(**self.parameters)
        self.fill(model)
        return model

    @cached_property
    def predictor(self) -> "Predictor":
        """It is small, so it is read into memory, and leaves its file free to be replaced."""
        from nodebits.models.predictor.estimator import Predictor

        predictor = Predictor(**self.parameters)
        with self.archive.reading():
            for key, value in self.archive.read("fitted").items():
                setattr(predictor, predictor.saved_fields[key], copy.deepcopy(value))
        predictor.summary_ = self.summary
        return predictor

    def fill(self, model: "Estimator") -> None:
        """Give an estimator of the saved method all that fitting gave it."""
        with self.archive.reading():
            for key, value in self.archive.read("fitted").items():
                setattr(model, model.saved_fields[key], value)
        model.collection_, model.summary_ = self.nodes, self.summary
        model.ranker_ = self.ranker
        model.origin_ = self.origin(self.nodes, is_mapped=True)

    def origin(self, nodes: Collection, is_mapped: bool) -> Origin:
        """For a model whose ``nodes`` are those in this file."""
        archive = self.archive
        appended = len(saved_changes(archive))
        return Origin(archive.revision, nodes, self.about, archive.room, appended, is_mapped)
