"""Judging a release against thresholds."""
