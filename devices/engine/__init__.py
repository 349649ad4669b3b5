"""Engines: warm, killable processes in which everything that parses a document runs."""
