"""Reads Outlook items. `msg.py` and `tnef.py` read their properties, and `conversion.py` makes a mail of those."""
