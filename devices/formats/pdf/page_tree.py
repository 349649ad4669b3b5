"""Appends pages in linear time. pikepdf's own methods take longer with each page that a PDF already has."""

import pikepdf


def append_pages(pdf: pikepdf.Pdf, source: pikepdf.Pdf) -> list[pikepdf.Object]:
    """Copies all pages of `source` into the page tree, and returns the copies. It does not copy a form or bookmarks."""
    tree = pdf.Root.Pages
    pages = [pdf.copy_foreign(page.obj) for page in source.pages]
    for page in pages:
        page.Parent = tree
        tree.Kids.append(page)
    tree.Count = len(tree.Kids)
    return pages
