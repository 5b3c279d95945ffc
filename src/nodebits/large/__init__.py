"""Graphs of any size: in memory, in a work folder, or on a cluster."""
