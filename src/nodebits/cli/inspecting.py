"""The commands that show or export what a model holds: info, export and demo."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nodebits.cli.options import AsJson, ModelFile
from nodebits.cli.output import check_output, note, print_table, printable, working

_FAMILIAR_MODULES = ("json", "gzip", "smtplib", "threading", "decimal", "asyncio.tasks")


def info(model_file: ModelFile, as_json: AsJson = False) -> None:
    """Describe a model: its method, what it chose, and its codes."""
    import json

    from nodebits.loading import SavedModel

    saved = SavedModel(model_file)
    codes, about = saved.embedding, saved.about
    facts = {
        "method": about["method"],
        "parameters": about["parameters"],
        "nodes": len(codes),
        "edges": about.get("edges"),
        "codes": codes.kind,
        "dimensions": codes.dimensions,
        "bytes_per_node": codes.bytes_per_node,
        "distinct_codes": round((1 / codes.sharing()).sum()),
        "file_bytes": model_file.stat().st_size,
        "format_version": saved.archive.version,
    }
    if as_json:
        print(json.dumps(facts | {"summary": about["summary"]}, indent=2))
        return
    facts["parameters"] = ", ".join(
        f"{name}={value}" for name, value in about["parameters"].items()
    )
    for name, value in facts.items():
        shown = f"{value:,}" if isinstance(value, int) else value or "not saved"
        print(f"{name.replace('_', ' ').capitalize() + ':':16}{printable(shown)}")
    print(*map(printable, about["summary"]), sep="\n")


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
    from nodebits.io.exports import export
    from nodebits.loading import SavedModel

    check_output(output, model_file)
    codes = SavedModel(model_file).embedding
    with working():
        written = export(codes, output, format, packed)
    note(f"Wrote {len(codes):,} codes to {' and '.join(map(str, written))}.")


def demo(
    output: Annotated[
        Path | None, Option("-o", "--output", help="Also save the model here.")
    ] = None,
) -> None:
    """Embed this Python's standard library, and show the modules nearest to familiar ones."""
    from nodebits.io.reading.standard_library import standard_library_graph
    from nodebits.models.embedder import Embedder

    check_output(output)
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
