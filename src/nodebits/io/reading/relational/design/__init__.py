"""Decides which tables are kinds of node and which are relations: the ``Schema``."""
