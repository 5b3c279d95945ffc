"""The update command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.graph_input import Input
from nodebits.cli.options import ModelFile, grouped
from nodebits.cli.output import check_model_output, note, working
from nodebits.errors import InputError


@grouped
def update(
    model_file: ModelFile,
    data: Input,
    output: Annotated[
        Path | None, Option("-o", "--output", help="Save here, not over MODEL.")
    ] = None,
    refresh: Annotated[
        bool, Option("--refresh", help="Also recompute the old nodes' codes.")
    ] = False,
) -> None:
    """Add new nodes and edges to a model. Old codes stay as they are."""
    from nodebits.api import edit
    from nodebits.models.inductive import InductiveModel

    check_model_output(output or model_file, *data.files)
    with edit(model_file, output) as model:
        if not isinstance(model, InductiveModel):
            raise InputError(
                f"{type(model).__name__} cannot add nodes to a model. Embed the graph again."
            )
        before, part = len(model.collection_), data.read(model.collection_.reading)
        with working():
            added = len(model.extend(part))
            if refresh:
                model.refresh()
    old = "were recomputed" if refresh else "are unchanged"
    note(f"Added {added:,} nodes to {output or model_file}. The other {before:,} codes {old}.")
