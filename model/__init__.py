"""The types that all other packages share, and the interface that a function implements (`function.py`)."""
