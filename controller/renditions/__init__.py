"""The renditions of the objects in sources. The flows that make them are in topology/default/renditions.yaml.

service.py         the package's entry point, which checks the jobs of those flows and follows how they end
operations.py      the operations that look renditions up and store them
deletion.py        the operation `forget`
interceptor.py     runs those operations in the controller
rendition_set.py   the cache entries that hold renditions
objects.py         the table of objects
states.py          how jobs change an object's row
statuses.py        how callers see an object
on_demand.py       finds or makes the rendition that a URL asks for
links.py           signs links that need no token
"""
