"""The demo command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.output import check_model_output, note, print_table, working

_FAMILIAR_MODULES = ("json", "gzip", "smtplib", "threading", "decimal", "asyncio.tasks")


def demo(
    output: Annotated[
        Path | None, Option("-o", "--output", help="Also save the model here.")
    ] = None,
) -> None:
    """Embed this Python's standard library, and show the modules nearest to familiar ones."""
    from nodebits.io.reading.standard_library import standard_library_graph
    from nodebits.models.embedder import Embedder

    check_model_output(output)
    with working():
        graph = standard_library_graph()
        model = Embedder().fit(graph)
    codes = model.embedding_
    note(
        f"{graph.node_count:,} modules, with {graph.edge_count:,} imports as edges and docstring "
        f"words as features. Each is now a code of {codes.bytes_per_node} bytes.\n"
    )
    rows = []
    for module in (name for name in _FAMILIAR_MODULES if name in graph.ids):
        hits = codes.neighbors(module, k=4)
        rows.append(
            [module, ", ".join(f"{n} ({d})" for n, d in zip(hits.ids, hits.distances, strict=True))]
        )
    print_table(
        ["module", f"nearest modules (bits that differ, of {codes.dimensions})"], rows, [0, 1]
    )
    if output is not None:
        model.save(output)
        note(f"\nSaved {output}. Try: nodebits neighbors {output} csv")
