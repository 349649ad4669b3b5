"""Reads and checks the YAML that declares the tree of devices and its flows. Start with `tree.load`.

1. `reader.py` parses the files into nodes that know their file and line.
2. `sections.py` converts the nodes into the structs of `schema.py`, `intake.py` and `http.py`.
3. `tree.py` builds the devices, and `includes.py` and `flows.py` build their flows.
4. `checks.py` checks what involves several sections.
"""
