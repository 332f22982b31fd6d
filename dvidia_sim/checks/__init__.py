"""Checks of model files, and of the compiled twin."""
