"""Reads office files without LibreOffice."""
