"""Presentations and drawings, which LibreOffice handles with the same program."""
