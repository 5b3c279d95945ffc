"""Opens each kind of store as a list of ``SourceTable``s, with whatever keys it declares."""
