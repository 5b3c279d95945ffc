"""The reproduce command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nodebits.cli.output import note, working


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
