"""E-invoices in UBL and CII.

syntax.py   tells the syntaxes apart, and finds the envelope and the embedded files
reader.py   turns an invoice of any syntax into the data that the template `invoice` prints
rules.py    checks an invoice against the official rules of its profile
"""
