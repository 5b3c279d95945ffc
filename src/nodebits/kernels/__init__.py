"""Numba functions on plain arrays, and the runner that spreads them over blocks of rows."""
