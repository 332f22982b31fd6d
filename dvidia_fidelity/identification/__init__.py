"""Fitting a profile to a robot's recordings."""
