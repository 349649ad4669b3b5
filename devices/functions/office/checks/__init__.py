"""Looks in the exported PDF for substituted fonts, missing glyphs and embedded files that are not shown."""
