"""Makes PDF/A-2b and 3b (ISO 19005-2 and -3). Numbers such as 6.2.5 in these modules are clauses of that standard.

Each rule is written once, as a repair: it examines the file, and changes it through an `Editor` only if the rule is
broken. So a file conforms once the repairs have run, and a file that no repair changed already conformed and is kept as
it is. What the standard does not forbid is left alone. `archive.py` lists the steps.
"""
