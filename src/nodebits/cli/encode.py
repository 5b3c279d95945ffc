"""The encode command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.graph_input import Input
from nodebits.cli.options import ModelFile, grouped
from nodebits.cli.output import check_output, note, working


@grouped
def encode(
    model_file: ModelFile,
    output: Annotated[
        Path, Option("-o", "--output", help="The file of codes, in any export format.")
    ],
    data: Input,
) -> None:
    """Encode every node of a graph with a saved model, which stays unchanged."""
    from nodebits.io.exports import export, export_paths
    from nodebits.models.saved_model import SavedModel

    check_output(export_paths(output), model_file, *data.files)
    saved = SavedModel(model_file)
    graph = data.read(saved.nodes.reading, whole_graph=True)
    with working():
        written = export(saved.model.transform(graph), output)
    note(f"Wrote {graph.node_count:,} codes to {' and '.join(map(str, written))}.")
