"""Grippers and hands."""
