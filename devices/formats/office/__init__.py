"""Reads the containers and the markup of office files, without LibreOffice."""
