"""PDF/A-2b and 3b (ISO 19005-2 and -3). Numbers such as 6.2.5 in these modules are clauses of that standard.

Each rule is written once, as a repair: it looks at the file, and changes it through an `Editor` only if the rule is
broken. A file conforms when the repairs have run. A file that no repair had to change conformed already, and is kept
as it is. What the standard does not forbid is left alone. `archive.py` lists the steps.
"""
