"""One job from files and a saved model to exported codes, for a graph of any size."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodebits.codes.embedding import Embedding
from nodebits.io.exports import export, export_paths
from nodebits.io.output_checks import check_writable
from nodebits.large.placing import Run, placed_graph
from nodebits.models.saved_model import SavedModel
from nodebits.runtime.aliases import FilePath
from nodebits.runtime.shards import gather_rows

if TYPE_CHECKING:
    from distributed import Client


def encode(
    model: FilePath,
    edges: object,
    nodes: object = None,
    *,
    output: FilePath,
    memory: int | str | None = None,
    client: "Client | str | None" = None,
    work: FilePath | None = None,
    **options: Any,
) -> Embedding:
    """Encode every node of a graph with a saved model, and export the codes to ``output``.

    The other parameters are those of ``embed``. The files are read as the model's own were.
    """
    for path in export_paths(output):
        check_writable(path, model)
    saved = SavedModel(model)
    fitted: Any = saved.model
    options = saved.nodes.reading | {"later": True, "whole_graph": True} | options
    run = Run(fitted, saved.archive.revision, Path(output), memory, client, work, codes_only=True)
    with placed_graph(run, edges, nodes, options, export_paths(output)) as (graph, _):
        codes = fitted.transform(graph)
        codes.data = gather_rows(codes.data)
        export(codes, output)
    return codes
