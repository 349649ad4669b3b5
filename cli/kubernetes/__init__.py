"""The Kubernetes objects for a topology."""
