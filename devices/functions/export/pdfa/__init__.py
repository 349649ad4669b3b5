"""PDF/A-2b and 3b. A file is mended, written, read back and validated; only one that passes keeps the label."""
