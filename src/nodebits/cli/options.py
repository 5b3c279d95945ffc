"""The options that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from nodebits.errors import InputError

if TYPE_CHECKING:
    from nodebits.models.base import Estimator
    from nodebits.models.catalogue import Home

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.", show_default=False)]


Output = Annotated[
    Path | None, Option("-o", "--output", help="Write to this .csv, .tsv or .parquet file.")
]


Seed = Annotated[int, Option(help="The same seed gives the same result.")]


Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any other parameter, as in Python."),
]


AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@dataclass
class Place:
    """Where to work on a graph that is too large for memory."""

    memory: Annotated[
        str | None, Option(metavar="SIZE", help="Keep the graph on disk, within e.g. 4GB.")
    ] = None
    work: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where to keep it. Default: beside the output.")
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, from Parquet.")
    ] = None

    @property
    def given(self) -> dict[str, Any]:
        return {"memory": self.memory, "work": self.work, "client": self.scheduler}


@dataclass
class Method:
    """Which method to fit. An option that is not given keeps the method's own default."""

    method: Annotated[
        str,
        Option(
            help="embedder, bane, lqanr, sketchbane, deepwalk, node2vec, tadw, hsca, lane or vgae."
        ),
    ] = "embedder"
    dimensions: Annotated[
        int | None, Option(help="The length of a code. Default: 128 for embedder.")
    ] = None
    task: Annotated[
        str | None, Option(help="What embedder's codes are for: similarity or links.")
    ] = None
    hops: Annotated[int | None, Option(help="How many hops bane or lqanr smooths over.")] = None
    gamma: Annotated[float | None, Option(help="How strongly bane smooths, from 0 to 1.")] = None
    levels: Annotated[int | None, Option(help="Values per dimension for lqanr: 2, 3, 5, 7...")] = (
        None
    )
    settings: Settings = None
    seed: Seed = 0

    def build(self) -> dict[str, Any]:
        """Each method in the comma-separated list, with the given options that it takes."""
        from nodebits.models.catalogue import METHODS

        given = {
            name: getattr(self, name) for name in ("dimensions", "task", "hops", "gamma", "levels")
        }
        return configured(
            self.method.replace(" ", "").split(","), METHODS, given, self.settings, self.seed
        )


def configured(
    names: list[str],
    methods: dict[str, "Home"],
    given: Mapping[str, object],
    settings: list[str] | None,
    seed: int,
) -> dict[str, "Estimator"]:
    """The named estimators. Each gets the settings that it takes, and none may go unused."""
    from nodebits.models.catalogue import method_class

    given = {name: value for name, value in given.items() if value is not None}
    given |= dict(map(_setting, settings or ()))
    models = {name: method_class(name, methods)(random_state=seed) for name in names}
    taken = {name for model in models.values() for name in model.get_params()}
    if unknown := [name for name in given if name not in taken]:
        raise InputError(
            f"The method {','.join(names)} has no setting {unknown[0]!r}. "
            f"It takes: {', '.join(sorted(taken))}. Choose another with --method."
        )
    for model in models.values():
        model.set_params(
            **{name: value for name, value in given.items() if name in model.get_params()}
        )
    return models


def _setting(text: str) -> tuple[str, object]:
    import json

    name, _, value = text.partition("=")
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:
        return name.replace("-", "_"), value


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options: Typer sees its fields, the command the object."""
    parameters = inspect.signature(command).parameters
    groups = {
        n: p.annotation
        for n, p in parameters.items()
        if hasattr(p.annotation, "__dataclass_fields__")
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [
        member
        for name, own in parameters.items()
        for member in members.get(name, {name: own}).values()
    ]

    @functools.wraps(command)
    def run(**values: object) -> None:
        objects = {
            name: groups[name](**{key: values.pop(key) for key in keys})
            for name, keys in members.items()
        }
        command(**objects, **values)

    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
