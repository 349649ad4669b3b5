"""Puts pages of several PDFs into one."""
