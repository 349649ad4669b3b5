"""The cache, which holds the results of stages and the renditions of objects under one size limit.

cache.py            the cache itself, which does not know what its entries are for
entries.py          the entries, the one function that builds their keys, and the queries on their table
stage_cache.py      serves the scheduler's requests to look up and store a stage's result
stage_identity.py   tells the scheduler which subtasks are the same work
renaming.py         reuses a result for the same bytes under another name
"""
