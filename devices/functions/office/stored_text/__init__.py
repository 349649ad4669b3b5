"""Reads the text of an office file without LibreOffice, so that LibreOffice's result can be checked against it."""
