"""Finds the files that are embedded in an office file. `files.py` is the entry point."""
