"""Parses the XML, JSON or CSV that a job sends to be typeset, validates it, and finds its records."""
