"""Recorded and live signals, and the checks on them."""
