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
    why: Annotated[
        bool,
        Option("--why/--no-why", help="Carry the edges, words and values that explain a match."),
    ] = True,
    seed: Seed = 0,
) -> None:
    """Write one offline page that shows any node and its results. Needs the plot extra."""
    from nodebits.models.saved_model import SavedModel
    from nodebits.report import write_report

    check_output(output, model_file)
    model = SavedModel(model_file).model
    with working():
        carried = write_report(model, output, title=model_file.name, why=why, random_state=seed)
    note(f"Wrote {output} ({output.stat().st_size / 1e6:,.1f} MB).", *carried)
