"""The commands that make codes: embed, encode and update."""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from nodebits.cli.options import Input, Method, ModelFile, grouped
from nodebits.cli.output import check_output, note, working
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
    from nodebits import large

    check_output(output, *data.files)
    if output.suffix.lower() in (".csv", ".tsv", ".npy", ".parquet"):
        raise InputError(
            f"embed saves a model, such as codes.nb. For {output}, follow it with export."
        )
    model, *others = choice.build().values()
    if others:
        raise InputError("embed takes one --method. To compare several, use evaluate.")
    start = time.perf_counter()
    how: dict[str, Any] = {"memory": memory, "work": work, "client": scheduler}
    with working():
        codes = large.embed(
            **data.given, output=output, model=model, tune=tune, codes_only=codes_only, **how
        )
    note(
        f"Saved {output}: {len(codes):,} {codes.kind} codes of {codes.dimensions} dimensions, "
        f"{codes.bytes_per_node} bytes each, in {time.perf_counter() - start:.1f} s.",
    )


@grouped
def encode(
    model_file: ModelFile,
    output: Annotated[
        Path, Option("-o", "--output", help="The file of codes, in any export format.")
    ],
    data: Input,
) -> None:
    """Encode every node of a graph with a saved model, which stays unchanged."""
    from nodebits.io.exports import export, export_format
    from nodebits.loading import SavedModel

    check_output(output, model_file, *data.files)
    export_format(output)
    saved = SavedModel(model_file)
    graph = data.read(saved.about["reading"])
    with working():
        written = export(saved.model.transform(graph), output)
    note(f"Wrote {graph.node_count:,} codes to {' and '.join(map(str, written))}.")


@grouped
def update(
    model_file: ModelFile,
    data: Input,
    output: Annotated[
        Path | None, Option("-o", "--output", help="Save here, not over MODEL.")
    ] = None,
    refresh: Annotated[
        bool, Option("--refresh", help="Also recompute the old nodes' codes.")
    ] = False,
) -> None:
    """Add new nodes and edges to a model. Old codes stay as they are."""
    from nodebits.loading import SavedModel

    output = output or model_file
    check_output(output, *data.files)
    saved = SavedModel(model_file)
    if not hasattr(saved.model, "extend"):
        raise InputError(
            f"{saved.about['method']} cannot add nodes to a model. Embed the graph again."
        )
    part = data.read(saved.about["reading"])
    with working():
        added = saved.model.extend(part)
        if refresh:
            saved.model.refresh()
        saved.model.save(output)
    old = "were recomputed" if refresh else "are unchanged"
    note(f"Added {len(added):,} nodes to {output}. The other {len(saved.embedding):,} codes {old}.")
