"""Files by SHA-256."""
