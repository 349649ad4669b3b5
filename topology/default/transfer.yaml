# Fetching from sources and delivering to targets.
