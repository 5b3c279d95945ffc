"""The names under which dataclasses are saved, which stay when a class or field is renamed."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

Saved = TypeVar("Saved")


@dataclasses.dataclass(frozen=True)
class SavedForm:
    kind: type
    tag: str
    fields: dict[str, str]
    """The name of the field that each key of the file stands for."""
    lazy_keys: frozenset[str]


FORM_OF_TAG: dict[str, SavedForm] = {}
FORM_OF_CLASS: dict[type, SavedForm] = {}


def saved_as(tag: str, keys: str, lazy: str = "") -> Callable[[type[Saved]], type[Saved]]:
    """Let a dataclass be saved under ``tag``, with one of the ``keys`` for each field, in order.

    Tags and keys are part of the file format. A field may be added later if its default keeps
    what earlier files meant. The arrays of the ``lazy`` keys open as a ``SavedArray``, so that a
    job that does not need them does not read them.
    """

    def register(kind: type[Saved]) -> type[Saved]:
        names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
        fields = dict(zip(keys.split(), names, strict=True))
        form = SavedForm(kind, tag, fields, frozenset(lazy.split()))
        if tag in FORM_OF_TAG and FORM_OF_TAG[tag].kind.__qualname__ != kind.__qualname__:
            raise TypeError(f"The tag {tag!r} already stands for {FORM_OF_TAG[tag].kind}.")
        FORM_OF_TAG[tag] = FORM_OF_CLASS[kind] = form
        return kind

    return register
