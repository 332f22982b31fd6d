"""Limits that are watched on robot and twin alike. None of this is safety-rated."""
