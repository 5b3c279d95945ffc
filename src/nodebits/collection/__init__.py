"""What a model keeps for each node, and edits to it."""
