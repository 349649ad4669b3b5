"""The words of Oakgall as types, and the interface that a function implements."""
