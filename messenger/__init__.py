"""The links of the tree."""
