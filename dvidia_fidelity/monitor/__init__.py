"""Comparing a robot with its twin while they run."""
