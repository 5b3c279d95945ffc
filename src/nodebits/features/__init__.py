"""From a graph's features to a narrow matrix, and that matrix's propagation over the edges."""
