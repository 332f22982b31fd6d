"""Windows, pictures and videos of the twin."""
