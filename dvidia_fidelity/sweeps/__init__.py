"""A policy or a recording, run on many robots."""
