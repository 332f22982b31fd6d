"""Recorded and live signals, whatever format they came in."""
