"""Spreadsheets: the pages show the values that the author saved, and every printed cell is whole.

Before LibreOffice loads a workbook, `stored` replaces its formulas with their saved results. Once it is loaded,
`export` applies the caller's page setup, makes room for the cells that would be cut off, and writes the PDF.
"""
