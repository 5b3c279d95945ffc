"""The commands that write pages: report and reproduce."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    from nodebits.loading import SavedModel
    from nodebits.report import write_report

    check_output(output, model_file)
    saved = SavedModel(model_file)
    title = f"{model_file.name} ({saved.about['method']})"
    with working():
        write_report(output, saved.embedding, saved.kept_graph, title, saved.about["summary"], seed)
    note(f"Wrote {output}.")


def reproduce(
    parts: Annotated[
        list[str] | None,
        Argument(help="table2 to table7, figure2 to figure6, or hierarchical. Default: all."),
    ] = None,
    graph: Annotated[list[str] | None, Option(help="Only this graph. May be repeated.")] = None,
    quick: Annotated[
        bool, Option("--quick", help="One split, coarse grids and short training.")
    ] = False,
    output: Annotated[Path, Option("-o", "--output", help="The folder of results.")] = Path(
        "reproduction"
    ),
) -> None:
    """Regenerate the papers' results. A rerun resumes. Needs the baselines and plot extras."""
    from nodebits.reproduce import reproduce

    with working():
        page = reproduce(output, parts or (), graph or (), quick)
    note(f"Wrote {page}.")
