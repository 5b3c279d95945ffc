"""The encode command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.graph_input import Input
from nodebits.cli.options import ModelFile, Place, grouped
from nodebits.cli.output import check_output, note, working


@grouped
def encode(
    model_file: ModelFile,
    output: Annotated[
        Path, Option("-o", "--output", help="The file of codes, in any export format.")
    ],
    data: Input,
    place: Place,
) -> None:
    """Encode every node of a graph with a saved model, which stays unchanged."""
    from nodebits.io.exports import export_paths
    from nodebits.large.files_to_codes import encode

    check_output(written := export_paths(output), model_file, *data.files)
    with working():
        codes = encode(model_file, **data.given, output=output, **place.given)
    note(f"Wrote {len(codes):,} codes to {' and '.join(map(str, written))}.")
