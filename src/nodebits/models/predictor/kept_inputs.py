"""The graph that a saved model can still show a Predictor."""

import numpy as np

from nodebits.collection.encoding import Encoder
from nodebits.collection.nodes import Collection
from nodebits.graph.core import Graph
from nodebits.graph.table import Table

STORED_ATTRIBUTES, CODES = "(stored attributes)", "(codes)"


def kept_graph(nodes: Collection, encoder: Encoder | None) -> Graph:
    """The edges, labels and kept columns, with a column of vectors for any other attributes.

    That is the reduced attributes that the encoder stored or, where it stored none, the codes.
    """
    graph = nodes.graph
    columns = dict(graph.features.columns) if isinstance(graph.features, Table) else {}
    used = [] if encoder is None else encoder.column_names
    if not used or not set(used) <= set(columns):
        state = nodes.state
        own = encoder.own_attributes(state) if encoder is not None and state else None
        if own is None:
            columns[CODES] = np.asarray(nodes.embedding, np.float32)
        else:
            columns[STORED_ATTRIBUTES] = own
    return graph.replace(features=Table(columns))
