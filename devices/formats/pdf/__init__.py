"""Opens, reads, draws and writes PDFs."""
