"""Spreads work over blocks of rows: on threads, and in shards that a runner holds."""
