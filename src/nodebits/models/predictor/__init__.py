"""The Predictor: labels and numbers from a node's columns, surroundings and nearby labels."""
