"""Repairs fonts (6.2.11). Every glyph that a page shows must be embedded, at the width that the PDF states for it.

There is one remedy for a font that breaks any of these rules. MuPDF says which outline a viewer draws for each
character code in use, and a new font program is built from exactly those outlines. The pages' drawing instructions stay
as they are.
"""
