"""The content that a job sends to be typeset."""
