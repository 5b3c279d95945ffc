"""Graphs of any size: in memory, in a work folder, or on a cluster."""

from nodebits.large.files_to_model import embed as embed
