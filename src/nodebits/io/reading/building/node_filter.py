"""Decides which nodes pass ``--node-filter``."""

import numpy as np

from nodebits.graph.coverage import Coverage
from nodebits.graph.filters import Condition
from nodebits.graph.table import find_column
from nodebits.io.reading.building.joining import JoinedColumns
from nodebits.io.reading.column_names import named_column
from nodebits.runtime.rows import join_rows
from nodebits.runtime.shards import gather_shards


def judge(joined: JoinedColumns, kinds: np.ndarray | None) -> tuple[np.ndarray, Coverage]:
    """Which nodes pass, and the coverage of all of them.

    A node with no row has empty cells. But in a later part of a graph it may be an old node,
    whose row passed earlier, so there it stays, marked as unjudged.
    """
    options, count = joined.options, len(joined.ids)
    role_of = {name: role for role, name in joined.role_names.items()}
    columns = joined.columns | {name: joined.roles[role] for name, role in role_of.items()}
    passing = np.ones(count, bool)
    coverage = Coverage(joined.listings, np.zeros(count, bool), joined.ids[:0])
    for condition in map(Condition.parse, options.node_filter):
        if options.later and named_column(condition.column, list(columns)) is None:
            coverage.unjudged[:] = True
            continue
        name = find_column(condition.column, list(columns), "The node table")
        exempt = np.zeros(count, bool)
        if kinds is not None and name in joined.columns:
            exempt = kinds != name.partition(".")[0]
        if options.later and not options.whole_graph:
            rowless = ~coverage.listed(role_of.get(name, name)) & ~exempt
            coverage.unjudged |= rowless
            exempt |= rowless
        passing &= join_rows(gather_shards(condition.holds, columns[name])) | exempt
    coverage.filtered_out = joined.ids[~passing]
    return passing, coverage
