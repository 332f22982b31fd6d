"""Checks on robot and scene files, for the faults that a simulator loads without a word."""
