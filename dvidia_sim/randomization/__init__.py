"""The values that differ between robots, and ensembles drawn from them."""
