"""The supervised models that PyTorch trains."""
