"""The info command."""

from nodebits.cli.options import AsJson, ModelFile
from nodebits.cli.output import printable


def info(model_file: ModelFile, as_json: AsJson = False) -> None:
    """Describe a model: its method, what it chose, and its codes."""
    import json

    from nodebits.models.saved_model import SavedModel

    saved = SavedModel(model_file)
    if not saved.has_codes:
        about = {"method": saved.title, "parameters": saved.parameters, "summary": saved.summary}
        lines = map(printable, [f"{'Method:':16}{saved.title}", *saved.summary])
        print(json.dumps(about, indent=2) if as_json else "\n".join(lines))
        return
    codes, edges = saved.embedding, saved.nodes.kept_edges
    facts = {
        "method": saved.title,
        "parameters": saved.parameters,
        "nodes": len(codes),
        "edges": None if edges is None else edges.edge_count,
        "codes": codes.kind,
        "dimensions": codes.dimensions,
        "bytes_per_node": codes.bytes_per_node,
        "distinct_codes": round((1 / codes.sharing()).sum()),
        "file_bytes": model_file.stat().st_size,
        "format_version": saved.archive.version,
    }
    drift = saved.nodes.drift
    if as_json:
        changed = {"nodes": drift.nodes, "edges": drift.edges, "share": drift.since_fit}
        print(
            json.dumps(
                facts | {"drift": changed | {"due": drift.due}, "summary": saved.summary}, indent=2
            )
        )
        return
    facts["parameters"] = ", ".join(f"{name}={value}" for name, value in saved.parameters.items())
    for name, value in facts.items():
        shown = f"{value:,}" if isinstance(value, int) else value or "not saved"
        print(f"{name.replace('_', ' ').capitalize() + ':':16}{printable(shown)}")
    print(*map(printable, saved.summary), drift.describe(), sep="\n")
