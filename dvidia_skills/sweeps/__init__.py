"""Trials of a policy over an ensemble of robots."""
