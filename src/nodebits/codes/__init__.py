"""Codes: how each kind is stored and compared, and exact search over them."""
