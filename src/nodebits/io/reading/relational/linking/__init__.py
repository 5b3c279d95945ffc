"""Turns tables into a Graph, as a ``Schema`` says."""
