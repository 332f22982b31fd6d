"""Comparing a robot's recording with the twin's response."""
