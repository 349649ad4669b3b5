"""The root of the tree. It keeps the jobs and never opens a document."""
