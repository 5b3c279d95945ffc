"""Stage 4: decides which columns are ends, ids, weights, labels and names, and loads them.

The results are an ``EdgeList`` and some ``NodeTable``s, whatever the source was.
"""
