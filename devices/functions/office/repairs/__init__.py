"""Edits a copy of an office file before LibreOffice loads it, so that the PDF shows what the author saved."""
