"""Provoked failures, and the records of denied actions."""
