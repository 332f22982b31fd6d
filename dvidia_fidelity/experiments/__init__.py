"""Bench experiments: planned inside the limits, and rehearsed in the twin."""
