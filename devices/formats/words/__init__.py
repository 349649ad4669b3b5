"""The words of a page, and the text layer that holds them in a PDF."""
