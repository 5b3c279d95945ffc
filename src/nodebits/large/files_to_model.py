"""One job from files to a saved model: in memory, in a work folder, or on a cluster."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from sklearn.base import clone

from nodebits.codes.codecs import MAX_DIMENSIONS
from nodebits.codes.embedding import Embedding
from nodebits.errors import check_integer
from nodebits.io.output_checks import check_model_name
from nodebits.large.placing import Run, placed_graph
from nodebits.models import tuning
from nodebits.models.base import Model
from nodebits.models.embedder import Embedder
from nodebits.models.saved_model import SavedModel
from nodebits.runtime import progress
from nodebits.runtime.aliases import FilePath

if TYPE_CHECKING:
    from distributed import Client


def embed(
    edges: object,
    nodes: object = None,
    *,
    output: FilePath,
    model: Model | None = None,
    memory: int | str | None = None,
    client: "Client | str | None" = None,
    work: FilePath | None = None,
    tune: bool = False,
    codes_only: bool = False,
    **options: Any,
) -> Embedding:
    """Read a graph of any size, fit a model, and save it. Every way gives the same codes.

    Parameters
    ----------
    edges, nodes, **options : as for ``read_graph``
    output : where to save the model, which ``load`` opens
    model : an unfitted method, by default ``Embedder()``. It is not changed
    memory : a budget such as "4GB", which keeps the graph in a work folder. Without one, that
        happens only if the graph would not fit in the free memory. On a cluster, each
        worker's budget
    client : a Dask ``Client``, or a scheduler's address
    work : the folder to make the work folder in, by default that of ``output``
    tune : choose settings by validation on the labels
    codes_only : save no edges, labels or features

    Returns
    -------
    The codes.
    """
    method: Model = Embedder() if model is None else clone(model)
    check_integer("dimensions", method.dimensions, 1, MAX_DIMENSIONS)
    check_model_name(output)
    is_repeatable = method.random_state is not None
    job = (type(method), method.get_params(), tune, codes_only) if is_repeatable else None
    run = Run(method, job, Path(output), memory, client, work, codes_only)
    with placed_graph(run, edges, nodes, options) as (graph, is_in_memory):
        fitted = tuning.tune(method, graph) if tune else method.fit(graph)
        with progress.stage("Saving"):
            fitted.save(output, codes_only)
        progress.tell(*fitted.summary_)
    return fitted.embedding_ if is_in_memory else SavedModel(output).embedding
