"""The entry points that open a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nodebits.io.atomic import locked
from nodebits.io.output_checks import check_model_name
from nodebits.models.saved_model import SavedModel
from nodebits.models.saving import save_model
from nodebits.runtime.aliases import FilePath


def load(path: FilePath) -> Any:
    """A saved model, with its ``embedding_``. Its arrays are memory-mapped."""
    saved = SavedModel(path)
    saved.archive.check()
    return saved.model if saved.has_codes else saved.predictor


@contextmanager
def edit(path: FilePath, output: FilePath | None = None) -> Iterator[Any]:
    """Open a saved model, and save it, in its place or to ``output``, if the block ends well.

    Other edits of that file, from any thread or process, wait their turn. So none is lost.
    """
    if output is not None:
        check_model_name(output)
    with locked(path if output is None else output):
        model = SavedModel(path).model
        yield model
        save_model(model, path if output is None else output, reopen=True)
