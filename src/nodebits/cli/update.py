"""The commands that edit a saved model: update and remove."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from nodebits.cli.graph_input import Input
from nodebits.cli.options import ModelFile, grouped
from nodebits.cli.output import check_model_output, check_output, note, working
from nodebits.errors import InputError

if TYPE_CHECKING:
    from nodebits.codes.embedding import Embedding
    from nodebits.models.inductive import InductiveModel

SaveAs = Annotated[Path | None, Option("-o", "--output", help="Save here, not over MODEL.")]
Changed = Annotated[
    Path | None,
    Option(metavar="FILE", help="Write the new and changed codes here, in any export format."),
]


@grouped
def update(
    model_file: ModelFile,
    data: Input,
    output: SaveAs = None,
    freeze: Annotated[bool, Option("--freeze", help="Keep the old nodes' codes.")] = False,
    refresh: Annotated[bool, Option("--refresh", help="Then recompute every code.")] = False,
    changed: Changed = None,
) -> None:
    """Add and edit nodes and edges, and encode again the nodes that this touches."""
    if freeze and refresh:
        raise InputError("--freeze keeps the old codes and --refresh recomputes them. Choose one.")
    with _editing(model_file, output, changed, data.files) as model:
        part = data.read(model.collection_.reading)
        with working():
            before = model.collection_
            codes = model.update(part, freeze=freeze)
            codes = model.refresh().embedding_ if refresh else codes
            count = _report_changes(before.differing(codes), changed)
            del before, codes  # these are mapped from the file, which may be replaced
    note(f"New or changed codes: {count:,}. Saved {output or model_file}.")
    if model.collection_.drift.due:
        note(model.collection_.drift.describe())


def remove(
    model_file: ModelFile,
    nodes: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="The ids of the nodes to remove.")
    ] = None,
    edges: Annotated[
        str | None, Option(metavar="FILE", help="Remove the edges that this file lists.")
    ] = None,
    output: SaveAs = None,
    changed: Changed = None,
) -> None:
    """Erase nodes or edges from a model, and encode again the nodes that lose an edge."""
    if not nodes and edges is None:
        raise InputError("Give the ids of the nodes to remove, or --edges FILE.")
    with _editing(model_file, output, changed, [edges] if edges else []) as model, working():
        count = _report_changes(model.remove(nodes, edges=edges), changed)
    note(f"Changed codes: {count:,}. Saved {output or model_file}.")


@contextmanager
def _editing(
    model_file: Path, output: Path | None, changed: Path | None, inputs: list[str]
) -> Iterator["InductiveModel"]:
    from nodebits.api import edit
    from nodebits.models.inductive import InductiveModel

    check_model_output(output or model_file, *inputs)
    if changed is not None:
        from nodebits.io.exports import export_paths

        check_output(export_paths(changed), model_file, *inputs)
    with edit(model_file, output) as model:
        if not isinstance(model, InductiveModel):
            raise InputError(
                f"A {type(model).__name__} model cannot be edited. Fit it again on the new graph."
            )
        yield model


def _report_changes(codes: "Embedding", path: Path | None) -> int:
    """This comes before the save: after a kill between the two, the command can be repeated."""
    if path is not None:
        from nodebits.io.exports import export

        note(f"Wrote {' and '.join(map(str, export(codes, path)))}.")
    return len(codes)
