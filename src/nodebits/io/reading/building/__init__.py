"""Stage 5: joins an ``EdgeList`` and its ``NodeTable``s into a Graph."""
