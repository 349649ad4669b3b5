"""Reads JATS articles."""
