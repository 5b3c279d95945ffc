"""The update command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.graph_input import Input
from nodebits.cli.options import ModelFile, grouped
from nodebits.cli.output import check_output, note, working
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
    from nodebits.loading import SavedModel

    output = output or model_file
    check_output(output, *data.files)
    saved = SavedModel(model_file)
    if not hasattr(saved.model, "extend"):
        raise InputError(
            f"{saved.about['method']} cannot add nodes to a model. Embed the graph again."
        )
    part = data.read(saved.about["reading"])
    with working():
        added = saved.model.extend(part)
        if refresh:
            saved.model.refresh()
        saved.model.save(output)
    old = "were recomputed" if refresh else "are unchanged"
    note(f"Added {len(added):,} nodes to {output}. The other {len(saved.embedding):,} codes {old}.")
