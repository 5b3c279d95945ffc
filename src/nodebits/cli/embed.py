"""The embed command."""

import time
from pathlib import Path
from typing import Annotated, Any

from rich.filesize import decimal
from typer import Option

from nodebits.cli.graph_input import Input
from nodebits.cli.options import Method, grouped
from nodebits.cli.output import check_model_output, note, working
from nodebits.errors import InputError


@grouped
def embed(
    output: Annotated[Path, Option("-o", "--output", help="Where to save the model.")],
    data: Input,
    choice: Method,
    tune: Annotated[
        bool, Option("--tune", help="Choose settings by validation on the labels.")
    ] = False,
    codes_only: Annotated[
        bool, Option("--codes-only", help="Save no edges, labels or features.")
    ] = False,
    memory: Annotated[
        str | None, Option(metavar="SIZE", help="Keep the graph on disk, within e.g. 4GB.")
    ] = None,
    work: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where to keep it. Default: beside the model.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, from Parquet.")
    ] = None,
) -> None:
    """Give every node a code, and save the model."""
    from nodebits.large import files_to_model

    check_model_output(output, *data.files)
    model, *others = choice.build().values()
    if others:
        raise InputError("embed takes one --method. To compare several, use evaluate.")
    start = time.perf_counter()
    how: dict[str, Any] = {"memory": memory, "work": work, "client": scheduler}
    with working():
        codes = files_to_model.embed(
            **data.given, output=output, model=model, tune=tune, codes_only=codes_only, **how
        )
    size = output.stat().st_size
    kept = "the ids and the encoder" if codes_only else "the edges and what later updates need"
    note(
        f"Saved {output}: {len(codes):,} {codes.kind} codes of {codes.dimensions} dimensions, "
        f"{codes.bytes_per_node} bytes each, in {time.perf_counter() - start:.1f} s.",
        f"The file takes {decimal(size)}, or {size / len(codes):,.0f} bytes a node, with {kept}.",
    )
