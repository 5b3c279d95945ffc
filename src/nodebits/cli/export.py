"""The export command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.options import ModelFile
from nodebits.cli.output import check_output, note, working


def export(
    model_file: ModelFile,
    output: Annotated[Path, Option("-o", "--output", help="The file to write.")],
    format: Annotated[
        str | None,
        Option(help="csv, tsv, parquet, npy, word2vec, faiss or pgvector. Default: by ending."),
    ] = None,
    packed: Annotated[
        bool, Option("--packed", help="For npy and Parquet: 8 bits to a byte.")
    ] = False,
) -> None:
    """Write the codes, with their ids, for other tools."""
    from nodebits.io.exports import export, export_paths
    from nodebits.models.saved_model import SavedModel

    check_output(export_paths(output, format), model_file)
    codes = SavedModel(model_file).embedding
    with working():
        written = export(codes, output, format, packed)
    note(f"Wrote {len(codes):,} codes to {' and '.join(map(str, written))}.")
