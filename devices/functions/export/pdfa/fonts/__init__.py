"""Fonts (6.2.11). Every glyph that a page shows must be embedded, at the width that the PDF states for it.

A font that breaks any of these rules gets one remedy. MuPDF says which outline a viewer draws for each character code
in use, and a new font program is built from exactly those outlines. The pages' drawing instructions stay as they are.
"""
