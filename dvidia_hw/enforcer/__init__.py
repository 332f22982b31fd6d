"""Stopping a robot when a guard is active, and the record of each stop."""
