"""The report command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.options import ModelFile, Seed
from nodebits.cli.output import check_output, note, working


def report(
    model_file: ModelFile,
    output: Annotated[Path, Option("-o", "--output", help="The page to write.")] = Path(
        "report.html"
    ),
    seed: Seed = 0,
) -> None:
    """Write one offline HTML page with a map of the codes. Needs the plot extra."""
    from nodebits.models.saved_model import SavedModel
    from nodebits.report import write_report

    check_output(output, model_file)
    saved = SavedModel(model_file)
    title = f"{model_file.name} ({saved.title})"
    graph = None if saved.nodes.kept_edges is None else saved.nodes.graph
    with working():
        write_report(output, saved.embedding, graph, title, saved.summary, seed)
    note(f"Wrote {output}.")
