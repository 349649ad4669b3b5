"""Text documents: what they are expected to show, and the repairs that make LibreOffice Writer show it."""
