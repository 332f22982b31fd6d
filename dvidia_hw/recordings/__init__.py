"""The formats of recordings. `formats.py` chooses the reader or writer for a file."""
