"""Estimators: the shared pipeline, and the methods that fit its parts."""
