"""The export command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.options import ModelFile
from nodebits.cli.output import check_model_output, check_output, note, working
from nodebits.errors import InputError


def export(
    model_file: ModelFile,
    output: Annotated[Path, Option("-o", "--output", help="The file to write.")],
    format: Annotated[
        str | None,
        Option(help="csv, tsv, parquet, npy, word2vec, faiss, pgvector, or serving (.nb)."),
    ] = None,
    packed: Annotated[
        bool, Option("--packed", help="For npy and Parquet: 8 bits to a byte.")
    ] = False,
    kind: Annotated[str | None, Option(help="Only the nodes of this kind, such as item.")] = None,
    links: Annotated[
        str | None,
        Option(metavar="results|queries", help="Add bits that make Hamming distance rank links."),
    ] = None,
) -> None:
    """Write the codes, with their ids, for other tools, or a small model for serving."""
    from nodebits.io.exports import export, export_paths
    from nodebits.models.saved_model import SavedModel

    if format == "serving" or (format is None and output.suffix.lower() == ".nb"):
        check_model_output(output, model_file)
        if packed or kind or links:
            raise InputError(
                "A serving file holds every node, packed. Leave out --packed, --kind and --links."
            )
        with working():
            SavedModel(model_file).model.save(output, serving=True)
        note(f"Wrote {output}, which answers neighbors and links: {output.stat().st_size:,} bytes.")
        return
    check_output(export_paths(output, format), model_file)
    saved = SavedModel(model_file)
    codes = saved.embedding
    if kind is not None:
        codes = codes.take(saved.searcher().where([], kind))
    with working():
        written = export(codes, output, format, packed, links)
    note(f"Wrote {len(codes):,} codes to {' and '.join(map(str, written))}.")
