"""Files in and out: graphs, saved models, exports and result tables."""
