"""Writing files safely: saved models, result tables and exports."""
