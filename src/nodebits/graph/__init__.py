"""A graph and its parts: ids, edges, columns and labels, with filters and splits of them."""
