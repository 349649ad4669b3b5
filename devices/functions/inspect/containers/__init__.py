"""One module for each kind of container. Each has a function that yields the container's parts, and findings."""
