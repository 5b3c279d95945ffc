"""Stage 3: reads a source of a known format, without deciding what its columns mean.

A source becomes a ``RawTable`` of rows inside DuckDB, or, if its format says what the nodes and
edges are, a ``Network`` or ``NodeValues``. ``openers`` is the way in.
"""
