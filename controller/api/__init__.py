"""The HTTP resources that do not submit work."""
