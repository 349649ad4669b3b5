"""Repairs and exports workbooks, so that the pages show the saved values and no printed cell is cut off.

Before LibreOffice loads a workbook, `stored_values.py` replaces its formulas with their saved results. Once it is
loaded, `export.py` applies the caller's page setup, makes room for the cells that would be cut off, and writes the PDF.
"""
