"""Merges pages of several PDFs into one. `merge.py` is the entry point."""
