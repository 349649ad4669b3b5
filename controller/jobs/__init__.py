"""The life of a job, from its admission until it expires."""
