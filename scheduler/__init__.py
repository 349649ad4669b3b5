"""The scheduler. It is pure logic: events and the time go in, and actions come out. Start reading at `node.py`."""
