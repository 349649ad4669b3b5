"""Repairs and exports presentations and drawings, which LibreOffice handles with the same component."""
