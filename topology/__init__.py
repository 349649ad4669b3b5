"""The YAML that declares the tree and its flows, and the checks on it. `tree.load` is the way in.

reader.py     files into plain values that know their lines
typed.py      those into the structs of schema.py and intake.py, with quantities.py and parameters.py
tree.py       those into devices and their flows (flows.py), and checks.py for what spans sections
"""
