"""Replaying a recording's commands on the twin."""
