"""Reads a graph from many tables: a database, a folder, a workbook or a graph store's export.

``recognition`` tells such a source from an edge file. ``stores`` opens its tables, ``design``
decides on a schema, ``linking`` builds the graph, and ``table_graphs`` calls them in turn.
"""
